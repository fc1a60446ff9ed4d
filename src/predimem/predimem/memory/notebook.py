"""The memory `notes`: the planner's notes, its failed attempts, and a bank of only the newest keyframes."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from predimem.core.errors import RefusedError
from predimem.core.messages import DONE, WATCH, Frame
from predimem.core.notes import COUNTS, EARLIER, FAILED, MAX_NOTES, SUCCEEDED, Note, NoteUpdate, changed, split_change
from predimem.core.protocols import Nomination
from predimem.core.settings import MemorySpec
from predimem.memory.events import is_new_event

MAX_FAILURES = 5  # of one subtask, with no success between them
GIVEN_UP = f"has failed {MAX_FAILURES} times"
SAME_EVENT = 1.0  # seconds within which a second count of one key, or a second failure, is the first again

Author = Literal["planner", "operator"]


def evicted(count: int, capacity: int) -> int:
    """How many of so many keyframes have left. A quarter goes at once, since each loss spoils the planner's cache."""
    step = capacity // 4 + 1
    return max(0, -((capacity - count) // step) * step)


class NewestSelector:
    """Keeps the first frame of each event. The oldest leave, and what they showed lives on only in notes."""

    forgotten = 0

    def __init__(self, spec: MemorySpec) -> None:
        self._spec = spec
        self.kept: dict[int, Frame] = {}
        self.confidence: dict[int, float] = {}

    def update(self, shown: Mapping[int, Frame], nominations: Sequence[Nomination]) -> None:
        # Each instruction begins with a keyframe, as an episode does.
        for nomination in nominations or ([] if self.kept else [Nomination(max(shown))]):
            if is_new_event(tick := nomination.frame, list(self.kept), self._spec):
                self.kept[tick], self.confidence[tick] = shown[tick], nomination.confidence
        for tick in list(self.kept)[: evicted(len(self.kept), self._spec.capacity)]:
            del self.kept[tick], self.confidence[tick]

    def save(self) -> list[Any]:
        return [dict(self.kept), dict(self.confidence)]

    def load(self, state: list[Any]) -> None:
        self.kept, self.confidence = state


class Entry(NamedTuple):
    value: str
    by: Author
    frame: Frame | None = None  # that it rests on, if that is of this episode
    tick: int | None = None  # when it was written; None if that was before the present instruction
    counted: str = ""  # the change that made it, if that was a count


class Notebook:
    """A note changes only when a change names its key. Times are the bank's ticks, which skip pauses."""

    def __init__(self, spec: MemorySpec) -> None:
        self._period, self._same_event = spec.period, round(SAME_EVENT / spec.period)
        self.entries: dict[str, Entry] = {}  # oldest first
        self.instruction = self.subtask = ""
        self.seen = -1  # the newest frame of the last call that it has taken
        self.failures: dict[str, int] = {}  # by subtask
        self.failed_at: int | None = None  # the last call that said so, until one says otherwise a while later
        self.question = ""  # why the robot holds
        self.edits = 0  # the operator's
        self.refused = ""  # the last note that found no room

    def notes(self, now: int) -> tuple[Note, ...]:
        return tuple(
            Note(key, e.value, e.frame.number if e.frame else -1, EARLIER if e.tick is None else self.age(e.tick, now))
            for key, e in self.entries.items()
        )

    def age(self, tick: int, now: int) -> float:
        return round(max(0, now - tick) * self._period, 3)

    def begin(self, instruction: str) -> None:
        self.entries = {key: entry._replace(tick=None) for key, entry in self.entries.items()}
        self.instruction, self.subtask, self.failures = instruction, "", {}

    def write(self, update: NoteUpdate, frame: Frame, tick: int) -> None:
        """What a call said, resting on that frame."""
        current = update.instruction == self.instruction
        for change in update.notes:
            key, value = split_change(change)
            old = self.entries.get(key)
            again = old and old.counted == value and old.tick is not None and tick - old.tick <= self._same_event
            if value in COUNTS and (again or update.status == FAILED):
                continue
            entry = Entry(value, "planner", frame, tick if current else None, value if value in COUNTS else "")
            if not self._put(key, entry):
                self.refused = change
        if current:
            self._follow(update, tick)

    def edit(self, change: str, now: int, by: Author = "operator") -> None:
        """A correction keeps the note's age, by which the planner knows what it has counted. Raises `RefusedError`."""
        try:
            key, value = split_change(change)
        except ValueError as error:
            raise RefusedError(str(error)) from None
        old = self.entries.get(key)
        if not (old or value):
            raise RefusedError(f"there is no note {key!r}")
        if not self._put(key, Entry(value, by, None, old.tick if old else now, old.counted if old else "")):
            raise RefusedError(f"there are {MAX_NOTES} notes, which is the limit; remove one first")
        self.edits += by == "operator"

    def go_on(self) -> None:
        self.failures, self.question = {}, ""

    def rewind(self, tick: int) -> None:
        """The frames after this one were a pause's. What was written on them stands."""
        self.entries = {key: e._replace(tick=e.tick and min(e.tick, tick)) for key, e in self.entries.items()}
        self.failed_at = self.failed_at and min(self.failed_at, tick)

    def save(self) -> dict[str, Any]:
        state = {key: value for key, value in vars(self).items() if not key.startswith("_")}
        return state | {"entries": dict(self.entries), "failures": dict(self.failures)}

    def load(self, state: dict[str, Any]) -> None:
        vars(self).update(state, entries={key: Entry(*entry) for key, entry in state["entries"].items()})

    def _put(self, key: str, entry: Entry) -> bool:
        """A full notebook refuses a new key: the oldest note may be the one that matters."""
        old = self.entries.get(key)
        value = changed(old.value if old else "", entry.value)
        if value and not old and len(self.entries) >= MAX_NOTES:
            return False
        self.entries.pop(key, None)
        if value:
            self.entries[key] = entry._replace(value=value)
        self.refused = self.refused if len(self.entries) >= MAX_NOTES else ""
        return True

    def _follow(self, update: NoteUpdate, tick: int) -> None:
        tried, self.subtask = self.subtask, update.subtask
        if update.status == FAILED:
            if self.failed_at is None and tried not in ("", WATCH, DONE):
                self.failures[tried] = self.failures.get(tried, 0) + 1
                if self.failures[tried] >= MAX_FAILURES:
                    self.question = f"“{tried}” {GIVEN_UP}, and the robot waits for the operator"
            self.failed_at = tick
        elif self.failed_at is not None and tick - self.failed_at >= self._same_event // 2:
            self.failed_at = None
        if update.status == SUCCEEDED:
            self.failures.pop(tried, None)
