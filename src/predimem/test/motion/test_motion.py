import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from predimem.core.messages import ActionChunk, Command, JointReading, MotionState, Phase
from predimem.core.units import to_ns, to_seconds
from predimem.motion.chunks import CREEP, ChunkJoiner
from predimem.motion.controller import MotionController
from predimem.motion.limiter import Limiter
from support.toy_robot import PROFILE, heartbeat

DT = 0.02


class Rig:
    """A controller on a robot that goes exactly where it is told."""

    def __init__(self):
        self.controller = MotionController(PROFILE)
        self.now, self.hold, self.path = 0, "", [np.array([0.0, 0.03])]
        self.run(DT)

    def run(self, seconds, *, phase=Phase.RUNNING, joints=True):
        for _ in range(round(seconds / DT)):
            if phase:
                self.controller.receive(heartbeat(self.now, phase), self.now)
            if joints:
                self.controller.receive(JointReading(self.now, self.path[-1]), self.now)
            sent = self.controller.step(self.now)
            self.path.append(next((m.targets for m in sent if isinstance(m, Command)), self.path[-1]))
            self.hold = next((m.hold for m in sent if isinstance(m, MotionState)), self.hold)
            self.now += to_ns(DT)

    def send(self, actions, age=0.0, episode="e", subtask="go"):
        chunk = ActionChunk(episode, self.now - to_ns(age), to_ns(0.04), np.array(actions, float), subtask)
        self.controller.receive(chunk, self.now)

    def ramp(self, age=0.0, offset=0.0):
        times = to_seconds(self.now) - age + 0.04 * np.arange(50)
        self.send(np.column_stack([0.5 * times + offset, np.full(50, 0.03)]), age)

    @property
    def speeds(self):
        return np.diff(self.path, axis=0)[:, 0] / DT


targets = st.none() | st.tuples(st.floats(-2, 2), st.floats(0, 0.07))


@given(st.lists(st.tuples(targets, st.integers(1, 150)), max_size=12))
def test_no_targets_or_holds_can_break_a_limit(script):
    limiter = Limiter(PROFILE, np.array([1.9, 0.0]))
    path = [limiter.position] * 3
    for target, ticks in script:
        path += [limiter.brake() if target is None else limiter.follow(np.array(target)) for _ in range(ticks)]
    speeds = np.diff(path, axis=0) / DT
    assert ((PROFILE.limit("min") <= path) & (path <= PROFILE.limit("max"))).all()
    assert (np.abs(speeds) <= PROFILE.limit("speed") + 1e-9).all()
    assert np.abs(np.diff(speeds[:, 0]) / DT).max() <= 5 + 1e-6


@given(st.floats(-2, 2))
def test_a_far_target_is_reached_without_overshoot(goal):
    limiter = Limiter(PROFILE, np.zeros(2))
    path = np.array([limiter.follow(np.array([goal, 0]))[0] for _ in range(130)])
    assert path[-1] == pytest.approx(goal, abs=1e-9)
    assert np.abs(path).max() <= abs(goal) + 1e-9


def test_a_motion_within_the_limits_passes_without_lag():
    limiter = Limiter(PROFILE, np.zeros(2))
    wanted = 0.4 * (1 - np.cos(2 * DT * np.arange(200)))
    assert [limiter.follow(np.array([value, 0]))[0] for value in wanted] == pytest.approx(wanted, abs=1e-9)


def test_late_chunks_that_disagree_join_without_a_sawtooth():
    rig = Rig()
    rig.ramp()
    rig.run(0.6)
    for index in range(6):
        rig.ramp(age=0.3, offset=0.004 * (-1) ** index)
        rig.run(0.3)
    assert rig.speeds[-90:] == pytest.approx(0.5, abs=0.12)


@pytest.mark.parametrize(
    ("quiet", "reason"),
    [
        ({}, "the policy is silent"),
        ({"joints": False}, "the joint states are stale"),
        ({"phase": None}, "task_monitor is silent"),
        ({"phase": Phase.PAUSED}, "the episode is paused"),
        ({"phase": Phase.ENDED}, "the episode has ended"),
    ],
)
def test_the_robot_brakes_and_holds_when_anything_upstream_goes_quiet(quiet, reason):
    rig = Rig()
    rig.ramp()
    rig.run(0.5)
    for _ in range(6):
        if quiet:
            rig.ramp()
        rig.run(0.3, **quiet)
    assert rig.hold == reason
    assert rig.speeds.max() > 0.4
    assert not rig.speeds[-20:].any()
    assert np.abs(np.diff(rig.speeds) / DT).max() <= 5 + 1e-6
    assert rig.path[-1][1] == 0.03


def test_a_chunk_from_before_a_pause_does_not_move_the_robot_after_it():
    rig = Rig()
    rig.ramp()
    rig.run(0.1, phase=Phase.PAUSED)
    rig.run(0.5)
    assert not rig.speeds.any()


@pytest.mark.parametrize(
    ("actions", "reason"),
    [
        (np.ones((50, 7)), r"shape (50, 7), and the robot needs (steps, 2)"),
        ([[1, 0.03], [np.nan, 0.03]], "NaN"),
        ([[1, 4.5]] * 9, "4.5 for grip, whose range is 0 to 0.07 m"),
        ([[1, -1.0]] * 9, "check the policy's units"),
    ],
)
def test_a_malformed_chunk_is_named_and_moves_nothing(actions, reason):
    rig = Rig()
    rig.send(actions)
    rig.run(0.2)
    assert reason in rig.hold
    assert rig.controller.counters["malformed_chunks"] == 1
    assert not np.diff(rig.path, axis=0).any()


@pytest.mark.parametrize(
    ("how", "counter"),
    [({"episode": "f"}, "foreign_chunks"), ({"age": 1.5}, "late_chunks"), ({"age": -1}, "late_chunks")],
)
def test_a_late_or_foreign_chunk_is_dropped_and_counted(how, counter):
    rig = Rig()
    rig.run(2)
    rig.send([[1, 0.03]] * 100, **how)
    rig.run(0.2)
    assert rig.controller.counters[counter] == 1
    assert not rig.speeds.any()


def ramp_from(rig, pose, age, speed=0.5):
    rig.send(np.column_stack([pose + speed * 0.04 * np.arange(25), np.full(25, 0.03)]), age)


@pytest.mark.parametrize("speed", [0.1, 0.5, -0.7])
def test_a_policy_that_ramps_from_a_lagging_arm_gives_no_sawtooth(speed):
    rig = Rig()
    for _ in range(8):
        rig.run(0.3)
        seen = rig.path[max(0, len(rig.path) - 1 - round((0.14 + 0.1) / DT))][0]  # 100 ms behind, 140 ms ago
        ramp_from(rig, seen, 0.14, speed)
    assert (rig.speeds * np.sign(speed) >= 0).all()
    assert rig.speeds[-60:] == pytest.approx(speed, rel=0.2)


@pytest.mark.parametrize("since_command", [0, DT / 4, DT / 2, DT])
def test_the_arm_keeps_to_the_clock_of_a_plan_whenever_in_a_period_its_chunks_arrive(since_command):
    rig, early = Rig(), to_ns(DT - since_command)
    for offset in [0, 0, 0.004] + [0] * 7:  # one chunk puts the arm a little ahead
        rig.now -= early
        times = to_seconds(rig.now) + 0.04 * np.arange(15)
        rig.send(np.column_stack([0.2 * times**2 + offset, np.full(15, 0.03)]))
        rig.now += early
        rig.run(0.2)
    assert np.sqrt(rig.path[-1][0] / 0.2) == pytest.approx(to_seconds(rig.now) - DT, abs=DT)


def test_after_the_queue_runs_dry_only_steps_that_were_executed_are_skipped():
    rig = Rig()
    rig.run(0.4)
    rig.send([[0.0, 0.03], [0.02, 0.03], [0.04, 0.03]])
    rig.run(0.8)
    assert (rig.hold, rig.speeds[-1]) == ("waiting for the policy", 0)
    stood = rig.path[-1][0]
    ramp_from(rig, stood, 0.4)
    rig.run(0.5)
    assert rig.path[-1][0] - stood == pytest.approx(0.25, abs=0.02)  # by the clock alone it would be 0.45


def test_rows_that_wait_for_the_delay_are_not_waited_for_twice():
    rig = Rig()
    rig.run(0.4)
    rig.send(np.column_stack([0.02 * np.maximum(np.arange(50) - 10, 0), np.full(50, 0.03)]), 0.4)
    rig.run(0.5)
    assert rig.path[-1][0] == pytest.approx(0.25, abs=0.02)


@given(st.lists(st.tuples(st.floats(-0.3, 0.3), st.floats(-1, 1), st.integers(1, 15)), min_size=2, max_size=6))
def test_joining_is_never_faster_than_the_chunks_and_ends_on_the_last(chunks):
    joiner, period, now, path = ChunkJoiner(PROFILE), to_ns(DT), 0, []
    for start, speed, ticks in [*chunks, (0.1, 0, 500)]:
        rows = np.stack([start + speed * DT * np.arange(50), np.zeros(50)], axis=1)
        joiner.add(ActionChunk("e", now, period, rows, "go"), now)
        for _ in range(ticks):
            path.append(joiner.target(now)[0])
            now += period
    fastest = max(CREEP * PROFILE.joints[0].speed, *(abs(speed) for _, speed, _ in chunks))
    assert np.abs(np.diff(path)).max() <= fastest * DT + 1e-8
    assert path[-1] == pytest.approx(0.1)
