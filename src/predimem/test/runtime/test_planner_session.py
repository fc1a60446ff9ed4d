"""All that drive a planner off the graph treat its answers alike."""

from types import SimpleNamespace

import numpy as np
import pytest

from predimem import Director, InputError
from predimem.core.messages import Frame
from predimem.core.protocols import Answer, Nomination
from predimem.core.settings import MemorySpec, Settings
from predimem.evaluation.swap import try_swap
from predimem.runtime.planner_session import LocalSession
from support.toy_robot import Script, picture


def arm_at(place):
    image = picture(40)
    row, column = divmod(place, 8)
    image[4 * row : 4 * row + 4, 4 * column : 4 * column + 4] = 220
    return {"eye": image}


def malformed_but_nominating(query):
    return Answer("\0", (Nomination(query.recent[-1].number),))


def test_a_malformed_answer_keeps_nothing_and_its_window_is_not_read_again():
    session = LocalSession(Script(malformed_but_nominating), Settings(), "Move.")
    session.observe(arm_at(0), 0.0)
    call = session.step()
    assert (call.subtask, call.nominations, session.step(), session.view.keyframes) == ("", (), None, ())
    record = call.trace_record(0, 0)
    assert (record.malformed, record.output, record.recent) == (True, "\0", (0,))


@pytest.mark.parametrize(("said", "sent"), [("Done", "done"), (" WATCH. ", "watch"), ("Watch it", "Watch it")])
def test_done_and_watch_are_known_however_the_planner_spells_them(said, sent):
    session = LocalSession(Script(lambda query: Answer(said)), Settings(), "Move.")
    session.observe(arm_at(0), 0.0)
    assert session.step().message().text == sent


def test_a_window_is_read_again_after_a_call_that_failed():
    def answer(query):
        if len(planner.queries) == 1:
            raise InputError("the server is away")
        return Answer("move")

    session = LocalSession(planner := Script(answer), Settings(), "Move.")
    session.observe(arm_at(0), 0.0)
    with pytest.raises(InputError):
        session.catch_up()
    session.catch_up()
    assert (session.subtask, len(planner.queries)) == ("move", 2)


def test_swap_counts_a_malformed_answer_as_a_miss():
    first, second = (
        SimpleNamespace(
            instructions=["Move."] * 12, subtask=name, frames=[Frame(name, 0, n, arm_at(n)) for n in range(12)]
        )
        for name in "ab"
    )
    (trial,) = try_swap(planner := Script(malformed_but_nominating), MemorySpec(), [(first, second)])
    assert (trial.swapped, trial.own_banks) == (False, ("", ""))
    assert not any(query.keyframes for query in planner.queries)


@pytest.mark.parametrize("length", [1, 3, 20])
@pytest.mark.parametrize("at", range(10, 15))
def test_a_stop_that_the_program_announces_is_never_shown_as_rest(at, length):
    director = Director(planner := Script(lambda query: "move"))
    director.start("Move.")
    steps = [(min(n, at) + max(0, n - at - length), at < n <= at + length) for n in range(50)]
    for number, (place, stopped) in enumerate(steps):
        assert director.step(arm_at(place), 0.2 * number, stopped=stopped) == "move"
    windows = [[frame.images["eye"].tobytes() for frame in query.recent] for query in planner.queries]
    assert all(len(set(window)) == len(window) for window in windows)
    assert {arm_at(place)["eye"].tobytes() for place in range(25)} <= {image for window in windows for image in window}


@pytest.mark.parametrize("stopped", ["false", 1, None, np.zeros(2, bool)])
def test_stopped_is_true_or_false(stopped):
    director = Director(Script(lambda query: "move"))
    director.start("Move.")
    with pytest.raises(InputError, match="`stopped` must be true or false"):
        director.step(arm_at(0), 0.0, stopped)
