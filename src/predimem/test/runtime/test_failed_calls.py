"""A model's own mistake is a score with its cause, and a fault of the set-up is no score."""

import random

import numpy as np
import pytest

from predimem.core.errors import InputError, ModelError, PrediMemError
from predimem.core.identity import ModelInfo
from predimem.core.messages import PlannerProblem, PolicyProblem, Subtask
from predimem.core.settings import Settings
from predimem.core.units import to_ns
from predimem.evaluation.diagnosis.causes import diagnose
from predimem.evaluation.results import Method, Score
from predimem.monitor.monitor import Goal, Monitor
from predimem.planner.answer import parse_reply
from predimem.runtime.trace import Trace
from support.toy_robot import Referee, Script, Swinger, play

SWING = Script(lambda _: "to 0.8")
METHOD = Method(planner=ModelInfo(name="toy"), policy=ModelInfo(name="toy"), settings=Settings(), profile="toy")


def fail(error):
    raise error


class Breaking(Swinger):
    """Its replies, by the call's number from 0, are `broken`'s where that gives one."""

    def __init__(self, broken):
        super().__init__()
        self._broken = broken

    def act(self, request):
        good, bad = super().act(request), self._broken(len(self.requests) - 1)
        return good if bad is None else bad


@pytest.mark.parametrize("frame", [0, 20])
def test_a_planner_out_of_memory_is_an_error_at_once(frame):
    error = PrediMemError("the planner ran\x1b out of memory")
    result = play(Script(lambda query: "to 0.8" if query.recent[-1].number < frame else fail(error)))
    assert (result.outcome, Score.of([result]).trials, Score.of([result]).errors) == ("fault", 0, 1)
    assert result.reason == "the planner ran  out of memory"
    assert result.seconds < 0.2 * frame + 2


@pytest.mark.parametrize("call", [0, 5])
@pytest.mark.parametrize(
    ("rows", "cause"),
    [(np.full((40, 2), 45.0), "sent 45 for"), (np.full((40, 2), np.nan), "NaN"), (np.zeros((40, 7)), "shape (40, 7)")],
)
def test_actions_that_do_not_fit_the_robot_are_an_error(rows, cause, call):
    result = play(SWING, Breaking(lambda number: rows if number >= call else None))
    assert result.outcome == "fault"
    assert cause in result.reason


def test_a_policy_whose_every_chunk_is_too_late_to_follow_is_an_error():
    result = play(SWING, settings=Settings(policy_latency=1.5))
    assert result.outcome == "fault"
    assert "timeouts.chunk allows 1 s" in result.reason


def test_a_passing_overshoot_is_the_policys_own_and_costs_no_episode():
    planner = Script(lambda query: "to 0.8" if query.recent[-1].number < 30 else "done")
    result = play(planner, Breaking(lambda number: np.full((40, 2), 45.0) if number % 5 in (1, 2) else None))
    assert (result.outcome, result.reason) == ("success", "")
    assert sum(event.kind == "policy_problem" and "sent 45" in event.text for event in result.events) >= 3


def test_a_subtask_that_the_policy_cannot_read_stops_the_arms_and_is_scored_with_its_cause():
    result = play(SWING, Breaking(lambda number: fail(ModelError("no such word")) if number else None))
    assert (result.outcome, Score.of([result]).trials) == ("timeout", 1)
    assert result.reason == "the time limit of 12 s ran out; the first failed call, at 1.7 s: no such word"
    assert [(e.kind, e.text) for e in result.events[-2:]] == [
        ("policy_problem", "no such word"),
        ("hold", "the policy has no move for the subtask"),
    ]
    (finding,) = diagnose(result, Trace(), METHOD)
    assert (finding.cause, finding.explanation) == ("policy_failed", "From 1.7 s on the policy failed: no such word.")


def test_prose_from_the_planner_is_scored_with_its_cause():
    result = play(Script(lambda _: parse_reply("Gladly!", 5)))
    assert result.outcome == "timeout"
    assert result.reason.endswith("not a JSON object: 'Gladly!'")


def test_bad_options_stop_the_run():
    with pytest.raises(InputError, match="choose one"):
        play(Script(lambda _: fail(InputError("choose one"))))


def in_real_time(messages):
    """The result of an episode of 10 s that may have 5 s of outages. `messages` are by the tenth of a second."""
    monitor = Monitor(patience=5)
    monitor.start(Goal("e", "toy", 0, "go", 10.0), Referee(), 0)
    for tenth in range(200):
        now = tenth * to_ns(0.1)
        if message := messages.get(tenth):
            message(monitor, now) if callable(message) else monitor.receive(message, now)
        monitor.step(now)
    return monitor.result


def away(began, kind=PolicyProblem):
    return kind("e", began * to_ns(0.1), "the server is away", setup=True)


@pytest.mark.parametrize("seed", range(20))
def test_in_real_time_outages_are_not_charged_and_too_many_are_an_error(seed):
    rng, messages, lost = random.Random(seed), {}, 0
    for began in (0, 30, 60):
        kind, failed, over = rng.choice([PlannerProblem, PolicyProblem]), rng.randrange(5), rng.randrange(8, 27, 3)
        messages |= {began + failed: away(began, kind), began + over: kind("e", 0, "")}
        lost += over
    result = in_real_time(messages)
    if lost > 50:
        assert (result.outcome, result.reason) == ("fault", "the server is away")
    else:
        assert (result.outcome, result.seconds) == ("timeout", pytest.approx(10 + lost / 10))
        assert result.reason.endswith("the server is away")


def test_done_while_the_policys_server_is_away_is_no_score():
    assert in_real_time({10: away(10), 20: Subtask("e", 0, 0, "done")}).outcome == "fault"


def test_a_restarted_node_leaves_no_outage_behind_and_its_pause_counts_once():
    pause, resume = (lambda monitor, now: monitor.pause("silent", now)), (lambda monitor, now: monitor.resume(now))
    result = in_real_time({10: away(10), 20: pause, 40: resume})
    assert (result.outcome, result.seconds) == ("timeout", 13)
