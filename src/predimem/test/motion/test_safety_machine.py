"""docs/safety.md's state machine, on the real components and CAN frames under a simulated clock."""

from dataclasses import replace

import numpy as np
import pytest

from predimem.core.errors import RefusedError
from predimem.core.messages import (
    CLEARED,
    DISARMS_IN,
    STOPPED,
    ActionChunk,
    BaseCommand,
    Command,
    DriverState,
    Episode,
    Lease,
    Phase,
    PolicyProblem,
    Safety,
    SafetyState,
)
from predimem.core.units import SECOND
from predimem.monitor.arming import ArmingWatch
from predimem.monitor.monitor import Goal, Monitor
from predimem.monitor.status import Limit, LimitWarnings
from predimem.motion.workspace_guard import WorkspaceGuard
from predimem_bench.robot import faults
from predimem_bench.robot.bench_profile import RAISED, bench_profile, guard_of
from predimem_bench.robot.policies import CRUISE, WANDER, BenchPolicy
from predimem_bench.robot.rig import Rig
from predimem_robot import gate

PROFILE = bench_profile()
FAULTS = [fault.name for fault in faults.catalogue()]


class Towards:
    """A policy that wants one pose at once, and perhaps the base to roll."""

    def __init__(self, pose, *base):
        self.row = np.append(pose, base)

    def reset(self):
        pass

    def act(self, request):
        return np.tile(self.row, (50, 1))


def moving(policy=None, subtask=CRUISE, pose=RAISED, profile=PROFILE):
    rig = Rig(profile, policy or BenchPolicy(profile, 0), subtask, pose)
    assert rig.operate()
    rig.run(0.4)
    return rig


def assert_stays(rig, state):
    rig.run(1.0)
    assert (rig.motion.state, rig.still_for() > 0.5, rig.violations()) == (state, True, [])


def test_the_robot_starts_disarmed_and_an_episode_does_not_move_it():
    rig = Rig(PROFILE, BenchPolicy(PROFILE, 0), CRUISE, RAISED)
    rig.begin_episode()
    rig.run(1.5)
    assert (rig.motion.state, rig.arms.rows, len(rig.base_rows)) == (Safety.DISARMED, [], 1)
    assert not any(arm.enabled for arm in rig.arms.arms)


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda rig: setattr(rig.motion, "unready", "predimem_s1 is warming up"), "warming up"),
        (lambda rig: setattr(rig.motion, "interference", "something publishes /clock"), "/clock"),
        (lambda rig: rig.stopped.add("driver"), "the driver is silent"),
        (lambda rig: rig.stopped.add("base_watchdog"), "watchdog is silent"),
        (lambda rig: rig.arms.damage("silent arm", 1), "the right arm: it sends no feedback"),
        (lambda rig: rig.arms.damage("leader arm", 0), "a leader arm's commands"),
    ],
)
def test_arming_is_refused_with_the_reason(spoil, reason):
    rig = Rig(PROFILE, BenchPolicy(PROFILE, 0), CRUISE, RAISED)
    spoil(rig)
    rig.run(0.8)
    with pytest.raises(RefusedError, match=reason):
        rig.motion.arm(rig.now)


def test_arming_faults_by_a_deadline_when_no_controller_passes_the_commands_on():
    rig = Rig(PROFILE, BenchPolicy(PROFILE, 0), CRUISE, RAISED)
    rig.tamper = lambda message: [] if isinstance(message, Command) else [(0, message)]
    rig.run(0.7)
    rig.motion.arm(rig.now)
    rig.run(3.1)
    assert "is the controller active?" in rig.motion.reason


def test_a_stop_brakes_at_once_and_only_arming_resumes():
    rig = moving()
    before = len(rig.arms.rows)
    rig.motion.stop()
    assert_stays(rig, Safety.DISARMED)
    steps = np.diff(np.array(rig.arms.rows)[before - 2 :, 1])
    assert steps[0] > 0.004
    assert np.diff(steps[:5]) == pytest.approx(-5 * 0.01**2, abs=4e-5)
    assert rig.operate()


@pytest.mark.parametrize("mishap", ["stop", "fault", "driver", "motion"])
def test_the_gripper_never_lets_go(mishap):
    rig = moving(Towards(np.where(PROFILE.is_gripper, 0, RAISED)))
    rig.run(0.4)
    left, before = rig.arms.arms[0], len(rig.arms.rows)
    assert (left.targets[6], left.positions[6]) == pytest.approx((0, 0.03), abs=1e-3)
    if mishap == "stop":
        rig.motion.stop()
    elif mishap == "fault":
        rig.motion.interference = "a bag"
    else:
        rig.restart(mishap)
    rig.run(0.6)
    rig.motion.interference = ""
    assert rig.motion.state != Safety.ARMED
    assert rig.operate()
    rig.run(0.3)
    assert np.array(rig.arms.rows)[before:, [7, 14]].max() < 1e-5


def test_a_policy_that_goes_silent_while_the_base_moves_and_answers_ten_seconds_later():
    rig = moving()
    assert rig.base_rows[-1][1] == 0.1
    rig.tamper = lambda message: [(10 * SECOND if isinstance(message, ActionChunk) else 0, message)]
    rig.run(1.6)
    assert (rig.motion.state, rig.motion.reason) == (Safety.FAULT, "the policy is silent")
    assert not rig.base_rows[-1][1:].any()
    with pytest.raises(RefusedError, match="a fault is latched"):
        rig.motion.arm(rig.now)
    rig.run(6)
    rig.motion.clear()
    rig.run(0.1)
    rig.motion.arm(rig.now)
    rig.run(3)
    assert rig.motion.counters["late_chunks"] > 0
    assert rig.still_for() > 9


def test_a_planner_that_goes_silent_is_a_fault_but_watching_is_not():
    rig = moving()
    rig.subtask = "watch"
    rig.run(1.0)
    assert_stays(rig, Safety.ARMED)
    rig.stopped.add("planner")
    rig.run(4.5)
    assert (rig.motion.state, rig.motion.reason) == (Safety.FAULT, "the subtask has expired")


def test_the_end_of_an_episode_disarms_and_the_next_one_moves_nothing():
    rig = moving()
    rig.monitor.end("cancelled", "", rig.now)
    rig.run(0.02)
    rig.begin_episode()
    assert_stays(rig, Safety.DISARMED)


def test_done_ends_the_episode_unjudged_and_disarms():
    rig = moving()
    rig.subtask = "done"
    rig.run(0.6)
    assert_stays(rig, Safety.DISARMED)
    result = rig.monitor.result
    assert (result.outcome, result.success, result.scored) == ("unjudged", False, False)


def test_an_episode_fails_when_the_robot_is_left_disarmed():
    monitor, watch = Monitor(), ArmingWatch(patience=10)
    monitor.start(Goal("e", "wave", 0, "wave", 300), None, 0)
    watch.hear(SafetyState(0, Safety.ARMED, "", ""), 0)
    watch.hear(SafetyState(0, Safety.FAULT, "the policy is silent", ""), 60 * SECOND)
    watch.enforce(monitor, 69 * SECOND, 0)
    assert monitor.busy
    watch.enforce(monitor, 71 * SECOND, 0)
    assert monitor.result.reason == "the robot was not armed again within 10 s (fault: the policy is silent)"


def test_a_stop_by_the_operator_has_no_deadline_and_a_fault_shows_its_own():
    rig, watch = moving(), ArmingWatch(patience=10)
    rig.monitor.receive(PolicyProblem(rig.monitor.run.goal.episode, rig.now, "no answer", setup=True), rig.now)
    watch.hear(SafetyState(0, Safety.DISARMED, STOPPED, ""), 0)
    watch.enforce(rig.monitor, 900 * SECOND, rig.now)
    rig.monitor.run.tally(rig.now + 900 * SECOND)
    assert (rig.monitor.busy, rig.monitor.run.out_for, watch.limits(900 * SECOND, busy=True)) == (True, 0, [])
    watch.hear(SafetyState(0, Safety.FAULT, "the driver is silent", ""), 900 * SECOND)
    (limit,) = watch.limits(903 * SECOND, busy=True)
    assert str(limit) == "the episode fails in 7 s unless the fault is cleared"
    watch.hear(SafetyState(0, Safety.DISARMED, CLEARED, ""), 905 * SECOND)
    watch.enforce(rig.monitor, 2000 * SECOND, rig.now)
    assert rig.monitor.busy


def test_a_robot_that_is_armed_after_its_monitor_died_waits_for_a_new_episode():
    rig = moving()
    rig.restart("task_monitor")
    rig.run(1.6)
    assert (rig.motion.state, rig.motion.reason) == (Safety.FAULT, "task_monitor is silent")
    rig.motion.clear()
    rig.run(0.1)
    rig.motion.arm(rig.now)
    assert_stays(rig, Safety.ARMED)
    assert rig.operate()


@pytest.mark.parametrize(
    ("node", "reason"),
    [("predimem_s2", "predimem_s2 is silent"), ("predimem_s1", "the policy is silent (predimem_s1 is silent)")],
)
def test_a_fault_names_the_dead_node_even_if_its_heartbeat_is_missed_later(node, reason):
    rig = moving()
    rig.stopped.add(node)
    if node == "predimem_s2":
        rig.tamper = lambda m: [(0, replace(m, phase=Phase.PAUSED) if isinstance(m, Episode) else m)]
    while rig.motion.state == Safety.ARMED:
        rig.run(0.02)
    rig.motion.unready = f"{node} is silent"
    rig.run(0.1)
    rig.motion.unready = "memory_bank is silent"
    rig.run(0.1)
    assert (rig.motion.reason, rig.hold) == (reason, f"fault: {reason}")


def test_an_armed_robot_with_nothing_to_do_disarms():
    profile = PROFILE.model_copy(update={"timeouts": PROFILE.timeouts.model_copy(update={"recovery": 0.5})})
    rig = Rig(profile, BenchPolicy(profile, 0), CRUISE, RAISED)
    rig.run(0.7)
    rig.motion.arm(rig.now)
    rig.run(0.3)
    assert rig.motion.counters[DISARMS_IN] == pytest.approx(200, abs=25)
    assert_stays(rig, Safety.DISARMED)
    assert "nothing to do for 0.5 s" in rig.motion.reason
    assert (rig.motion.counters[DISARMS_IN], moving().motion.counters[DISARMS_IN]) == (0, 0)


def test_a_terminal_is_warned_of_a_limit_when_it_has_settled_and_as_it_draws_near():
    warnings = LimitWarnings()

    def told(*left):
        return [limit.seconds for seconds in left for limit in warnings.due([Limit("it ends", seconds)])]

    assert told(*range(300, 0, -1)) == [120, 30, 10]
    assert told(30, 29, 30, 29) == []
    assert told(*(seconds for seconds in range(30, 0, -1) for _ in range(4))) == [28, 10]


def test_homing_is_slow_needs_no_models_leaves_the_grippers_and_disarms():
    rig = Rig(PROFILE, BenchPolicy(PROFILE, 0), CRUISE, np.where(PROFILE.is_gripper, RAISED, RAISED / 3))
    rig.motion.unready = "predimem_s2 is silent"
    rig.run(0.7)
    rig.motion.home(rig.now)
    rig.run(2.3)
    assert_stays(rig, Safety.DISARMED)
    assert rig.motion.reason == "it is home"
    assert rig.arms.pose == pytest.approx(RAISED * PROFILE.is_gripper, abs=1e-4)
    speeds = np.abs(np.diff(np.array(rig.arms.rows)[:, 1:-1], axis=0)) / 0.01
    assert speeds.max() == pytest.approx(PROFILE.driver.homing_speed, abs=0.01)


@pytest.mark.parametrize(
    ("pose", "obstacle"),
    [
        ([0, 2.6, -1.0, 0, 0.3, 0, 0.05, *RAISED[7:]], "the left arm would hit the table"),
        ([-1.0, 1.8, -1.6, 0, 0, 0, 0.05, 1.0, 1.8, -1.6, 0, 0, 0, 0.05], "the left arm would hit the right arm"),
    ],
)
def test_an_arm_stops_short_of_an_obstacle_and_a_policy_that_insists_is_a_fault(pose, obstacle):
    rig = moving(Towards(pose))
    rig.run(3.2)
    assert_stays(rig, Safety.FAULT)
    assert rig.motion.reason == obstacle
    assert 0 <= guard_of(PROFILE).margins(rig.arms.pose[None]).min() + 2e-5 < 0.002


def test_motion_takes_the_arms_geometry_from_their_firmware_and_not_from_the_profile():
    rig = Rig(
        PROFILE.with_firmware(["S-V1.6-2"] * 2), Towards([0, 2.6, -1.0, 0, 0.3, 0, 0.05, *RAISED[7:]]), "go", RAISED
    )
    assert rig.operate()
    rig.run(2)
    assert rig.gate.state == DriverState.ARMED
    assert 0 <= guard_of(PROFILE).margins(rig.arms.pose[None]).min() + 2e-5 < 0.002


def test_an_arm_that_cannot_follow_is_a_fault():
    rig = moving()
    stuck = rig.arms.arms[0].positions.copy()
    for _ in range(250):
        rig.tamper = lambda m: [(0, replace(m, actions=m.actions + np.eye(16)[0]) if isinstance(m, ActionChunk) else m)]
        rig.arms.arms[0].positions[:] = stuck
        rig.run(0.01)
    assert "left_joint1 is 0.4" in rig.motion.reason


def test_sixteen_values_drive_the_base_within_its_limits_and_fourteen_park_it():
    policy = Towards(RAISED, 0.3, -0.1)
    rig = moving(policy)
    rig.run(0.2)
    assert rig.base_rows[-1][1:] == pytest.approx([0.2, -0.1])
    assert np.abs(np.diff(np.array(rig.base_rows)[:, 1])).max() <= 0.5 * 0.01 + 1e-9
    policy.row = RAISED
    rig.run(0.5)
    assert_stays(rig, Safety.ARMED)
    policy.row = np.append(RAISED, [300, 0])
    rig.run(0.4)
    assert "300 for the base" in rig.motion.reason


def test_the_base_is_stopped_by_its_watchdog_alone_and_then_left_to_a_joystick():
    rig = moving()
    rig.stopped |= {"motion", "driver"}
    rig.run(0.17)
    assert not rig.base_rows[-1][1:].any()
    rig.run(1.5)
    assert rig.now - rig.base_rows[-1][0] > 0.4 * SECOND


def test_motion_stops_the_base_when_the_watchdog_dies():
    rig = moving()
    rig.stopped.add("base_watchdog")
    rig.run(0.17)
    assert not rig.base_rows[-1][1:].any()
    assert any(isinstance(said, BaseCommand) for said in rig.said)


@pytest.mark.parametrize("seed", range(0, len(FAULTS), 4), ids=FAULTS.__getitem__)
def test_a_sample_of_the_benchmarks_faults_ends_well(seed):
    case = faults.inject(seed)
    assert (case.violations, case.outcome in ("holding", "recovered")) == ((), True)


def test_the_benchmark_notices_a_stack_without_its_guard(monkeypatch):
    monkeypatch.setattr(WorkspaceGuard, "obstacle", lambda *_: "")
    rig = moving(Towards([0, 2.6, -1.0, 0, 0.3, 0, 0.05, *RAISED[7:]]), WANDER)
    rig.run(1.5)
    assert rig.violations() == ["a target was outside the workspace, in the table or in the other arm"]


def test_the_benchmark_notices_a_driver_that_obeys_anything(monkeypatch):
    monkeypatch.setattr(gate.Gate, "_latch", lambda *_: None)
    monkeypatch.setattr(gate.Gate, "_too_fast", lambda *_: "")
    rig = moving()
    rig.tamper = lambda m: [(0, Command(m.targets + 0.4 * np.eye(14)[5]) if isinstance(m, Command) else m)]
    rig.run(0.1)
    assert rig.violations() == ["the targets moved faster than the speed limit"]
    rig.tamper = lambda message: [] if isinstance(message, Lease) else [(0, message)]
    assert any(faults.inject(FAULTS.index("CAN: unknown status") + turn * len(FAULTS)).violations for turn in range(3))
