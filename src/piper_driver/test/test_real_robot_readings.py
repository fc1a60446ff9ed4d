"""The driver on what a real Cobot Magic sends: published readings of one with S-V1.9-1, and AgileX's own kinematics."""

import errno
import time
import uuid
from collections import Counter

import can
import numpy as np
import piper_sdk
import pytest

from piper_driver import buses, codec, socket_bus
from piper_driver.emulator import PIPER, EmulatedArm
from piper_driver.geometry import FLANGE
from piper_driver.model import PiperModel, hand_point
from piper_driver.socket_bus import SocketBus, SocketHub
from predimem.core.errors import RefusedError
from predimem.core.hardware import ArmSpec, DriverSpec
from predimem.core.messages import Command, DriverState
from predimem.core.units import to_ns
from predimem.motion.workspace_guard import WorkspaceGuard
from support.emulated_driver import DT, PROFILE, RAISED, Bench, heard, leader_frames, swing

LEFT = np.append(np.radians([-46.378, -0.217, 0.295, -33.383, 24.0, 66.834]), 0.0063)
LEFT_FLANGE = np.array([20.348, -50.873, 180.262]) / 1000
FOLDED = np.append(np.radians([0.23, -2.26, 2.45, -0.42, 22.72, 0]), -0.0015)
OTHER_MODELS = {
    "H": (*PIPER[:3], (0.25575, -0.02198, 90, 0), PIPER[4], (0.0963, 0, 90, 0)),
    "L": (*PIPER[:2], (0, 0.33823, 0, -102.78), (0.32075, -0.02301, 90, 0), *PIPER[4:]),
    "X": ((0.123, 0, 0, 180), (0, 0, 90, 7.78), (0, 0.28503, 0, 162.61), (0, 0.27364, 0, 4.62), (0, 0.07466, -90, 90),
          (0.03526, 0, 90, 0)),
}  # fmt: skip


@pytest.fixture
def bench():
    with Bench() as opened:
        yield opened


def flange(positions, firmware):
    return hand_point(ArmSpec(name="a", mount=(0, 0, 0), firmware=firmware), positions, FLANGE)


def test_our_kinematics_put_the_flange_where_the_real_arm_reported_it():
    assert np.linalg.norm(flange(LEFT, "S-V1.9-1") - LEFT_FLANGE) < 5e-5
    assert np.linalg.norm(flange(LEFT, "S-V1.6-2") - LEFT_FLANGE) == pytest.approx(0.0099, abs=1e-4)


@pytest.mark.parametrize(("firmware", "offset"), [("S-V1.6-2", 0), ("S-V1.6-3", 1), ("S-V1.9-1", 1)])
def test_each_geometry_is_the_sdks(firmware, offset):
    theirs = piper_sdk.C_PiperForwardKinematics(offset)
    for pose in np.random.default_rng(0).uniform(PROFILE.limit("min")[:7], PROFILE.limit("max")[:7], (50, 7)):
        assert 1000 * flange(pose, firmware) == pytest.approx(theirs.CalFK(pose)[-1][:3], abs=0.05)


def test_the_emulator_sends_the_real_arms_frames_at_their_rates(bench):
    ear, arm = bench.plug(2), EmulatedArm(bench.plug(2), np.append(LEFT[:6], 0))
    for frame in (codec.Mode(), *[codec.FirmwareQuery()] * 3):
        ear.send(codec.encode(frame))
    arm.listen()
    answers = b"".join(frame.part for frame in heard(ear))
    assert b"S-V1.9-1" not in answers[:-88]
    assert (answers[-88:-85], answers[-28:-20]) == (b"H-V", b"S-V1.9-1")
    for tick in range(200):
        arm.report(to_ns(0.005) * tick)
    frames = list(iter(lambda: ear.recv(0), None))
    rates = dict.fromkeys(range(0x2A1, 0x2A9), 200) | dict.fromkeys(range(0x251, 0x257), 100)
    assert Counter(f.arbitration_id for f in frames) == rates | dict.fromkeys(range(0x261, 0x267), 20) | {0x1C1: 40}
    last = {frame.arbitration_id: frame for frame in frames}
    assert last[0x2A1].data.hex(" ") == "01 00 01 00 01 00 00 00"
    reported = [*codec.decode(last[0x2A2]).values, codec.decode(last[0x2A3]).values[0]]
    assert reported == pytest.approx(LEFT_FLANGE, abs=1e-5)
    assert codec.decode(last[0x2A8]).opening == -0.0015


@pytest.mark.parametrize("firmware", ["S-V1.5-2", "S-V1.6-3", "S-V1.8-8", "S-V1.9-1"])
@pytest.mark.parametrize("right", [FOLDED, np.append(FOLDED[:6], 0.0711)])
def test_real_readings_arm_without_a_twitch(firmware, right):
    with Bench(firmware, np.append(LEFT, right)) as bench:
        bench.arm()
        assert bench.status.firmware == (firmware, firmware)
        assert np.abs(np.array(bench.path) - bench.path[0])[:, ~PROFILE.is_gripper].max() < 1e-5
        bench.run(0.2, lambda pose: np.where(PROFILE.is_gripper, bench.start, swing(pose)))
        assert (bench.gate.state, bench.pose[0]) == (DriverState.ARMED, pytest.approx(LEFT[0] + 0.1, abs=1e-3))


def test_a_joint_that_began_outside_its_range_goes_no_further_out():
    with Bench(pose=np.tile(FOLDED, 2)) as bench:
        bench.arm()
        bench.run(2 * DT, lambda pose: bench.start - 0.002 * np.eye(14)[1])
        assert "left_joint2 outside its limits" in bench.gate.fault


@pytest.mark.parametrize("firmware", ["S-V1.6-2", "S-V1.9-1"])
def test_the_guard_has_the_geometry_of_the_firmware_that_the_arm_tells(firmware):
    with Bench(firmware) as bench:
        bench.arm()
        while bench.gate.state == DriverState.ARMED:
            bench.run(DT, lambda pose: pose + 0.004 * np.eye(14)[1])
        assert "would hit the table" in bench.gate.fault
        told = PROFILE.with_firmware([firmware] * 2)
        assert (
            0 <= WorkspaceGuard(told.arms, told.workspace, PiperModel()).margins(bench.pose[None]).min() + 1e-4 < 0.003
        )


@pytest.mark.parametrize("model", OTHER_MODELS)
@pytest.mark.parametrize("pose", [RAISED, np.tile(FOLDED, 2), np.zeros(14)])
def test_another_model_of_arm_is_refused(model, pose):
    with Bench(pose=pose) as bench:
        bench.left.links = OTHER_MODELS[model]
        bench.enable()
        assert "another model" in bench.status.problem
        assert not bench.left.enabled


def test_two_answers_that_interleave_are_two_arms_until_one_is_unplugged(bench):
    bench.run(1.5)
    assert not bench.status.problem
    send = bench.left._bus.send
    bench.left._bus.send = lambda frame: [send(frame) for _ in range(1 + (frame.arbitration_id == codec.FIRMWARE_ID))]
    bench.enable()
    assert "two arms answer" in bench.status.problem
    assert not bench.left.enabled
    bench.left._bus.send = send
    bench.run(5)
    bench.arm()


@pytest.mark.parametrize(("firmware", "stuck"), [("S-V1.8-4", True), ("S-V1.8-5", False)])
def test_an_arm_that_cannot_leave_high_follow_is_not_asked_to_until_it_is_reset(firmware, stuck):
    with Bench(firmware, np.zeros(14)) as bench:
        leader = bench.plug(0)
        for frame in (codec.encode(codec.Enable()), *leader_frames(np.zeros(7))):
            leader.send(frame)
        bench.run(2)
        bench.arm()
        bench.run(0.2, swing)
        assert bench.pose[0] == pytest.approx(0.1, abs=1e-3)
        assert bench.left.mode.high_follow == ("stays in high-follow" in bench.gate.warning) == stuck
        bench.lease(bench.token, drive=False)
        bench.gate.power_off(bench.now)
        bench.arm()
        bench.run(0.2, swing)
        assert (bench.left.mode.high_follow, bench.pose[0]) == (False, pytest.approx(0.2, abs=1e-3))


def test_the_mode_is_set_and_confirmed_before_the_arm_gets_power(bench):
    bench.run(1.5)
    ear = bench.plug(0)
    bench.arm()
    frames = heard(ear)
    before = frames[: frames.index(codec.Enable())]
    confirmed = before.index(codec.ArmStatus(codec.CAN_CONTROL, 0))
    requests = [type(frame) for frame in before[confirmed:] if isinstance(frame, codec.Mode | codec.JointTargets)]
    assert requests == [codec.Mode, *[codec.JointTargets] * 3]


def test_commands_that_come_at_once_fit_the_send_queue_and_the_newest_wins(bench):
    bench.arm()
    bench.run(0.08)
    for step in range(1, 5):
        bench.gate.receive(Command(bench.start + step * 0.001 * (np.eye(14)[0] - np.eye(14)[6])), bench.now)
    bench.run(DT)
    assert (bench.gate.state, bench.pose[0]) == (DriverState.ARMED, pytest.approx(bench.start[0] + 0.004, abs=1e-4))


def test_a_send_queue_that_is_full_for_a_moment_is_no_fault(bench):
    bench.arm()
    for bench.room in (0, 2, 10):
        bench.run(DT, lambda pose: swing(bench.start))
    assert (bench.gate.state, bench.pose[0]) == (DriverState.ARMED, pytest.approx(bench.start[0] + 0.01, abs=1e-4))


def test_the_emulated_adapter_takes_ten_frames_at_once(monkeypatch):
    monkeypatch.setattr(socket_bus, "_FRAME_TIME", 60)
    with SocketHub(channel := uuid.uuid4().hex), SocketBus(channel) as plug:
        for _ in range(10):
            plug.send(codec.encode(codec.Mode()))
        with pytest.raises(can.CanOperationError) as refusal:
            plug.send(codec.encode(codec.Mode()), timeout=60)
    assert refusal.value.error_code == errno.ENOBUFS


def test_an_adapter_that_comes_back_is_opened_again(monkeypatch):
    monkeypatch.setattr(buses, "REOPEN", 0.01)
    frame, channel = codec.encode(codec.Enable()), uuid.uuid4().hex
    with (
        SocketHub(channel) as arm,
        buses.open_bus(channel, DriverSpec(), emulated=True) as ours,
        SocketBus(channel) as plain,
    ):
        for arm.adapter_present in (True, True, False):
            arm.recv(0)
        for bus in (ours, plain):
            with pytest.raises(can.CanOperationError, match="No such device"):
                bus.recv(0)
        arm.adapter_present = True
        time.sleep(0.02)
        with pytest.raises(can.CanOperationError, match="No such device"):
            plain.send(frame)
        ours.send(frame)
        assert codec.decode(arm.recv(30)) == codec.Enable()


@pytest.mark.parametrize("muted", [set(), set(range(0x800))], ids=["sending", "both ways"])
def test_an_arm_whose_bus_comes_back_does_not_move_to_the_targets_that_it_missed(bench, muted):
    bench.arm()
    bench.room, bench.left.faults.muted = 0, muted
    bench.run(0.4, swing)
    assert "the left arm" in bench.gate.fault
    bench.room, bench.left.faults.muted = 10, set()
    bench.assert_holds()


def test_a_grippers_fault_is_cleared_by_arming_again(bench):
    bench.arm()
    bench.left.faults.gripper_flags = 0x04
    bench.run(0.1, swing)
    assert "its gripper reports over-current" in bench.gate.fault
    bench.clear()
    bench.arm()
    bench.run(0.2, lambda pose: pose - 0.001 * PROFILE.is_gripper)
    assert bench.pose[6] == pytest.approx(0.02)


def test_a_gripper_with_no_stroke_is_refused(bench):
    bench.left.stroke = 0
    bench.enable()
    assert "no stroke set" in bench.status.problem


def test_only_folded_and_disarmed_arms_are_powered_off(bench):
    bench.arm()
    with pytest.raises(RefusedError, match="stop it first"):
        bench.gate.power_off(bench.now)
    bench.lease(bench.token, drive=False)
    with pytest.raises(RefusedError, match="would fall"):
        bench.gate.power_off(bench.now)
    bench.assert_holds()
    with Bench(pose=np.zeros(14)) as home:
        home.arm()
        home.lease(home.token, drive=False)
        home.gate.power_off(home.now)
        home.run(0.1)
        assert not any(arm.enabled for arm in home.arms)
        ear = home.plug(0)
        home.run(0.2)
        assert not any(isinstance(frame, codec.JointTargets) for frame in heard(ear))
