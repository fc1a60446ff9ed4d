"""The components together, under the lockstep schedule."""

import threading

import numpy as np
import pytest

from predimem.core.errors import PrediMemError
from predimem.core.messages import STILL_WATCHING, ActionChunk, Command, Observation, Phase, Subtask
from predimem.core.settings import Settings
from predimem.core.units import to_ns
from predimem.evaluation.jobs import DoneGuard
from predimem.monitor.liveness import Liveness, Readiness
from predimem.monitor.monitor import Goal, Monitor
from predimem.planner.answer import parse_reply
from predimem.policy.loading import IdlePolicy
from predimem.runtime.callers import ChargedCaller, ThreadedCaller
from predimem.runtime.policy_loop import PolicyLoop
from support.toy_robot import PROFILE, Referee, Script, Swinger, heartbeat, play


def then_done(subtask):
    return Script(lambda query: subtask if query.recent[-1].number < 20 else "done")


def holds(result):
    return [event.text for event in result.events if event.kind == "hold"]


@pytest.mark.parametrize(
    ("planner", "outcome", "finished", "goal"),
    [
        (then_done("to 0.8"), "success", 1, True),
        (then_done("to 0.2"), "incomplete", 0, False),
        (then_done("to 1.9"), "violation", 1, False),
        (Script(lambda _: "to 0.8"), "timeout", 1, True),
        (Script(lambda q: ("to 0.8", "to 0.0", "done")[q.recent[-1].number // 15]), "incomplete", 1, False),
    ],
)
def test_success_needs_every_stage_no_violation_and_the_goal_true_at_done(planner, outcome, finished, goal):
    result = play(planner)
    assert (result.outcome, result.finished, result.goal_reached) == (outcome, finished, goal)
    assert result.success == (outcome == "success")


def test_a_long_watch_asks_the_operator_and_costs_no_success():
    late = Script(lambda query: ("watch", "to 0.8", "done")[min(2, max(0, query.recent[-1].number // 20 - 4))])
    result = play(late, time_limit=40)
    assert [event.text for event in result.events if event.kind in ("question", "answer")] == [STILL_WATCHING]
    assert (result.success, result.assisted) == (True, False)
    assert play(Script(lambda _: "watch"), time_limit=18).reason.endswith(f"unanswered: {STILL_WATCHING}")


def test_doing_nothing_scores_zero():
    assert play(then_done("to 0.8"), IdlePolicy()).stage_share == 0


def test_the_models_run_at_the_papers_rates():
    planner, policy = Script(lambda _: "to 0.8"), Swinger()
    play(planner, policy, time_limit=61)
    assert len(planner.queries) / 61 == pytest.approx(1.06, abs=0.02)
    assert len(policy.requests) / 60 == pytest.approx(3.4, abs=0.1)


def test_watch_keeps_the_arms_still_and_never_reaches_the_policy():
    sent, policy = [], Swinger()
    result = play(then_done("watch"), policy, tap=sent.append)
    assert "the subtask is watch" in holds(result)
    assert not policy.requests
    assert not any(isinstance(message, Command) for message in sent)


def test_unparsable_output_keeps_the_last_subtask_until_it_expires():
    sent, policy = [], Swinger()
    planner = Script(lambda query: "to 0.8" if query.recent[-1].number < 5 else parse_reply("to 1.9, surely!", 5))
    result = play(planner, policy, tap=sent.append)
    confirmed = max(message.stamp for message in sent if isinstance(message, Subtask))
    last = max(request.observation.stamp for request in policy.requests)
    assert {request.subtask for request in policy.requests} == {"to 0.8"}
    assert to_ns(3.5) < last - confirmed <= to_ns(PROFILE.timeouts.subtask)
    assert holds(result)[-1] == "the subtask has expired"
    assert planner.queries[-1].recent[-1].number > 50


def test_a_planner_slower_than_the_grid_sees_every_change_while_the_robot_holds():
    planner = Script(lambda query: "to 0.8" if query.recent[-1].images["eye"].max() < 79 else "done")
    result = play(planner, settings=Settings(planner_latency=2.0), time_limit=40)
    assert result.success
    assert "the subtask has expired" in holds(result)


def test_the_done_guard_withholds_done_until_it_is_true():
    hasty = Script(lambda query: "to 0.8" if "done" in query.excluded else "done")
    assert not play(hasty).success
    assert play(DoneGuard(hasty, Referee)).success


def policy_loop(caller, policy, subtask):
    loop = PolicyLoop(policy, PROFILE, caller)
    for message in (heartbeat(), Observation("e", 0, np.zeros(2), {}), subtask):
        loop.receive(message, 0)
    return loop


@pytest.mark.parametrize(
    "subtask",
    [Subtask("f", 0, 0, "to 1"), Subtask("e", 0, 0, "to\n1"), Subtask("e", 0, 0, ""), Subtask("e", 9, 0, "to 1")],
)
def test_a_foreign_or_malformed_subtask_is_counted_and_not_acted_on(subtask):
    policy = Swinger()
    loop = policy_loop(ChargedCaller(0.29), policy, subtask)
    loop.step(0)
    assert not policy.requests
    assert loop.counters.total() == 1


@pytest.mark.parametrize("phase", [Phase.RUNNING, Phase.ENDED])
def test_in_real_time_a_slow_call_blocks_nothing_and_counts_only_for_its_episode(phase):
    release, over = threading.Event(), threading.Event()

    class Slow(Swinger):
        def act(self, request):
            release.wait(60)
            return super().act(request)

    loop = policy_loop(ThreadedCaller(0.29, over.set), Slow(), Subtask("e", 0, 0, "to 1"))
    assert loop.step(0) == loop.step(to_ns(0.4)) == []
    loop.receive(heartbeat(phase=phase), 0)
    release.set()
    assert over.wait(60)
    assert [type(message) for message in loop.step(to_ns(0.9))] == ([ActionChunk] if phase == Phase.RUNNING else [])


def watched(*, lockstep=False):
    monitor = Monitor()
    monitor.start(Goal("e", "toy", 0, "go", 5.0), Referee(), 0)
    liveness = Liveness(["memory_bank", "motion"], ["memory_bank"], PROFILE.timeouts, lockstep=lockstep)

    def at(seconds, **instances):
        for node, instance in instances.items():
            liveness.beat(node, instance, to_ns(seconds))
        liveness.enforce(monitor, to_ns(seconds), to_ns(seconds))
        return monitor.step(to_ns(seconds))[0].phase

    at(0, memory_bank="a", motion="a")
    return monitor, at


def test_a_silent_node_pauses_the_episode_and_the_pause_is_not_charged():
    monitor, at = watched()
    assert at(2, motion="a") == Phase.PAUSED
    assert at(12, motion="a", memory_bank="b") == Phase.RUNNING
    assert at(15, motion="a", memory_bank="b") == Phase.ENDED
    assert monitor.result.outcome == "timeout"


@pytest.mark.parametrize(("link_heard", "named"), [(0.2, "robot_link"), (0.9, "memory_bank")])
def test_a_dead_link_is_named_and_not_the_nodes_behind_it(link_heard, named):
    nodes, timeout = ["robot_link", "memory_bank"], to_ns(PROFILE.timeouts.heartbeat)
    liveness, readiness = Liveness(nodes, nodes, PROFILE.timeouts, lockstep=False), Readiness(nodes, timeout)
    for node, heard in zip(nodes, (int(link_heard * timeout), 0), strict=True):
        liveness.beat(node, "a", heard)
        readiness.beat(node, "a", heard, ready=True, warning="")
    assert (liveness.silent(timeout), readiness.obstacle(timeout)) == ([], "")
    assert (liveness.silent(timeout + 1)[0], readiness.obstacle(timeout + 1)) == (named, f"{named} is silent")


def test_load_cannot_pause_a_lockstep_episode():
    _, at = watched(lockstep=True)
    assert at(3, motion="a") == Phase.RUNNING


@pytest.mark.parametrize(
    ("seconds", "beats", "name"), [(31, {"motion": "a"}, "memory_bank"), (1, {"motion": "b"}, "motion")]
)
def test_a_node_that_is_lost_or_cannot_resume_fails_the_episode_by_name(seconds, beats, name):
    monitor, at = watched()
    at(seconds, **beats)
    assert monitor.result.outcome == "fault"
    assert monitor.result.reason.startswith(name)


def test_a_second_episode_is_refused_while_one_runs():
    monitor, _ = watched()
    with pytest.raises(PrediMemError, match="is running"):
        monitor.start(Goal("f", "toy", 0, "go", 5.0), Referee(), 0)
