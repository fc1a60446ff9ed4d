"""The driver's gate: what it obeys, and what makes it hold."""

import uuid

import can
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aloha_bringup.arm_diagnostics import describe
from piper_driver import codec
from piper_driver.buses import open_bus, sole_driver
from piper_driver.emulator import EmulatedArm, Faults
from piper_driver.socket_bus import SocketBus, SocketHub
from predimem.core.errors import InputError
from predimem.core.hardware import DriverSpec
from predimem.core.messages import DriverState, JointReading
from predimem.core.units import to_ns
from support.emulated_driver import DT, PROFILE, RAISED, Bench, heard, leader_frames, swing


@pytest.fixture
def bench():
    with Bench() as opened:
        yield opened


def test_it_starts_disarmed_and_arming_moves_nothing(bench):
    bench.run(0.5, swing)
    assert not bench.left.enabled
    bench.arm()
    assert np.abs(bench.path - RAISED).max() < 1e-5
    bench.run(1, swing)
    assert bench.pose[[0, 7]] == pytest.approx(0.6, abs=1e-3)


def test_joint_states_have_the_speeds_and_efforts_that_the_arm_sends_and_no_old_ones(bench):
    bench.arm()
    bench.left.efforts = np.array([0.5, -4.0, 3.0, 0.1, -0.7, 0.0, 1.2])
    bench.run(0.2, swing)
    reading = next(message for message in reversed(bench.sent) if isinstance(message, JointReading))
    assert reading.velocities == pytest.approx([0.5, 0, 0, 0, 0, 0, np.nan] * 2, abs=2e-3, nan_ok=True)
    assert reading.efforts == pytest.approx([*bench.left.efforts, *[0] * 7], abs=3e-3)

    bench.left.faults.muted = {0x252}
    bench.run(0.2, swing)
    reading = next(message for message in reversed(bench.sent) if isinstance(message, JointReading))
    assert np.flatnonzero(np.isnan(reading.efforts)).tolist() == [1]
    assert bench.gate.state == DriverState.ARMED


def test_diagnostics_have_each_motors_voltage_and_temperatures_while_it_tells_them(bench):
    def status():
        bench.run(0.6)
        return describe(bench.links[0], "can_left", bench.now)

    well = status()
    assert (well.level, well.name, len(well.values)) == (well.OK, "arm: left", 18)
    assert {pair.key: pair.value for pair in well.values[-3:]} == {
        "joint6 voltage (V)": "24",
        "joint6 motor temperature (C)": "30",
        "joint6 driver temperature (C)": "35",
    }
    bench.left.faults.motor_flags = 0x02
    assert (status().level, status().message) == (well.ERROR, "joint 1 reports motor too hot")
    bench.left.faults.muted = {0x266}
    assert (status().level, len(status().values)) == (well.STALE, 15)


def test_a_real_bus_takes_one_driver_at_a_time():
    channel = uuid.uuid4().hex
    with sole_driver(channel), pytest.raises(InputError, match="another PrediMem robot"), sole_driver(channel):
        pass
    with sole_driver(channel):
        pass


def test_the_zeros_nan_and_old_command_of_a_starting_controller_move_nothing(bench):
    bench.enable()
    for command in (np.zeros_like, lambda pose: pose * np.nan, swing):
        bench.run(0.2, command)
    assert np.abs(bench.path - RAISED).max() < 1e-5
    assert (bench.gate.state, bench.gate.counters["first_commands_refused"]) == (DriverState.ARMED, 30)


def test_the_first_command_must_be_near_the_arm_whatever_motion_believes(bench):
    bench.enable()
    bench.start = RAISED + 0.05 * np.eye(14)[1]
    bench.run(0.2, lambda pose: bench.start)
    assert not bench.status.following
    assert np.abs(bench.path - RAISED).max() < 1e-5


def test_a_recorded_or_late_lease_arms_nothing(bench):
    bench.arm()
    bench.lease(bench.token, drive=False)
    bench.assert_holds()  # with the old token
    bench.lease(bench.status.token, age=0.2)
    assert bench.gate.state == DriverState.DISARMED


def mute_everything(bench):
    bench.left.faults.muted = set(range(0x800))


def lead(bench):
    bench.plug(0).send(codec.encode(codec.JointTargets(2, tuple(bench.pose[4:6]))))


def plug_in_a_still_leader(bench):
    bench.arms.append(EmulatedArm(bench.plug(0), RAISED[:7]))
    bench.arms[2].faults.muted = set(range(0x800))


@pytest.mark.parametrize(
    ("options", "spoil", "reason"),
    [
        ({}, mute_everything, "left arm: it sends no feedback"),
        ({}, lead, "a leader arm's commands"),
        ({}, plug_in_a_still_leader, "two arms answer"),
        ({"firmware": "S-V2.0-0"}, None, "firmware is S-V2.0-0"),
        ({"firmware": "S-V1.4-9"}, None, "firmware is S-V1.4-9"),
        ({"firmware": "garbage"}, None, "has not told its firmware"),
        ({"pose": RAISED * -1}, None, "left_joint2 is outside"),
    ],
)
def test_arming_is_refused_with_the_reason(options, spoil, reason):
    with Bench(**options) as bench:
        if spoil:
            spoil(bench)
        bench.enable()
        assert bench.status.state == DriverState.DISARMED
        assert reason in bench.status.problem
        assert not bench.left.enabled


def test_another_programs_firmware_query_is_not_a_second_arm(bench):
    bench.run(0.6)
    bench.plug(0).send(codec.encode(codec.FirmwareQuery()))
    bench.arm()


def test_a_bus_that_was_down_before_the_arm_had_power_needs_no_clearing(bench):
    bench.plug(0).send(can.Message(is_error_frame=True))
    bench.run(0.1)
    assert "its bus reports errors" in bench.status.problem
    bench.arm()


def test_the_resting_pose_just_past_its_limits_can_be_armed():
    with Bench(pose=np.array([0, -0.02, 0.02, 0, 0, 0, -0.0005] * 2)) as bench:
        bench.arm()
        bench.run(0.2, swing)
        assert bench.gate.state == DriverState.ARMED


def test_an_arm_that_will_not_enable_is_a_fault_by_a_deadline(bench):
    bench.left.faults.deaf_to_enable = True
    bench.enable()
    bench.run(2)
    assert bench.gate.fault == "the left arm did not enable within 2 s: a motor has no power"


def reach_down(bench):
    while bench.gate.state == DriverState.ARMED:
        bench.run(DT, lambda pose: pose + 0.015 * np.eye(14)[1])


def stay_in_cartesian_mode(arm):
    arm.mode = codec.Mode(move=0)
    return lambda frame: None


BREAKAGES = {
    "frame 0x2a6 has stopped": lambda bench: bench.left.faults.muted.add(0x2A6),
    "the unknown status 99": lambda bench: setattr(bench.left.faults, "status", 99),
    "joint 1 reports collision": lambda bench: setattr(bench.left.faults, "motor_flags", 0x10),
    "a leader arm's commands": lead,
    "has no power": lambda bench: bench.left.power_off(),
    "not in CAN control of its joints": lambda bench: setattr(bench.left, "_obey", stay_in_cartesian_mode(bench.left)),
    "its gripper reports over-current": lambda bench: setattr(bench.left.faults, "gripper_flags", 0x04),
    "No buffer space": lambda bench: setattr(bench, "room", 0),
    "its bus failed": lambda bench: bench.buses[0].shutdown(),
    "has 3 bytes": lambda bench: bench.plug(0).send(
        can.Message(arbitration_id=0x2A5, data=b"abc", is_extended_id=False)
    ),
    "its bus reports errors": lambda bench: bench.plug(0).send(can.Message(is_error_frame=True)),
    "heartbeat of motion": lambda bench: bench.run(0.16, swing, token=uuid.uuid4().hex),
    "the commands have stopped": lambda bench: bench.run(0.16),
    "NaN": lambda bench: bench.run(DT, lambda pose: pose * np.nan),
    "has 7 values": lambda bench: bench.run(DT, lambda pose: pose[:7]),
    "outside its limits": lambda bench: bench.run(DT, lambda pose: pose + 9),
    "left_joint1 faster than its limit": lambda bench: bench.run(DT, np.zeros_like),
    "the left arm would hit the table": reach_down,
}


@pytest.mark.parametrize("reason", BREAKAGES)
def test_a_fault_latches_and_both_arms_hold(bench, reason):
    bench.arm()
    bench.run(0.6, swing)
    BREAKAGES[reason](bench)
    bench.run(0.14, swing)
    assert reason in bench.status.problem
    bench.left.faults = Faults()
    bench.assert_holds()
    bench.lease(bench.token, drive=False)
    assert bench.gate.state == DriverState.FAULT
    bench.clear()
    bench.assert_holds()
    assert bench.gate.state == DriverState.DISARMED


def test_one_stopped_frame_stops_the_joint_states(bench):
    bench.run(0.2)
    bench.left.faults.muted.add(0x2A6)
    bench.run(1)
    assert bench.now - max(sent.stamp for sent in bench.sent if isinstance(sent, JointReading)) > to_ns(0.9)


def test_a_gripper_is_left_alone_until_its_command_changes(bench):
    bench.left._obey(codec.GripperTarget(0.0))  # it squeezes something from before the driver started
    bench.run(0.1)
    bench.left.positions[6] = 0.03
    listener = bench.plug(0)
    bench.arm()
    bench.run(0.2, lambda pose: np.where(PROFILE.is_gripper, bench.start, swing(pose)))
    assert codec.GRIPPER_TARGET_ID not in {frame.arbitration_id for frame in iter(lambda: listener.recv(0), None)}
    assert bench.gate.state == DriverState.ARMED


def test_an_arm_that_was_moved_while_off_is_not_pulled_back(bench):
    bench.arm()
    bench.left.power_off()
    bench.left.positions[1] = 0.2
    bench.run(0.1)
    bench.clear()
    bench.arm()
    assert bench.pose[1] == pytest.approx(0.2, abs=1e-4)


def test_a_leader_on_an_adapter_of_its_own_is_read_and_disturbs_nothing(bench):
    bench.arm()
    leader = bench.plug(2)
    for frame in leader_frames(RAISED[:7] / 2):
        leader.send(frame)
    bench.run(0.2, swing)
    assert bench.gate.state == DriverState.ARMED
    assert bench.links[0].leader.positions == pytest.approx(RAISED[:7] / 2, abs=1e-4)
    assert leader.recv(0) is None


def test_a_leader_on_the_followers_bus_has_the_disarmed_arm_to_itself(bench):
    bench.arm()
    bench.lease(bench.token, drive=False)
    leader = bench.plug(1)
    for frame in leader_frames(RAISED[:7] / 2):
        leader.send(frame)
    bench.run(3)
    assert bench.links[1].leader.positions == pytest.approx(RAISED[:7] / 2, abs=1e-4)
    assert bench.pose[7:] == pytest.approx(RAISED[:7] / 2, abs=1e-4)


def test_the_profiles_follow_mode_and_effort_reach_the_bus():
    with Bench(driver=DriverSpec(follow="high", grip_effort=2500)) as bench:
        listener = bench.plug(0)
        bench.arm()
        bench.run(DT, lambda pose: pose - 0.001 * PROFILE.is_gripper)
        frames = heard(listener)
    assert codec.Mode(high_follow=True) in frames
    assert codec.GripperTarget(0.029, 2500) in frames


@settings(derandomize=True, deadline=None, max_examples=15, database=None)
@given(st.lists(st.tuples(st.floats(-0.1, 0.1), st.integers(1, 20)), max_size=8))
def test_no_stream_of_commands_outruns_the_speed_limit(legs):
    with Bench() as bench:
        bench.arm()
        for step, ticks in legs:
            bench.run(ticks * DT, lambda pose, step=step: pose + np.eye(14)[5] * step)
        path = np.array(bench.path)[:, 5]
        assert np.abs(path[10:] - path[:-10]).max() <= 10 * DT + PROFILE.timeouts.driver + 1e-4
        assert np.abs(path).max() <= 2.094 + 0.07


def test_an_emulated_bus_carries_every_frame_to_everyone_else():
    channel = uuid.uuid4().hex
    frames = [codec.encode(codec.Enable()), can.Message(is_error_frame=True), can.Message(arbitration_id=9, data=b"ab")]
    with SocketBus(channel) as driver, SocketBus(channel) as spy:
        with pytest.raises(can.CanOperationError, match="No buffer space"):
            driver.send(frames[0])
        with SocketHub(channel) as arm:
            for bus in (driver, spy, driver, spy, arm, arm):
                assert bus.recv(0) is None
            for frame in frames:
                driver.send(frame)
            for bus in (arm, spy):
                assert all(bus.recv(1).equals(frame, timestamp_delta=None) for frame in frames)
            assert driver.recv(0) is None


@pytest.mark.parametrize(("interface", "cause"), [("socketcan", "ip link set"), ("udp_multicast", "on the network")])
def test_a_bus_that_cannot_be_used_is_named_with_the_remedy(interface, cause):
    with pytest.raises(InputError, match=cause):
        open_bus("can_absent", DriverSpec(interface=interface), emulated=False)
