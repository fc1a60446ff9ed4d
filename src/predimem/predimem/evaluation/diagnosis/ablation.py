"""Which keyframe or note did a decision rest on? Ask again without each in turn."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from predimem.core.config import Config
from predimem.core.errors import InputError
from predimem.core.messages import DONE, Frame
from predimem.core.notes import EARLIER, Note, NotesView, split_change
from predimem.core.protocols import Planner
from predimem.evaluation.diagnosis.evidence import Evidence
from predimem.evaluation.results import Method
from predimem.memory.service import MemoryView
from predimem.planner.chat.briefing import choices
from predimem.runtime.planner_session import Unheeded, ask, build_query
from predimem.runtime.registry import find_planner, names, suite_of
from predimem.runtime.trace import Call

NO_ANSWER = "(no usable answer)"
RUNS = (2, 3, 4, 6)  # how many neighbours to leave out together, until that changes the answer
MAX_RUN_BANK = 64  # keyframes; in a larger bank they are only left out singly
MAX_LEFT_OUT = 512  # keyframes in all the banks of the calls that are chosen for an episode; a full bank fits


class Change(Config):
    without: tuple[int, ...]  # keyframes
    answer: str


class NoteChange(Config):
    without: str  # a note
    answer: str


class Ablation(Config):
    """The planner's answers to one call's window, with other banks."""

    call: int  # counted from 1
    answered: str  # in the episode
    again: str  # with the same bank; if this differs, the rest says little of the episode
    changes: tuple[Change, ...]  # each keyframe that it rests on; or, if there is none, each shortest run of them
    without_bank: str
    with_missing: str = ""  # with the oracle's keyframes that the bank lacked
    notes: tuple[NoteChange, ...] = ()  # each note that it rests on


def ablate(  # noqa: PLR0913
    planner: Planner,
    instruction: str,
    number: int,
    call: Call,
    *,
    frames: Mapping[int, Frame],
    missing: Sequence[int] = (),
    excluded: Collection[str] = (),
    before: str = "",
    subtasks: Sequence[str] = (),
) -> Ablation:
    """`before` is the subtask of the call before."""
    ages = dict(zip(call.keyframes, call.ages, strict=False))
    notes = [Note(*split_change(text), frame, EARLIER if age is None else age) for text, frame, age in call.notes or ()]

    def answer(keyframes: Iterable[int], without: Note | None = None) -> str:
        bank = tuple(sorted(keyframes))
        # A frame that the bank lacked is as old as the next that it held.
        aged = tuple(max((age for held, age in ages.items() if held >= frame), default=0) for frame in bank)
        noted = NotesView(instruction, tuple(note for note in notes if note is not without), aged, before)
        view = MemoryView(bank, call.recent, notes=None if call.notes is None else noted)
        query = build_query(instruction, view, frames)
        return (
            ask(Unheeded(planner), replace(query, excluded=frozenset(excluded), subtasks=subtasks)).subtask or NO_ANSWER
        )

    def changes_without(count: int) -> list[Change]:
        # The newest first: each prompt then shares the longest start with the last, which a model has cached.
        runs = [bank[start : start + count] for start in range(len(bank) - count, -1, -1)]
        tried = [Change(without=run, answer=answer(set(bank) - set(run))) for run in runs]
        return [change for change in reversed(tried) if change.answer != again]

    bank = call.keyframes
    planner.reset()
    without_bank, again = answer(()), answer(bank)
    changes = changes_without(1)
    # Neighbours often show the same thing, and then none is needed by itself.
    if not changes and without_bank != again and len(bank) <= MAX_RUN_BANK:
        changes = next(filter(None, map(changes_without, RUNS)), [])
    return Ablation(
        call=number,
        answered=call.subtask or NO_ANSWER,
        again=again,
        changes=tuple(changes),
        without_bank=without_bank,
        with_missing=answer({*bank, *missing}) if missing else "",
        notes=tuple(
            NoteChange(without=note.text, answer=said) for note in notes if (said := answer(bank, note)) != again
        ),
    )


def load_planner_of(method: Method, spec: str | None) -> Planner:
    """A result's own words are never taken for a path or an address."""
    was = method.planner
    if was.reads_state or not was.cameras:
        raise InputError(f"the planner {was.name} reads no keyframes, so there is none to leave out; drop --ablate")
    if spec is None and was.name not in ("builtin", *names("planners")):
        raise InputError(f"the run names its planner only as {was.name!r}; give its folder or URL with --planner")
    source = find_planner(spec or was.name)
    found = source.info
    if (found.sha256, found.cameras) != (was.sha256, was.cameras):
        raise InputError(f"the run's planner was {was}, and this one is {found}; give the run's with --planner")
    return source.load()


def _subtasks_of(task: str) -> tuple[str, ...]:
    """As an untrained planner was offered them. A real robot's result does not say."""
    try:
        return choices(suite_of(task).vocabulary(task, None).known)
    except InputError:
        return ()


class Rerun:
    """Of the calls asked for; or of the one that a failure began with; or else of each that changed the subtask."""

    def __init__(self, found: Evidence, asked: Sequence[int]) -> None:
        calls = found.trace.calls
        if beyond := [number for number in asked if number > len(calls)]:
            raise InputError(f"{found.name} has {len(calls)} planner calls, and no call {beyond[0]}")
        self._found = found
        self._numbers = list(dict.fromkeys(asked)) or [f.call for f in found.findings[:1] if f.call] or self._changes()
        self._missing = {
            number: found.reference.lacked_by(calls[number - 1]) for number in self._numbers if found.reference
        }
        self._wanted = {frame for number in self._numbers for frame in self._shown(number)}
        self._frames: dict[int, Frame] = {}

    def keeping(self, frames: Iterable[Frame]) -> Iterable[Frame]:
        """Passes the episode's frames on, and keeps those that it needs."""
        for frame in frames:
            if frame.number in self._wanted:
                self._frames[frame.number] = frame
            yield frame

    def run(self, planner: Planner, method: Method) -> list[Ablation]:
        found, done = self._found, []
        for number in self._numbers:
            call = found.trace.calls[number - 1]
            if not self._frames.keys() >= {*call.keyframes, *call.recent}:
                found.notes.append(f"Call {number} was not rerun: some of its frames were not kept.")
                continue
            due = found.reference.at(call.seconds).subtask if found.reference else ""
            given = [e.text for e in found.result.events if e.kind == "instruction" and e.seconds <= call.seconds]
            done.append(
                ablate(
                    planner,
                    given[-1] if given else found.result.instruction,
                    number,
                    call,
                    frames=self._frames,
                    missing=[frame for frame in self._missing.get(number, ()) if frame in self._frames],
                    excluded=() if method.early_done or DONE in (call.subtask, due) else (DONE,),
                    before=found.trace.calls[number - 2].subtask if number > 1 else "",
                    subtasks=_subtasks_of(found.result.task),
                )
            )
        return done

    def _shown(self, number: int) -> tuple[int, ...]:
        call = self._found.trace.calls[number - 1]
        return (*call.keyframes, *call.recent, *self._missing.get(number, ()))

    def _changes(self) -> list[int]:
        numbers, last, keyframes = [], "", 0
        for number, call in enumerate(self._found.trace.calls, 1):
            if call.subtask not in ("", last) and (call.keyframes or call.notes):
                keyframes += len(call.keyframes) + len(call.notes or ())
                if keyframes > MAX_LEFT_OUT:
                    self._found.notes.append(f"Calls from {number} on were not rerun; ask for one with --call.")
                    break
                numbers.append(number)
            last = call.subtask or last
        return numbers
