"""Our rule for the bank: the first frame of each event stays, until the bank is full."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

from predimem.core.images import changed_share
from predimem.core.messages import Frame
from predimem.core.protocols import Nomination
from predimem.core.settings import MemorySpec
from predimem.core.units import NEVER


def is_new_event(frame: int, keyframes: list[int], spec: MemorySpec) -> bool:
    """The merge rule. It goes by time alone, since two pours look alike, and the first stays, so Mkey only grows."""
    return not keyframes or frame > keyframes[-1] + spec.merge_frames


def most_crowded(keyframes: Sequence[int]) -> int:
    """The one whose loss leaves the shortest gap, so that the bank still spans the episode."""
    inner = range(len(keyframes) - 2, 0, -1)
    return keyframes[min(inner, key=lambda at: keyframes[at + 1] - keyframes[at - 1], default=0)]


class EventSelector:
    def __init__(self, spec: MemorySpec, *, oldest_first: bool = False) -> None:
        self._spec, self._oldest_first = spec, oldest_first
        self._repeats: set[int] = set()  # keyframes up to which nothing had moved since the one before
        self._moved_at = 0  # the first frame after the newest keyframe that differs from it, or NEVER
        self.kept: dict[int, Frame] = {}
        self.confidence: dict[int, float] = {}
        self.forgotten = 0

    def update(self, shown: Mapping[int, Frame], nominations: Sequence[Nomination]) -> None:
        self._watch(shown)
        for nomination in nominations:
            if is_new_event(nomination.frame, list(self.kept), self._spec):
                self._keep(nomination.frame, shown[nomination.frame], nomination.confidence)
                self._watch(shown)

    def save(self) -> list[Any]:
        return [dict(self.kept), dict(self.confidence), self.forgotten, self._moved_at, sorted(self._repeats)]

    def load(self, state: list[Any]) -> None:
        self.kept, self.confidence, self.forgotten, self._moved_at, repeats = state
        self._repeats = set(repeats)

    def _watch(self, frames: Mapping[int, Frame]) -> None:
        if self._moved_at == NEVER:
            last, newest = next(reversed(self.kept.items()))
            moved = (number for number, frame in frames.items() if number > last and not alike(newest, frame))
            self._moved_at = next(moved, NEVER)

    def _keep(self, number: int, frame: Frame, confidence: float) -> None:
        if number < self._moved_at:
            self._repeats.add(number)
        self.kept[number], self.confidence[number] = frame, confidence
        if len(self.kept) <= self._spec.capacity or self._evict() != number:
            self._moved_at = NEVER

    def _evict(self) -> int:
        """Two pours look alike, so a keyframe repeats its neighbour only if all frames between them did too."""
        following = dict(pairwise(self.kept))
        spare = [n for n in self.kept if n in self._repeats or following.get(n) in self._repeats]
        if self._oldest_first:
            gone = next(iter(self.kept))
        elif spare:  # among equals the newest goes, which spoils the least of the planner's cache
            gone = min(reversed(spare), key=self.confidence.__getitem__)
        else:  # by time and not by confidence, which labels lack: training must show the banks that will occur
            gone = most_crowded(list(self.kept))
        self.forgotten += gone not in spare
        self._repeats.discard(gone if gone in self._repeats else following.get(gone, gone))
        del self.kept[gone], self.confidence[gone]
        return gone


def alike(first: Frame, second: Frame) -> bool:
    return all(
        name in first.images
        and first.images[name].shape == image.shape
        and not changed_share(first.images[name], image)
        for name, image in second.images.items()
    )
