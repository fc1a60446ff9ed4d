"""One episode's memory: the frames that the planner has yet to see, its recent window, and its keyframes."""

from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Protocol

from predimem.errors import RefusedError
from predimem.memory.even import Even
from predimem.memory.events import Events, alike
from predimem.memory.votes import Votes
from predimem.messages import Frame
from predimem.protocols import Nomination
from predimem.settings import MAX_KEYFRAMES, MemoryKind, MemorySpec

MAX_BACKLOG = 600  # frames
RECALL = 75  # frames that the node keeps once they have left the window, since a person is slow to pin one
MAX_PINS = 32


class Keeper(Protocol):
    """Turns nominations into keyframes."""

    kept: dict[int, Frame]  # oldest first
    confidence: dict[int, float]
    forgotten: int  # keyframes that were evicted although no neighbour showed the same

    def update(self, shown: Mapping[int, Frame], nominations: Sequence[Nomination]) -> None:
        """`shown` ends with the window that the planner has just read. Both are oldest first."""


def _keeper(spec: MemorySpec, kind: MemoryKind) -> Keeper:
    if kind in ("votes", "memer"):
        return Votes(spec, upper=kind == "votes")
    return Even(spec) if kind == "even" else Events(spec, oldest_first=kind == "fifo")


@dataclass(frozen=True)
class Window:
    keyframes: tuple[int, ...]
    recent: tuple[int, ...]


class MemoryBank:
    """The operator's pins and drops lie over the keeper's choice, which goes on as if there were none."""

    def __init__(self, spec: MemorySpec, kind: MemoryKind = "keyframes", recall: int = 0) -> None:
        self._spec = spec
        self.keeps = kind != "recent"
        self._keeper = _keeper(spec, kind)
        self._stream: list[Frame] = []  # the last window that was seen, then every unseen frame
        self._still_since: Frame | None = None
        self._past: deque[Frame] = deque(maxlen=recall)
        self.pinned: dict[int, Frame] = {}
        self.dropped: dict[int, Frame] = {}
        self.seen = -1
        self.newest = -1

    @property
    def keyframes(self) -> list[int]:
        if not (self.pinned or self.dropped):
            return list(self._keeper.kept)
        others = [number for number in self._keeper.kept if number not in self.pinned and number not in self.dropped]
        # Where pins overfill the bank, the least confident make room.
        others.sort(key=lambda number: -self._keeper.confidence[number])
        return sorted([*self.pinned, *others[: self._spec.capacity - len(self.pinned)]])

    @property
    def recent(self) -> list[Frame]:
        """The last window that the planner has read."""
        return [frame for frame in self._stream if frame.number <= self.seen]

    @property
    def confidence(self) -> dict[int, float]:
        return {number: self._keeper.confidence[number] for number in self._keeper.kept}

    @property
    def forgotten(self) -> int:
        return self._keeper.forgotten

    @property
    def backlog(self) -> int:
        return sum(frame.number > self.seen for frame in self._stream)

    def frame(self, number: int) -> Frame:
        if frame := self.find(number):
            return frame
        raise KeyError(number)

    def find(self, number: int) -> Frame | None:
        kept = self._keeper.kept.get(number) or self.pinned.get(number) or self.dropped.get(number)
        return kept or next((frame for frame in chain(self._stream, self._past) if frame.number == number), None)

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

    def add(self, frame: Frame) -> bool:
        """Returns False for a frame that is already known or that finds the backlog full."""
        if frame.number <= self.newest:
            return False
        backlog = self.backlog
        # A planner slower than the grid could never catch up, so the holding robot's unchanged frames count once.
        # The first unseen window may be in the planner's hands, and is left alone.
        if backlog > self._spec.window + 1 and self._still_since and alike(self._still_since, frame):
            self._stream.pop()
        elif backlog >= MAX_BACKLOG:
            return False
        else:
            self._still_since = frame
        self._stream.append(frame)
        self.newest = frame.number
        return True

    def window(self) -> Window | None:
        """What the planner reads next: it ends at most one window past the last frame seen, so none is skipped."""
        backlog = self.backlog
        if not backlog:
            return None
        end = len(self._stream) - backlog + min(backlog, self._spec.window)
        recent = self._stream[max(0, end - self._spec.window) : end]
        return Window(tuple(self.keyframes), tuple(frame.number for frame in recent))

    def commit(self, seen: int, nominations: Iterable[Nomination]) -> None:
        """Records that the planner has read up to frame `seen`, and what it wants kept. Repeating it is harmless."""
        seen = min(seen, self.newest)
        if seen <= self.seen:
            return
        shown = {frame.number: frame for frame in self._stream if frame.number <= seen}
        if self.keeps and shown:
            fitting = (nomination for nomination in nominations if nomination.frame in shown)
            self._keeper.update(shown, sorted(fitting, key=lambda nomination: nomination.frame))
        self.seen = seen
        over = max(0, len(shown) - self._spec.window)
        self._past += self._stream[:over]
        del self._stream[:over]
