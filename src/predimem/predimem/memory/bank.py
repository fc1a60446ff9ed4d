"""One episode's memory: its keyframes, notes and questions, over the stream of frames."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from predimem.core.errors import RefusedError
from predimem.core.messages import WATCH, Frame
from predimem.core.notes import NotesView, NoteUpdate
from predimem.core.protocols import Nomination
from predimem.core.settings import MAX_KEYFRAMES, MemoryKind, MemorySpec
from predimem.memory.notebook import NewestSelector, Notebook
from predimem.memory.questions import Questions
from predimem.memory.stream import FrameStream, State

RECALL = 75  # frames that the node keeps once they have left the window, since a person is slow to pin one
MAX_PINS = 32
IDLE_WATCH, LONGEST_WATCH = 15.0, 150.0  # seconds on `watch` before the operator is asked: with no new keyframe; at all


@dataclass(frozen=True)
class Window:
    keyframes: tuple[int, ...]
    recent: tuple[int, ...]


class MemoryBank(FrameStream):
    """The operator's pins and drops lie over the selector's choice, which goes on as if there were none."""

    def __init__(self, spec: MemorySpec, kind: MemoryKind = "keyframes", recall: int = 0) -> None:
        super().__init__(spec, kind, recall)
        self.capacity = self._spec.capacity if self.keeps else 0
        self.notebook = Notebook(self._spec) if kind == "notes" else None
        self.questions = Questions()
        self.pinned: dict[int, Frame] = {}
        self.dropped: dict[int, Frame] = {}

    @property
    def keyframes(self) -> list[int]:
        confidence = self.confidence
        if not (self.pinned or self.dropped):
            return list(confidence)
        others = [number for number in confidence if number not in self.pinned and number not in self.dropped]
        # Where pins overfill the bank, the least confident make room.
        others.sort(key=lambda number: -confidence[number])
        return sorted([*self.pinned, *others[: self._spec.capacity - len(self.pinned)]])

    @property
    def question(self) -> str:
        """Why the robot holds until the operator answers, if it does."""
        return self.questions.text or (self.notebook.question if self.notebook else "")

    @property
    def stuck(self) -> bool:
        """Whether the planner has stayed on `watch` for long, and the operator has yet to accept that."""
        run, period = self._pauses.run, self._spec.period
        if run.subtask != WATCH or self.questions.waited >= run.subtask_since:
            return False
        since = max(run.subtask_since, self.questions.answered)
        kept = max([since, *self.confidence])
        return (run.decided - kept) * period >= IDLE_WATCH or (run.decided - since) * period >= LONGEST_WATCH

    def notes_beside(self, keyframes: Sequence[int]) -> NotesView | None:
        if (book := self.notebook) is None:
            return None
        now, ticks = self.tick, {frame.number: tick for tick, frame in self._selector.kept.items()}
        ages = tuple(book.age(ticks.get(number, now - self.seen + number), now) for number in keyframes)
        return NotesView(book.instruction, book.notes(now), ages, book.subtask)

    def instruct(self, instruction: str) -> None:
        """With notes, each instruction begins as an episode does: with an empty bank, and the notes so far."""
        if self.notebook:
            self.notebook.begin(instruction)
            self._empty()

    def go_on(self) -> None:
        """The operator has answered."""
        if not self.question:
            self.questions.waited = self.newest
        self.questions.go_on(self.newest)
        if self.notebook:
            self.notebook.go_on()

    def frame(self, number: int) -> Frame:
        if frame := self.find(number):
            return frame
        raise KeyError(number)

    def find(self, number: int) -> Frame | None:
        frames = chain(
            self._selector.kept.values(), (slot.frame for slot in self._stream), self._past, [self._stand_in]
        )
        edited = self.pinned.get(number) or self.dropped.get(number)
        return edited or next((frame for frame in frames if frame and frame.number == number), None)

    def edit(self, number: int, *, pin: bool) -> bool:
        """Pins a frame or drops a keyframe. Returns whether that changed anything, or raises `RefusedError`."""
        into, out_of = (self.pinned, self.dropped) if pin else (self.dropped, self.pinned)
        if number in into:
            return False
        if not self.keeps:
            raise RefusedError("this memory has no bank; run with --memory keyframes")
        if not (pin or number in self.keyframes):
            raise RefusedError(f"frame {number} is not in the bank")
        if number > self.seen:
            raise RefusedError(f"the planner has yet to read frame {number}")
        if (frame := self.find(number)) is None:
            raise RefusedError(f"frame {number} has left the memory; pin a newer one")
        if len(into) >= (most := min(MAX_PINS, self._spec.capacity) if pin else MAX_KEYFRAMES):
            raise RefusedError(f"{most} frames are {'pinned' if pin else 'dropped'}, which is the limit")
        into[number] = frame
        out_of.pop(number, None)
        return True

    def window(self) -> Window | None:
        """What the planner reads next: it ends at most one window past the last frame seen, so none is skipped."""
        backlog, size = self.backlog, self._spec.window
        if not backlog:
            return None
        numbers = [slot.frame.number for slot in self._stream]
        unseen = sum(number > self.seen for number in numbers)
        if self._stand_in and unseen < size:
            # The same question each time, so that the answer stands.
            seen = self._undo["seen"] if self._undo and self.seen == self._pauses.run.start else self.seen
            keyframes = [number for number in self.keyframes if number <= seen or number in self.pinned]
            return Window(tuple(keyframes), (*numbers[-size:-1], self._stand_in.number))
        recent = numbers[: len(numbers) - unseen + min(unseen, size)][-size:]
        return Window(tuple(self.keyframes), tuple(recent))

    def commit(self, seen: int, nominations: Sequence[Nomination], update: NoteUpdate | None = None) -> None:
        """Records that the planner has read up to frame `seen`, and what it wants kept. Repeating it is harmless."""
        self._advance(seen, nominations)
        seen, book = min(seen, self.newest), self.notebook
        read = [slot for slot in self._stream if slot.frame.number <= min(seen, self.seen)]
        if book and update and read and seen > book.seen:
            named = {nomination.frame for nomination in nominations}
            basis = next((slot for slot in reversed(read) if slot.frame.number in named), read[-1])
            book.seen = seen
            book.write(update, basis.frame, basis.tick)
            if update.instruction != book.instruction:
                self._empty()  # the call was under way when the instruction changed

    def save(self) -> State:
        return super().save() | {
            "edits": [self.pinned.copy(), self.dropped.copy()],
            "questions": dict(vars(self.questions)),
            **({"notebook": self.notebook.save()} if self.notebook else {}),
        }

    def load(self, state: State) -> None:
        super().load(state)
        self.pinned, self.dropped = state["edits"]
        self.questions = Questions(**state.get("questions", {}))
        if self.notebook:
            self.notebook.load(state["notebook"])

    def _empty(self) -> None:
        self._selector = NewestSelector(self._spec)
        self.dropped = {}
        self._undo = self._undo and self._undo | {"keeper": self._selector.save()}

    def _rewind(self) -> None:
        super()._rewind()
        if self.notebook:
            self.notebook.rewind(self._stream[-1].tick)
