"""Leaders, takeover and corrections, on the robot's real components and CAN frames under a simulated clock."""

import numpy as np
import pytest

from aloha_bringup import robot
from aloha_bringup.profiles import find_profile
from predimem.core.errors import RefusedError
from predimem.core.marks import SubtaskMark, Takeover
from predimem.core.messages import (
    DONE,
    WATCH,
    ActionChunk,
    LeaderReading,
    Lease,
    MotionState,
    Safety,
    SimState,
    Subtask,
)
from predimem.core.protocols import Progress
from predimem.core.units import SECOND, to_seconds
from predimem.data.robot_task import find_task
from predimem.evaluation.results import Score
from predimem.monitor.monitor import Goal, Monitor
from predimem.motion import safety
from predimem.motion.command_source import NO_LEADER, Leading
from predimem.policy.loading import IdlePolicy
from predimem.runtime.registry import find_policy, find_suite
from predimem.runtime.suite import RealScene
from predimem_bench.robot.bench_profile import RAISED, bench_profile, random_poses
from predimem_bench.robot.policies import CRUISE, BenchPolicy
from predimem_bench.robot.rig import Rig
from support.scripted_console import graph_status

_SHIPPED = bench_profile()
PROFILE = _SHIPPED.model_copy(update={"rates": _SHIPPED.rates.model_copy(update={"command": 50, "camera": 10})})
PERIOD = to_seconds(PROFILE.command_period)
CRAWL = PROFILE.driver.homing_speed
TELEOPERATION, SEPARATE = Leading(always=True, between_episodes=True, refusal=""), Leading(refusal="")
LEFT, GRIPPER = slice(0, 7), 6


def shifted(pose=RAISED, **by):
    """`j0=0.3` adds to joint 0."""
    pose = pose.copy()
    for key, change in by.items():
        pose[int(key[1:])] += change
    return pose


def lead(rig, start, end=None, seconds=0.5):
    """Moves the leaders evenly, and returns the commands meanwhile."""
    first = len(commands(rig))
    for pose in np.linspace(start, start if end is None else end, round(seconds / PERIOD)):
        rig.publish(LeaderReading(rig.now, pose))
        rig.run(PERIOD)
    return commands(rig)[first - 1 :]


def commands(rig):
    return np.array([said.targets for said in rig.said if isinstance(said, Lease) and said.drive])


def top_speed(rows):
    return np.abs(np.diff(rows[:, ~PROFILE.is_gripper], axis=0)).max() / PERIOD


def teleoperated():
    rig = Rig(PROFILE, IdlePolicy(), CRUISE, RAISED, TELEOPERATION)
    rig.run(0.7)
    rig.motion.arm(rig.now)
    rig.run(0.3)
    assert rig.motion.state == Safety.ARMED
    return rig


def rolling_out(policy=None, leading=SEPARATE):
    rig = Rig(PROFILE, policy or IdlePolicy(), CRUISE, RAISED, leading)
    assert rig.operate()
    rig.marks = []
    rig.monitor.mark = rig.marks.append
    return rig


def taken_over(policy=None):
    rig = rolling_out(policy)
    rig.publish(LeaderReading(rig.now, commands(rig)[-1]))
    rig.run(PERIOD)
    rig.motion.take_over()
    return rig


def test_a_leader_moves_nothing_until_the_robot_is_armed_and_then_needs_no_episode():
    rig = Rig(PROFILE, IdlePolicy(), CRUISE, RAISED, TELEOPERATION)
    lead(rig, RAISED, shifted(j0=0.3), 0.7)
    assert rig.arms.rows == []
    rig.motion.arm(rig.now)
    lead(rig, RAISED)
    lead(rig, RAISED, goal := shifted(j0=0.4, j8=-0.2, j6=-0.03), 1.0)
    assert lead(rig, goal)[-1] == pytest.approx(goal, abs=1e-3)
    assert rig.violations() == []


def test_on_a_shared_bus_teleoperation_is_never_armed():
    rig = Rig(PROFILE, IdlePolicy(), CRUISE, RAISED, Leading(always=True, refusal="it shares a bus"))
    rig.run(0.7)
    with pytest.raises(RefusedError, match="shares a bus"):
        rig.motion.arm(rig.now)


@pytest.mark.parametrize("followed_before", [False, True])
def test_a_leader_that_is_elsewhere_or_leaps_is_approached_at_a_crawl(followed_before):
    rig = teleoperated()
    if followed_before:
        lead(rig, RAISED)
    rows = lead(rig, far := shifted(j0=0.5, j11=-0.4), seconds=2.5)
    assert top_speed(rows) < 2 * CRAWL  # the limiter makes up for its start from rest
    assert rows[-1] == pytest.approx(far, abs=1e-3)


def test_a_stale_leader_holds_its_own_arm_and_its_grip_and_is_no_fault():
    rig = teleoperated()
    lead(rig, RAISED, shifted(j0=1.5, j6=-0.03), 0.3)  # faster than the follower
    right = RAISED.copy()
    right[LEFT] = np.nan
    rows = lead(rig, right, shifted(right, j7=-0.3), 1.2)
    assert np.ptp(rows[-15:, LEFT], axis=0).max() < 1e-6 < np.ptp(rows[-15:, 7])
    assert rows[-1, 0] < 0.7
    rig.run(1.0)
    assert (rig.motion.state, rig.still_for() > 0.4, rig.violations()) == (Safety.ARMED, True, [])
    assert commands(rig)[-1, GRIPPER] == pytest.approx(0.02, abs=1e-3)


def test_a_gripper_keeps_its_grip_until_the_leaders_passes_it():
    rig = teleoperated()
    assert np.ptp(lead(rig, shifted(j6=0.02))[:, GRIPPER]) == 0
    lead(rig, shifted(j6=-0.02))
    assert lead(rig, shifted(j6=0.02), seconds=1.0)[-1, GRIPPER] == pytest.approx(0.07, abs=1e-3)


@pytest.mark.parametrize(
    "spoil",
    [
        lambda now: LeaderReading(now, np.degrees(RAISED)),
        lambda now: LeaderReading(now, shifted(j0=np.inf)),
        lambda now: LeaderReading(now, shifted(j0=0.3)[:7]),
        lambda now: LeaderReading(now - SECOND, shifted(j0=0.3)),
        lambda now: LeaderReading(now + SECOND, shifted(j0=0.3)),
    ],
    ids=["degrees", "infinite", "short", "old", "early"],
)
def test_a_doubtful_reading_moves_nothing(spoil):
    rig = teleoperated()
    for _ in range(10):
        rig.publish(spoil(rig.now))
        rig.run(PERIOD)
    assert np.ptp(commands(rig), axis=0).max() == 0


@pytest.mark.parametrize("seed", range(2))
def test_a_wild_leader_breaks_no_limit_and_causes_no_fault(seed):
    rig, random, pose = teleoperated(), np.random.default_rng(seed), RAISED
    for goal in random_poses(PROFILE, random, 5):
        lead(rig, pose, pose := goal, random.uniform(0.4, 1.5))
        rig.run(random.choice([0.0, 0.5]))
    assert np.ptp(commands(rig), axis=0).max() > 0.5
    assert (rig.motion.state, rig.violations()) == (Safety.ARMED, [])


def test_a_leader_may_lean_on_the_table_and_one_left_alone_disarms(monkeypatch):
    monkeypatch.setattr(safety, "UNATTENDED", 0.5)
    rig = teleoperated()
    lead(rig, RAISED, under := shifted(j1=1.3), 1.5)
    lead(rig, under, seconds=2.5)
    assert (rig.motion.state, rig.motion.warning) == (Safety.ARMED, "the left arm would hit the table")
    rig.run(1.2)
    assert (rig.motion.state, rig.violations()) == (Safety.DISARMED, [])


@pytest.mark.parametrize(
    ("leading", "pose", "stopped", "reason"),
    [
        (NO_LEADER, RAISED, False, "no leader"),
        (SEPARATE, None, False, "no leader has told its left_joint1"),
        (SEPARATE, shifted(j9=-0.2), False, "right_joint3 is -0.20 rad from its follower's"),
        (SEPARATE, RAISED, True, "disarmed; arm it first"),
    ],
)
def test_a_takeover_is_refused_with_the_reason(leading, pose, stopped, reason):
    rig = rolling_out(leading=leading)
    if pose is not None:
        lead(rig, pose, seconds=0.1)
    if stopped:
        rig.motion.stop()
        rig.run(0.4)
    with pytest.raises(RefusedError, match=reason):
        rig.motion.take_over()
    lead(rig, RAISED, shifted(j0=0.3), 0.2)
    assert np.ptp(commands(rig), axis=0).max() < 1e-3


def test_the_policy_gets_the_arms_back_at_a_crawl_and_the_stretch_is_marked():
    rig = taken_over()
    lead(rig, RAISED, away := shifted(j0=0.5), 0.8)
    assert lead(rig, away)[-1] == pytest.approx(away, abs=1e-3)
    rig.motion.hand_back(rig.now)
    rows = lead(rig, away, shifted(j0=1.0), 2.8)  # the policy wants its old pose at once, and the leader is ignored
    assert top_speed(rows) < 2 * CRAWL
    assert rows[-1] == pytest.approx(RAISED, abs=1e-3)
    assert [mark.active for mark in rig.marks if isinstance(mark, Takeover)] == [True, False]
    assert (rig.motion.state, rig.violations()) == (Safety.ARMED, [])


class Brisk(IdlePolicy):
    """It turns the first joint from wherever that is, so each chunk has run ahead of a crawl by the time it comes."""

    speed, lead = 0.0, 0.0

    def act(self, request):
        rows = np.tile(request.observation.joints, (50, 1))
        rows[:, 0] += self.lead + self.speed * np.arange(50) * to_seconds(request.period)
        return rows


def test_a_policy_that_was_far_at_the_handback_does_not_keep_the_arms_at_a_crawl():
    rig = taken_over(policy := Brisk())
    policy.speed, policy.lead = 1.0, 0.3
    rig.motion.hand_back(rig.now)
    assert top_speed(lead(rig, RAISED, seconds=0.6)) < 2 * CRAWL
    policy.lead = 0.0
    rig.run(0.8)
    assert top_speed(commands(rig)[-10:]) > 3 * CRAWL
    assert rig.violations() == []


def test_a_takeover_brakes_a_moving_robot_and_its_base_and_outlasts_the_idle_timeout(monkeypatch):
    monkeypatch.setitem(PROFILE.timeouts.__dict__, "recovery", 2.0)
    rig = rolling_out(BenchPolicy(PROFILE, 0))
    rig.run(0.5)
    lead(rig, commands(rig)[-1], seconds=PERIOD)
    rig.motion.take_over()
    rig.run(2.2)
    assert rig.still_for() > 1.0
    rig.motion.hand_back(rig.now)
    rig.run(0.8)
    assert (rig.motion.state, rig.still_for() < 0.1, rig.violations()) == (Safety.ARMED, True, [])


@pytest.mark.parametrize(
    ("end", "state"),
    [
        (lambda rig: rig.motion.stop(), Safety.DISARMED),
        (lambda rig: rig.monitor.end("cancelled", "", rig.now), Safety.DISARMED),
        (lambda rig: rig.stopped.add("task_monitor"), Safety.FAULT),
        (lambda rig: rig.stopped.add("driver"), Safety.FAULT),
    ],
    ids=["stop", "the episode's end", "a silent monitor", "a silent driver"],
)
def test_what_stops_the_policy_ends_a_takeover(end, state):
    rig = taken_over()
    lead(rig, RAISED, seconds=0.2)
    end(rig)
    rows = lead(rig, RAISED, shifted(j0=0.9), 1.8)
    assert (rig.motion.state, rows[-1, 0] < 0.7) == (state, True)
    assert not [said for said in rig.said if isinstance(said, MotionState)][-1].led


def test_a_correction_is_cleaned_and_reaches_the_policy_until_it_is_released():
    rig, prompts = rolling_out(), []

    def listen(message):
        prompts.extend([message.subtask] if isinstance(message, ActionChunk) else [])
        return [(0, message)]

    rig.tamper = listen
    for text in (WATCH, "  lift\tthe  cup\n", ""):
        rig.monitor.set_subtask(text, rig.now)
        rig.run(0.6)
        assert prompts[-1] == (" ".join(text.split()) or CRUISE)
    assert [(mark.subtask, mark.by) for mark in rig.marks] == [("lift the cup", "correction"), (CRUISE, "planner")]
    for text in ("x" * 201, "a\x1b[2Jb"):
        with pytest.raises(RefusedError, match="1 to 200 printable"):
            rig.monitor.set_subtask(text, rig.now)


def vocabularies(policy, *, arena):
    suite = find_suite() if arena else RealScene()
    return lambda task: suite.vocabulary(task, find_policy(policy, find_profile("cobot_magic_sim"), suite))


@pytest.mark.parametrize(("policy", "arena"), [("skills", True), ("builtin", True), ("builtin", False)])
def test_a_correction_ignores_case_and_one_that_the_policy_cannot_read_is_refused(policy, arena):
    monitor = Monitor()
    monitor.vocabulary_of = vocabularies(policy, arena=arena)
    monitor.start(Goal("e", "arena/04", 0, "do it", 60), None, 0)
    assert {"open the top drawer", WATCH, DONE} < set(monitor.run.vocabulary.subtasks)
    for text, hint in {"opn the top drawr": "mean “open the top drawer”", "Don": "mean “done”", "?": "such"}.items():
        with pytest.raises(RefusedError, match=hint):
            monitor.set_subtask(text, 0)
    assert not monitor.run.events
    typed = ("Open the TOP drawer.", "WATCH", "Done")
    assert [monitor.set_subtask(text, 0) for text in typed] == ["open the top drawer", WATCH, DONE]
    monitor.step(3 * SECOND)
    assert monitor.result.reason == "the operator said done"


def test_a_server_takes_any_correction_and_the_planners_subtasks_are_offered():
    monitor = Monitor()
    monitor.vocabulary_of = vocabularies("ws://127.0.0.1:8000", arena=False)
    monitor.start(Goal("e", "Tidy up.", 0, "Tidy up.", 60), None, 0)
    monitor.receive(Subtask("e", 0, 1, "Lift the cup"), 0)
    assert monitor.run.vocabulary.subtasks == ("Lift the cup", WATCH, DONE)
    assert [monitor.set_subtask(text, 0) for text in ("lift the cup", "Wipe it")] == ["Lift the cup", "Wipe it"]


def test_for_a_server_the_task_files_and_the_planners_subtasks_are_offered_and_any_other_is_doubted():
    plan = robot.prepare(planner="builtin", policy="ws://127.0.0.1:8000", memory="keyframes", profile="", emulate=True)
    offered = robot.offering(plan, find_task("shell-game").all_subtasks()).options.subtasks.splitlines()
    assert {*find_task("shell-game").subtasks_of(3), "open the top drawer"} < set(offered)
    known = vocabularies(plan.options.policy, arena=False)("Tidy up.").or_else(offered)
    heard = graph_status().model_copy(update={"subtasks": known.subtasks, "checks_subtasks": known.checks})
    assert "did you mean “open the top drawer”?" in heard.doubt("opn the top drawr")
    assert [heard.doubt(text) for text in (" Open the TOP drawer.", "Done", "")] == ["", "", ""]
    assert vocabularies("skills", arena=True)("arena/04").checks


class Referee:
    def update(self, state):
        return Progress(("a", "b"), int(state.values[0]), goal_holds=state.values[0] == 2)


def monitored(*, teleoperated=False):
    monitor, marks = Monitor(teleoperated=teleoperated), []
    monitor.mark = marks.append
    with pytest.raises(RefusedError, match="no episode"):
        monitor.set_subtask("a", 0)
    monitor.start(Goal("e", "task", 0, "do it", 60), Referee(), 0)
    return monitor, marks


@pytest.mark.parametrize("way", ["correction", "takeover"])
def test_the_planners_done_waits_for_the_operator_and_help_is_no_success_in_a_score(way):
    monitor, _ = monitored()

    def step_in(active):
        if way == "correction":
            monitor.set_subtask("b" * active, 0)
        else:
            monitor.receive(MotionState("e", 0, "", led=active), 0)

    monitor.receive(SimState("e", 0, "task", np.array([1])), 0)
    step_in(True)
    monitor.receive(Subtask("e", 0, 1, DONE), 0)
    monitor.receive(SimState("e", 0, "task", np.array([2])), 0)
    assert monitor.busy
    step_in(False)
    monitor.receive(Subtask("e", 0, 2, DONE), 0)
    score = Score.of([monitor.result])
    assert (monitor.result.success, monitor.result.assisted, score.tsr, score.csr) == (True, True, 0, 50)


def test_in_teleoperation_subtasks_are_marks_and_the_episode_outlasts_done():
    monitor, marks = monitored(teleoperated=True)
    monitor.receive(SimState("e", 0, "task", np.array([2])), 0)
    monitor.set_subtask(DONE, SECOND)
    monitor.step(2 * SECOND)
    assert monitor.busy
    monitor.step(3 * SECOND)
    assert (monitor.result.outcome, monitor.result.assisted) == ("success", False)
    assert marks == [SubtaskMark(stamp=SECOND, subtask=DONE, by="operator")]
