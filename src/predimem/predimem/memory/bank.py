"""One episode's memory: the frames that the planner has yet to see, its recent window, and its keyframes."""

from collections.abc import Iterable
from dataclasses import dataclass

from predimem.messages import Frame
from predimem.observation.images import changed_share
from predimem.protocols import Nomination
from predimem.settings import MemorySpec

MAX_KEYFRAMES = 512
MAX_BACKLOG = 600  # frames


def is_new_event(frame: int, keyframes: list[int], spec: MemorySpec) -> bool:
    """The merge rule. It goes by time alone, since two pours look alike, and the first stays, so Mkey only grows."""
    return not keyframes or frame > keyframes[-1] + spec.merge_frames


@dataclass(frozen=True)
class Window:
    keyframes: tuple[int, ...]
    recent: tuple[int, ...]


class MemoryBank:
    def __init__(self, spec: MemorySpec, *, keep_keyframes: bool = True) -> None:
        self._spec = spec
        self._keep_keyframes = keep_keyframes
        self._stream: list[Frame] = []  # the last window that was seen, then every unseen frame
        self._still_since: Frame | None = None
        self._keyframes: dict[int, Frame] = {}
        self.confidence: dict[int, float] = {}
        self.seen = -1
        self.newest = -1

    @property
    def keyframes(self) -> list[int]:
        return list(self._keyframes)

    @property
    def backlog(self) -> int:
        return sum(frame.number > self.seen for frame in self._stream)

    def frame(self, number: int) -> Frame:
        return self._keyframes.get(number) or next(frame for frame in self._stream if frame.number == number)

    def add(self, frame: Frame) -> bool:
        """Returns False for a frame that is already known or that finds the backlog full."""
        if frame.number <= self.newest:
            return False
        backlog = self.backlog
        # A planner slower than the grid could never catch up, so the holding robot's unchanged frames count once.
        # The first unseen window may be in the planner's hands, and is left alone.
        if backlog > self._spec.window + 1 and self._still_since and _alike(self._still_since, frame):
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
        return Window(tuple(self._keyframes), tuple(frame.number for frame in recent))

    def commit(self, seen: int, nominations: Iterable[Nomination]) -> None:
        """Records that the planner has read up to frame `seen`, and what it wants kept. Repeating it is harmless."""
        seen = min(seen, self.newest)
        if seen <= self.seen:
            return
        shown = {frame.number: frame for frame in self._stream if frame.number <= seen}
        for nomination in sorted(nominations, key=lambda nomination: nomination.frame):
            number = nomination.frame
            room = self._keep_keyframes and len(self._keyframes) < MAX_KEYFRAMES
            if room and number in shown and is_new_event(number, self.keyframes, self._spec):
                self._keyframes[number] = shown[number]
                self.confidence[number] = nomination.confidence
        self.seen = seen
        del self._stream[: max(0, len(shown) - self._spec.window)]


def _alike(first: Frame, second: Frame) -> bool:
    return all(
        name in first.images
        and first.images[name].shape == image.shape
        and not changed_share(first.images[name], image)
        for name, image in second.images.items()
    )
