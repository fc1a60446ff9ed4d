"""A baseline's bank: frames evenly spaced over the episode so far, whatever the planner nominates."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import Any

from predimem.core.messages import Frame
from predimem.core.protocols import Nomination
from predimem.core.settings import MemorySpec


def evenly_spaced(seen: int, spec: MemorySpec) -> list[int]:
    """The bank after frame `seen`. It needs no frame that an earlier bank has let go.

    Frames start as close as two keyframes can be. A full bank stays full, and doubles its spacing from the oldest on.
    """
    closest = stride = spec.merge_frames + 1
    while seen // stride >= spec.capacity:
        stride *= 2
    coarse = range(0, seen + 1, stride)
    between = range(stride // 2, seen + 1, stride) if stride > closest else range(0)
    return sorted([*coarse, *between[::-1][: spec.capacity - len(coarse)]])


class EvenSelector:
    forgotten = 0  # thinning is its rule, and no loss to warn of

    def __init__(self, spec: MemorySpec) -> None:
        self._spec = spec
        self.kept: dict[int, Frame] = {}
        self.confidence: dict[int, float] = {}

    def update(self, shown: Mapping[int, Frame], nominations: Sequence[Nomination]) -> None:
        known = self.kept | dict(shown)
        numbers = sorted(known)
        # The next frame stands in for one that never came, or that was merged with it in a backlog.
        chosen = [numbers[bisect_left(numbers, due)] for due in evenly_spaced(numbers[-1], self._spec)]
        self.kept = {number: known[number] for number in chosen}
        self.confidence = dict.fromkeys(self.kept, 1.0)

    def save(self) -> list[Any]:
        return [dict(self.kept), dict(self.confidence)]

    def load(self, state: list[Any]) -> None:
        self.kept, self.confidence = state
