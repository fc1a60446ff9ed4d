"""The planner's loop in real time, on a clock that the test moves."""

from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from predimem.core.errors import AnswerError
from predimem.core.messages import Subtask
from predimem.core.protocols import Answer, Nomination
from predimem.core.settings import MemorySpec, Settings
from predimem.core.units import to_ns
from predimem.memory.service import MemoryService
from predimem.runtime.callers import Caller
from predimem.runtime.planner_loop import PlannerLoop
from support.toy_robot import Script, frame, heartbeat, play

MS = to_ns(0.001)


class Eager(Script):
    """Notes, for each call, the frames that it had been given ahead."""

    spec = MemorySpec()

    def __init__(self, answer=lambda query: Answer("watch", (Nomination(query.recent[0].number),))):
        super().__init__(answer)
        self.ahead, self._given = [], None

    def prepare(self, query):
        self._given = query

    def plan(self, query):
        self.ahead.append(self._given)
        self._given = None
        return super().plan(query)


class Instant(Caller):
    latency = 0

    def _launch(self, work, call):
        try:
            call.set_result(work())
        except AnswerError as error:
            call.set_exception(error)

    def _is_over(self, call, now):
        return True


def numbers(frames):
    return [each.number for each in frames]


def live(planner, pace, arrivals, until=6000):
    """Steps the loop only when it asks to, or when its work has ended. Times are in milliseconds."""
    memory, caller, sent = MemoryService(Settings()), Instant(pace), []
    loop = PlannerLoop(planner, memory, caller)
    for component in (memory, loop):
        component.receive(heartbeat(), 0)
    for now in range(until):
        if now in arrivals:
            memory.receive(frame(arrivals[now]), now * MS)
        if not now or loop.wake <= now * MS or caller._call:
            sent += [(now, said.frame) for said in loop.step(now * MS) if isinstance(said, Subtask)]
    return loop, sent


@settings(max_examples=20)
@given(st.sampled_from([0.3, 0.5, 0.94]), st.integers(0, 90), st.lists(st.integers(0, 20), min_size=30, max_size=30))
def test_all_but_the_last_frame_is_given_ahead_and_the_call_follows_that_one_at_once(pace, delay, jitter):
    planner, lands = Eager(), [200 * number + delay + late for number, late in enumerate(jitter)]
    loop, sent = live(planner, pace, {at: number for number, at in enumerate(lands)})
    assert loop.counters["calls"] == len(sent) >= 6
    assert all(later - earlier >= 1000 * pace for (earlier, _), (later, _) in pairwise(sent))
    for ahead, query, (at, newest) in list(zip(planner.ahead, planner.queries, sent, strict=False))[2:]:
        assert numbers(ahead.keyframes) == numbers(query.keyframes)
        assert numbers(ahead.recent) == numbers(query.recent)[:-1]
        assert at - lands[newest] <= 12


@given(st.sampled_from([0.05, 0.94, 1.5]), st.sets(st.integers(0, 9), min_size=1))
@settings(max_examples=20)
def test_every_frame_is_seen_even_if_the_rest_of_its_window_never_comes(pace, made):
    planner = Eager()
    _, sent = live(planner, pace, {200 * number: number for number in made})
    assert {number for query in planner.queries for number in numbers(query.recent)} == made
    assert all(later - earlier >= 1000 * pace for (earlier, _), (later, _) in pairwise(sent))


def test_a_look_does_not_hide_that_the_last_call_failed():
    def refuse(_):
        raise AnswerError("prose")

    loop, sent = live(Eager(refuse), 0.94, {200 * number: number for number in range(9)}, 1700)
    assert (sent, loop.warning, loop.counters["failed_calls"], loop.counters["calls"]) == ([], "prose", 2, 0)
    assert loop.counters["looks_ahead"]


def test_lockstep_never_looks_ahead():
    eager, plain = Eager(lambda _: "watch"), Script(lambda _: "watch")
    eager.prepare = pytest.fail
    assert play(eager, time_limit=5).decisions == play(plain, time_limit=5).decisions


@pytest.mark.parametrize("planner", [Eager(), Script(lambda query: Answer("watch"))], ids=["looking ahead", "plain"])
def test_a_backlog_is_worked_off_without_waiting_between_calls(planner):
    _, sent = live(planner, 0.94, {5000 + number: number for number in range(25)}, until=7000)
    assert [newest for _, newest in sent][-1] == 24


@settings(max_examples=10)
@given(st.integers(1, 1000), st.integers(0, 90))
def test_no_answer_goes_out_sooner_than_the_planner_was_taught_and_none_is_lost(least, delay):
    arrivals, patient = {200 * number + delay: number for number in range(16)}, Eager()
    patient.least_latency = least / 1000
    _, prompt = live(Eager(), 0.94, arrivals, until=4500)
    _, held = live(patient, 0.94, arrivals, until=4500)
    assert len(prompt) == 4
    assert held == [(max(at, frame(newest).stamp // MS + least), newest) for at, newest in prompt]
