"""A planner's doubt becomes a question, under every memory, and the robot holds until the operator answers it."""

from dataclasses import replace

import pytest

from predimem import Director, Doubt
from predimem.core.errors import RefusedError
from predimem.core.protocols import Answer, Nomination
from predimem.core.settings import Settings
from predimem.memory.service import MemoryService
from predimem.runtime.planner_session import PlannerSession
from support.toy_robot import Script, Swinger, frame, heartbeat, picture, play

STRANGE, BLACK = Doubt("scene", "a strange scene"), Doubt("camera", "a black picture")


class Run:
    def __init__(self, journals=None, memory="keyframes"):
        self._make = lambda: MemoryService(Settings(memory=memory), journals)
        self.newest = -1
        self.restart()

    def restart(self):
        self.memory = self._make()
        self.correct("")

    def correct(self, text):
        self.memory.receive(replace(heartbeat(), correction=text), 0)

    def call(self, doubt=None, notes=()):
        for self.newest in range(self.newest + 1, self.newest + 6):  # noqa: B020
            self.memory.receive(frame(self.newest), 0)
        planner = Script(lambda _: Answer("pour", notes=notes, doubt=doubt))
        return PlannerSession(planner, self.memory, "e", "go").step()


@pytest.mark.parametrize("memory", ["keyframes", "notes", "votes", "recent"])
@pytest.mark.parametrize("calls", [1, 7])  # with and without a snapshot in the journal
def test_a_question_and_its_answer_outlast_their_cause_and_a_restart(tmp_path, memory, calls):
    run = Run(tmp_path, memory)
    assert [run.call().subtask, run.call(STRANGE).subtask] == ["pour", "watch"]
    assert {run.call().subtask for _ in range(calls)} == {"watch"}
    run.restart()
    assert run.call().subtask == "watch"
    assert run.memory.warning == run.memory.status().question == run.memory.step(0)[0].question == STRANGE.text
    run.memory.go_on()
    assert {run.call(STRANGE).subtask for _ in range(calls)} == {"pour"}
    run.restart()
    assert (run.call(STRANGE).subtask, run.memory.question) == ("pour", "")


def test_no_answer_lets_the_robot_move_on_a_blind_camera():
    run = Run()
    for _ in range(2):
        assert (run.call(BLACK).subtask, run.memory.question) == ("watch", BLACK.text)
        run.memory.go_on()
    assert run.call().subtask == "pour"
    with pytest.raises(RefusedError, match="not waiting"):
        run.memory.go_on()


def test_a_correction_answers_a_doubt_but_gaining_time_to_type_does_not():
    run = Run()
    run.call(STRANGE)
    run.correct("watch")
    assert run.memory.question
    run.correct("lift")
    assert (run.call(BLACK).subtask, run.memory.question) == ("watch", "")  # the operator is in charge
    run.correct("")
    assert run.call(STRANGE).subtask == "pour"


def test_a_planner_that_is_lost_writes_no_notes():
    run = Run(memory="notes")
    run.call(notes=("butter: tray",))
    run.call(STRANGE, notes=("butter:",))
    assert [note.text for note in run.memory.notes] == ["butter: tray"]


@pytest.mark.parametrize(("memory", "subtask"), [("keyframes", "watch"), ("recent", "pour")])
def test_a_baseline_that_has_lost_its_cue_is_left_to_guess(memory, subtask):
    assert Run(memory=memory).call(Doubt("cue", "no cue")).subtask == subtask


@pytest.mark.parametrize("doubt", [Doubt("mood", "sad"), Doubt("scene", ""), Doubt("scene", "\x1b[2J")])
def test_a_malformed_doubt_is_no_answer(doubt):
    assert Run().call(doubt).error


def test_the_policy_is_never_asked_and_the_result_says_why():
    policy = Swinger()
    result = play(Script(lambda _: Answer("to 0.8", doubt=STRANGE)), policy, time_limit=4)
    assert not policy.requests
    assert [event.text for event in result.events if event.kind == "question"] == [STRANGE.text]
    assert (result.outcome, STRANGE.text in result.reason, result.assisted) == ("timeout", True, False)


def test_the_wait_for_an_answer_is_not_taken_for_the_end_of_a_movement():
    def answer(query):
        before, last = [None, *query.recent][-2:]
        rests = before and (before.images["eye"] == last.images["eye"]).all()
        return Answer("pour", (Nomination(last.number),) * bool(rests), doubt=STRANGE if last.number == 10 else None)

    director, said = Director(Script(answer)), []
    director.start("go")
    for number in range(120):
        moved = min(number, 10) + max(0, number - 105)
        said.append(director.step({"eye": picture(67 * moved % 256)}, 0.2 * number))
        if number == 100:
            assert director.question == STRANGE.text
            director.go_on()
    assert (said[9], set(said[10:101]), said[-1], director.keyframes) == ("pour", {"watch"}, "pour", ())
