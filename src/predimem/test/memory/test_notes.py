"""The memory `notes`, under scripted planners: notes, failures, the bank's bound, restarts and named memories."""

import json
import shutil
from dataclasses import replace
from itertools import count, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from predimem import Director
from predimem.core.errors import InputError, RefusedError
from predimem.core.images import decode_compressed
from predimem.core.messages import Bank
from predimem.core.notes import EARLIER, MAX_NOTES, NoteUpdate
from predimem.core.protocols import Answer, Nomination, Progress
from predimem.core.settings import MemorySpec, Settings
from predimem.memory.bank import MemoryBank
from predimem.memory.journal import read_records, replay
from predimem.memory.named import NamedMemory
from predimem.memory.notebook import MAX_FAILURES, evicted
from predimem.memory.service import MemoryService
from predimem.runtime.lockstep import run_episode
from predimem.runtime.planner_session import PlannerSession
from support import SAMPLES
from support.toy_robot import PROFILE, RED, Referee, Script, Swinger, World, frame, heartbeat, picture

NOTES = Settings(memory="notes")


class Run:
    """One call for each second of frames, over a service that may be killed."""

    def __init__(self, journals=None, name="", settings=NOTES, episode="e"):
        self._make = lambda: MemoryService(settings, journals, name=str(name))
        self.word, self.newest = heartbeat(episode=episode), -1
        self.restart()

    def restart(self):
        self.memory = self._make()
        self.hear()

    def hear(self, **changes):
        self.word = replace(self.word, **changes)
        self.memory.receive(self.word, 0)

    def call(self, *notes, subtask="pour", status="under way", keep=False, frames=5):
        for _ in range(frames):
            self.newest += 1
            self.memory.receive(frame(self.newest, episode=self.word.episode), 0)
        planner = Script(lambda _: Answer(subtask, (Nomination(self.newest - 1),) * keep, status, notes))
        return PlannerSession(planner, self.memory, self.word.episode, "").step()

    @property
    def notes(self):
        return [note.text for note in self.memory.read(self.word.episode, ()).notes.notes]


def test_a_note_stands_for_an_hour_with_its_frame_while_the_bank_stays_bounded():
    run, banks = Run(settings=Settings(memory="notes", spec=MemorySpec(period=5, window=2))), []
    run.call("Butter :  middle drawer", "cheese: tray", keep=True, frames=2)
    for call in range(360):
        query = run.call(*["cheese:"] * (call == 9), keep=True, frames=2).query
        banks.append([keyframe.number for keyframe in query.keyframes])
    (note,) = run.call(frames=2).query.notes
    assert (note.text, note.frame, note.age) == ("butter: middle drawer", 0, 3605)
    assert {len(bank) for bank in banks[64:]} == set(range(48, 65))
    spoilt = sum(later[: len(bank)] != bank for bank, later in pairwise(banks))
    assert spoilt < len(banks) / 16  # the prefix cache holds in between


@given(st.integers(1, 12), st.integers(0, 40))
def test_training_knows_which_keyframes_have_left(capacity, kept):
    bank = MemoryBank(MemorySpec(capacity=capacity, merge=0), "notes")
    for number in range(kept):
        bank.add(replace(frame(number), images={}))
        bank.commit(number, [Nomination(number)])
    assert bank.keyframes == list(range(evicted(kept, capacity), kept))


def test_the_memory_counts_each_event_once_and_no_failed_attempt():
    run = Run()
    run.call("left: 100")
    for _ in range(40):
        run.call("left: -1", "pours: +1", keep=True)
        run.call("left: -1", "pours: +1", frames=3)  # the next window shows the same pour
        run.call("left: -1", "pours: +1", status="failed")
        run.call(status="done")
    run.call("never: -1")
    assert run.notes == ["left: 60", "pours: 40", "never: 0"]


def test_a_commit_that_is_sent_twice_counts_once():
    run = Run()
    call = run.call("pours: +1")
    run.call(), run.call()
    run.memory.commit("e", call.newest.number, (), call.update)
    assert run.notes == ["pours: 1"]


@pytest.mark.parametrize("notes", [["no colon"], [": value"], ["a: " + "x" * 80], ["a: \x1b"], [3], ["a: b"] * 5])
def test_an_answer_with_a_malformed_note_is_no_answer(notes):
    run = Run()
    assert run.call("kept: yes").error is None
    assert run.call(*notes).error
    assert run.notes == ["kept: yes"]


def test_a_full_notebook_keeps_its_old_notes_and_says_so():
    run = Run()
    for number in range(MAX_NOTES + 1):
        run.call(f"thing {number}: here")
    assert (run.notes[0], len(run.notes)) == ("thing 0: here", MAX_NOTES)
    assert "'thing 32: here' was not kept" in run.memory.warning
    with pytest.raises(RefusedError, match="limit"):
        run.memory.edit_note("more: no")
    run.memory.edit_note("thing 3:")
    assert not run.memory.warning


def test_a_new_instruction_empties_the_bank_and_keeps_the_notes():
    run = Run()
    late = run.call("butter: tray", keep=True)
    run.call(keep=True)
    run.hear(instruction="fetch")
    run.memory.receive(frame(10), 0)
    run.memory.commit("e", 10, [Nomination(10)], replace(late.update, notes=("cheese: pan",)))  # it was under way
    run.newest = 10
    query = run.call().query
    assert (query.instruction, query.keyframes) == ("fetch", [])
    assert [(note.text, note.age) for note in query.notes] == [("butter: tray", EARLIER), ("cheese: pan", EARLIER)]
    assert [keyframe.number for keyframe in run.call().query.keyframes] == [15]


def test_done_ends_only_the_last_instruction_of_a_stream():
    class Stream:
        def update(self, state):
            return Progress((), 0, goal_holds=True, instruction=str(min(state.stamp // 3e9, 2)), more=state.stamp < 6e9)

    planner = Script(lambda query: "watch" if query.instruction == "2.0" and query.recent[-1].number < 45 else "done")
    result = run_episode(World(), planner, Swinger(), Stream(), profile=PROFILE, task="toy", seed=0, settings=NOTES)
    assert result.success
    assert result.seconds > 9


def test_a_pause_does_not_age_a_note():
    planner = Script(lambda query: Answer("pour", notes=("pours: +1",) * (query.recent[-1].number == 5)))
    director = Director(planner, "notes")
    director.start("go")
    for number in range(400):
        director.step(
            {"eye": picture(67 * (number if number > 390 else min(number, 6)) % 256)}, 0.2 * number, 6 < number < 390
        )
    assert planner.queries[-1].notes[0].age < 3


def test_after_a_few_failures_of_one_subtask_it_holds_until_the_operator_answers(tmp_path):
    run = Run(tmp_path)

    def fail(times):
        for _ in range(times):
            assert run.call(subtask="put", status="done").subtask == "put"  # the pick before it
            run.call(subtask="pick", status="failed")
            run.call(subtask="pick", status="failed", frames=2)  # the same failure
            run.call(subtask="pick")

    run.call(subtask="pick")
    fail(MAX_FAILURES - 1)
    run.call(subtask="put"), run.call(subtask="pick", status="done")
    for answer in (
        lambda: run.memory.go_on(),  # noqa: PLW0108 - a restart replaces it
        lambda: run.hear(correction="watch"),
    ):
        fail(MAX_FAILURES)
        run.restart()
        assert run.call(subtask="done").subtask == "watch"
        assert "“put” has failed 5 times" in run.memory.warning == run.memory.step(0)[0].question
        answer()
        assert run.call(subtask="pick").subtask == "pick"
    with pytest.raises(RefusedError, match="not waiting"):
        run.memory.go_on()


def test_the_result_tells_of_notes_failures_and_the_question_and_the_robot_holds():
    def answer(query):
        call = len(planner.queries)
        return Answer("to 0.3", status="failed" if call % 2 == 0 else "under way", notes=("a: b",) * (call == 1))

    class Flickering(World):
        shades = count(0, 67)

        def render(self, camera):
            return picture(next(self.shades) % 256)

    planner, policy = Script(answer), Swinger()
    run = {"profile": PROFILE, "task": "toy", "seed": 0, "settings": NOTES, "time_limit": 14}
    result = run_episode(Flickering(), planner, policy, Referee(), **run)
    told = [event for event in result.events if event.kind in ("note", "failed", "question")]
    assert [event.text for event in told[:5]] == ["a: b", *["to 0.3"] * 4]
    asked = next(event.seconds for event in told if event.kind == "question")
    assert policy.requests[-1].observation.stamp < (asked + 2.5) * 1e9 < result.seconds * 1e9
    assert not result.assisted


def test_the_other_memories_ignore_notes():
    run = Run(settings=Settings())
    call = run.call("no colon", status="failed")
    assert (call.error, call.query.notes, call.message().status) == (None, None, "")
    with pytest.raises(RefusedError, match="--memory notes"):
        run.memory.edit_note("a: b")
    with pytest.raises(InputError, match="--memory notes"):
        Director(Script(str), "keyframes", "kitchen")


def script(run):
    run.call("butter: tray", "pours: +1", keep=True)
    yield
    run.memory.edit_note("cheese: pan")
    for _ in range(6):
        run.call(), run.call("pours: +1")
        yield
    run.hear(instruction="next")
    yield
    run.call("butter:", status="failed")
    yield


@pytest.mark.parametrize("named", [False, True])
def test_a_restart_at_any_time_changes_nothing(tmp_path, named):
    whole, killed = Run(), Run(tmp_path, tmp_path / "m.json" if named else "")
    for _ in zip(script(whole), script(killed), strict=True):
        killed.restart()
        assert killed.memory.read("e", ()).notes == whole.memory.read("e", ()).notes
    assert killed.notes == ["cheese: pan", "pours: 7"]
    assert killed.memory.step(0)[0].note_edits == 1


def test_a_journal_with_notes_opens():
    bank = MemoryBank(MemorySpec(), "notes")
    for record in read_records(SAMPLES / "notes-v2.journal"):
        replay(bank, record)
    assert [note.text for note in bank.notes_beside(()).notes] == ["old: one", "cheese: pan", "pours: 7"]


def test_a_named_memory_outlasts_episodes_and_programs_with_its_pictures(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    first = Director(Script(lambda _: Answer("watch", notes=("lamp: red",))), name="Kitchen")
    first.note("mug: blue")
    first.start("look")
    first.step({"eye": picture(RED)}, 0)
    second = Director(planner := Script(lambda _: "done"), name="kitchen")
    assert abs(decode_compressed(second.notes["lamp"].jpeg).astype(int) - RED).max() < 4
    second.start("tell")
    second.step({"eye": picture(0)}, 0)
    assert [(note.text, note.age) for note in planner.queries[0].notes] == [
        ("mug: blue", EARLIER),
        ("lamp: red", EARLIER),
    ]
    assert [note.by for note in second.notes.values()] == ["operator", "planner"]

    unnamed = Director(Script(lambda query: Answer("watch", notes=(f"{query.instruction}: seen",))), "notes")
    for instruction in ("one", "two"):
        unnamed.start(instruction)
        unnamed.step({"eye": picture(0)}, 0)
    assert list(unnamed.notes) == ["two"]


def test_an_edit_of_the_file_reaches_a_running_episode_or_one_that_restarts(tmp_path):
    run, file = Run(tmp_path, tmp_path / "m.json"), NamedMemory(tmp_path / "m.json")
    run.call("pours: 3", "butter: tray")
    file.edit("pours: 10", "butter:")
    run.call(), run.call("pours: +1")
    assert run.notes == [note.text for note in file.read().values()] == ["pours: 11"]
    file.edit("pours: 20")
    run.restart()
    assert run.memory.step(0) == [Bank("e", frame(4).stamp, (4,), notes=("pours: 20",), note_edits=3)]


def test_a_call_that_comes_after_the_episode_does_not_undo_an_edit(tmp_path):
    run, file = Run(name=tmp_path / "m.json"), NamedMemory(tmp_path / "m.json")
    run.call("butter: tray")
    run.memory.receive(frame(5), 0)
    run.hear(phase=3)
    run.memory.edit_note("butter: pan")
    run.memory.commit("e", 5, (), NoteUpdate("go", "done", notes=("butter: floor",)))
    assert [note.text for note in file.read().values()] == ["butter: pan"]


def test_a_damaged_file_is_neither_believed_nor_overwritten(tmp_path):
    run = Run(name=(path := tmp_path / "m.json"))
    run.call("a: 1")
    whole = path.read_text()
    path.write_text(whole[:40])
    run.call("b: 2")
    assert (run.notes, path.read_text()) == (["a: 1", "b: 2"], whole[:40])
    assert "m.json" in run.memory.warning
    with pytest.raises(InputError, match=r"m\.json, line"):
        Run(name=path)
    path.write_text(whole)
    run.call()
    assert (list(NamedMemory(path).read()), run.memory.warning) == (["a", "b"], "")


def test_a_memory_of_version_1_opens_and_so_does_a_typed_one(tmp_path):
    path = shutil.copy(SAMPLES / "memory-v1.json", tmp_path)
    assert decode_compressed(NamedMemory(path).read()["lamp"].jpeg).shape == (32, 32, 3)
    (typed := tmp_path / "typed.json").write_text('{"notes": [{"key": " Pours", "value": 2}]}', encoding="utf-16")
    assert [note.text for note in NamedMemory(typed).read().values()] == ["pours: 2"]
    typed.write_text(json.dumps({"version": 2}))
    with pytest.raises(InputError, match="upgrade"):
        NamedMemory(typed).read()
    with pytest.raises(InputError, match="name"):
        NamedMemory("../elsewhere")
