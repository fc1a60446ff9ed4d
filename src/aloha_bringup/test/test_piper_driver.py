"""The driver against two emulated arms, over real CAN frames on virtual buses."""

import contextlib
import uuid

import can
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from aloha_bringup import profiles
from aloha_bringup.piper import codec
from aloha_bringup.piper.arm import Arm
from aloha_bringup.piper.driver import ArmingError, DriverState, PiperDriver
from aloha_bringup.piper.emulator import EmulatedArm, Faults
from predimem.units import to_ns

PROFILE = profiles.find_profile(profiles.DEFAULT)
RAISED = np.array([0.1, 1.0, -0.8, 0.0, 0.3, 0.0, 0.03] * 2)
DT = 0.02


class Bench(contextlib.ExitStack):
    def __init__(self, firmware="S-V1.7-4", pose=RAISED):
        super().__init__()
        self.channels = [uuid.uuid4().hex, uuid.uuid4().hex]
        self.buses = [self.plug(side) for side in (0, 1)]
        self.arms = [EmulatedArm(self.plug(side), pose[7 * side : 7 * side + 7], firmware) for side in (0, 1)]
        self.left = self.arms[0]
        self.driver = PiperDriver([Arm("left", self.buses[0]), Arm("right", self.buses[1])], PROFILE)
        self.now, self.path = 0, [self.pose]

    def plug(self, side):
        return self.enter_context(can.Bus(self.channels[side], interface="virtual"))

    @property
    def pose(self):
        return np.concatenate([arm.positions for arm in self.arms[:2]])

    def run(self, seconds, command=None, owner="motion"):
        for _ in range(round(seconds / DT)):
            self.now += to_ns(DT)
            self.driver.heartbeat(owner, self.now)
            if command is not None:
                self.driver.command(command(self.pose), self.now)
            self.driver.step(self.now)
            for arm in self.arms:
                arm.listen()
                if arm.enabled:
                    arm.positions = arm.targets.copy()
                arm.report()
            self.path.append(self.pose)

    def arm(self):
        self.run(0.6)
        self.driver.arm("motion", self.now)
        self.run(0.2)
        assert self.driver.state == DriverState.ARMED

    def assert_holds(self):
        before = self.pose
        self.run(0.3, swing)
        assert self.pose == pytest.approx(before, abs=1e-9)
        assert not any(arm.dropped for arm in self.arms)


def swing(pose):
    """Both arms' first joints, at 0.5 rad/s."""
    return pose + np.array([0.01, 0, 0, 0, 0, 0, 0] * 2)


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


def test_the_zeros_and_nan_of_a_starting_controller_move_nothing(bench):
    bench.arm()
    bench.run(0.2, np.zeros_like)
    bench.run(0.2, lambda pose: pose * np.nan)
    assert np.abs(bench.path - RAISED).max() < 1e-5
    assert (bench.driver.state, bench.driver.counters["first_commands_refused"]) == (DriverState.ARMED, 20)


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
        ({"firmware": "S-V1.8-8"}, None, "firmware is S-V1.8-8"),
        ({"firmware": "S-V1.4-9"}, None, "firmware is S-V1.4-9"),
        ({"firmware": "garbage"}, None, "has not told its firmware"),
        ({"pose": RAISED * -1}, None, "left_joint2 is outside"),
    ],
)
def test_arming_is_refused_with_the_reason(options, spoil, reason):
    with Bench(**options) as bench:
        if spoil:
            spoil(bench)
        with pytest.raises(ArmingError, match=reason):
            bench.arm()
        assert not bench.left.enabled


def test_the_resting_pose_just_past_its_limits_can_be_armed():
    with Bench(pose=np.array([0, -0.02, 0.02, 0, 0, 0, -0.0005] * 2)) as bench:
        bench.arm()
        bench.run(0.2, swing)
        assert bench.driver.state == DriverState.ARMED


def test_an_arm_that_will_not_enable_is_a_fault_by_a_deadline(bench):
    bench.left.faults.deaf_to_enable = True
    bench.run(0.6)
    bench.driver.arm("motion", bench.now)
    bench.run(2.1)
    assert bench.driver.fault == "the left arm did not enable within 2 s"


BREAKAGES = {
    "frame 0x2a6 has stopped": lambda bench: bench.left.faults.muted.add(0x2A6),
    "the unknown status 99": lambda bench: setattr(bench.left.faults, "status", 99),
    "joint 1 reports collision": lambda bench: setattr(bench.left.faults, "motor_flags", 0x10),
    "a leader arm's commands": lead,
    "lost power to a motor": lambda bench: bench.left.power_off(),
    "its bus failed": lambda bench: bench.buses[0].shutdown(),
    "has 3 bytes": lambda bench: bench.plug(0).send(
        can.Message(arbitration_id=0x2A5, data=b"abc", is_extended_id=False)
    ),
    "its bus reports errors": lambda bench: bench.plug(0).send(can.Message(is_error_frame=True)),
    "heartbeat of motion": lambda bench: bench.run(0.16, swing, owner="a simulation's motion"),
    "NaN": lambda bench: bench.run(DT, lambda pose: pose * np.nan),
    "has 7 values": lambda bench: bench.run(DT, lambda pose: pose[:7]),
    "outside its limits": lambda bench: bench.run(DT, lambda pose: pose + 9),
    "left_joint1 faster than its limit": lambda bench: bench.run(DT, np.zeros_like),
}


@pytest.mark.parametrize("reason", BREAKAGES)
def test_a_fault_latches_and_both_arms_hold(bench, reason):
    bench.arm()
    bench.run(0.6, swing)
    BREAKAGES[reason](bench)
    bench.run(0.14, swing)
    assert reason in bench.driver.fault
    bench.left.faults = Faults()
    bench.assert_holds()
    with pytest.raises(ArmingError, match="a fault is latched"):
        bench.driver.arm("motion", bench.now)
    bench.driver.clear(bench.now)
    bench.assert_holds()


def test_one_stopped_frame_makes_the_whole_reading_stale(bench):
    bench.run(0.2)
    bench.left.faults.muted.add(0x2A6)
    bench.run(1)
    assert bench.now - bench.driver.reading().stamp > to_ns(0.9)


def test_a_gripper_keeps_squeezing_through_a_fault_and_rearming(bench):
    bench.arm()
    bench.run(0.2, lambda pose: pose - np.array([0, 0, 0, 0, 0, 0, 0.002] * 2))
    bench.run(0.2, owner="")
    bench.driver.clear(bench.now)
    bench.arm()
    assert bench.left.targets[6] == pytest.approx(0.01)


def test_an_arm_that_was_moved_while_off_is_not_pulled_back(bench):
    bench.arm()
    bench.left.power_off()
    bench.left.positions[1] = 0.2
    bench.run(0.1)
    bench.driver.clear(bench.now)
    bench.arm()
    assert bench.pose[1] == pytest.approx(0.2, abs=1e-4)


@settings(derandomize=True, deadline=None, max_examples=25, database=None)
@given(st.lists(st.tuples(st.floats(-0.3, 0.3), st.integers(1, 20)), max_size=10))
def test_no_stream_of_commands_outruns_the_speed_limit(legs):
    with Bench() as bench:
        bench.arm()
        bench.run(DT, lambda pose: pose)
        for step, ticks in legs:
            bench.run(ticks * DT, lambda pose, step=step: pose + np.eye(14)[0] * step)
        path = np.array(bench.path)[:, 0]
        assert np.abs(path[10:] - path[:-10]).max() <= 2.5 * (10 * DT + 0.1) + 1e-4
        assert np.abs(path).max() <= 2.618 + 0.08
