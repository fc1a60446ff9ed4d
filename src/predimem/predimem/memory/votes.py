"""The rule of the released PrediMem checkpoint and of MemER: nominations are votes, and a cluster keeps its median."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from predimem.core.messages import Frame
from predimem.core.protocols import Nomination
from predimem.core.settings import MemorySpec

MAX_CLUSTER = 1000  # votes; a longer chain is cut, since any of its later frames may yet become its median


def cluster(votes: Iterable[int], gap: int, upper: bool) -> list[int]:
    """The median of each run of votes that lie at most `gap` apart. A repeated vote counts again."""
    return [_median(run, upper) for run in _runs(votes, gap)]


def _runs(votes: Iterable[int], gap: int) -> list[list[int]]:
    runs: list[list[int]] = []
    for vote in sorted(votes):
        if not runs or vote - runs[-1][-1] > gap:
            runs.append([])
        runs[-1].append(vote)
    return runs


def _median(run: list[int], upper: bool) -> int:
    return run[(len(run) - (not upper)) // 2]


class VoteSelector:
    """As upstream, a median enters the bank once it is older than the window, and a full bank loses its oldest."""

    def __init__(self, spec: MemorySpec, *, upper: bool) -> None:
        self._spec, self._upper = spec, upper
        self._settled: list[int] = []  # the medians of clusters that no later vote can reach
        self._votes: list[int] = []  # those of the other clusters
        self._frames: dict[int, Frame] = {}
        self._dropped = 0
        self.kept: dict[int, Frame] = {}
        self.confidence: dict[int, float] = {}
        self.forgotten = 0

    def update(self, shown: Mapping[int, Frame], nominations: Sequence[Nomination]) -> None:
        for nomination in nominations:
            number = nomination.frame
            self._votes.append(number)
            self._frames[number] = shown[number]
            self.confidence[number] = max(nomination.confidence, self.confidence.get(number, 0))
        start, gap, capacity = list(shown)[-self._spec.window :][0], self._spec.vote_gap, self._spec.capacity
        runs = _runs(self._votes, gap)
        while runs and (runs[0][-1] + gap < start or len(runs[0]) > MAX_CLUSTER):
            self._settled.append(_median(runs.pop(0), self._upper))
        self._votes = [vote for run in runs for vote in run]
        medians = sorted({*self._settled, *(_median(run, self._upper) for run in runs)})
        older = [number for number in medians if number < start]
        self.forgotten = self._dropped + max(0, len(older) - capacity)
        self.kept = {number: self._frames[number] for number in older[-capacity:]}
        self._dropped += max(0, len(self._settled) - capacity)
        del self._settled[:-capacity]
        for number in self._frames.keys() - {*self._settled, *self._votes, *self.kept}:
            del self._frames[number], self.confidence[number]

    def save(self) -> list[Any]:
        votes = [list(self._settled), list(self._votes), dict(self._frames), self._dropped]
        return [dict(self.kept), dict(self.confidence), self.forgotten, *votes]

    def load(self, state: list[Any]) -> None:
        self.kept, self.confidence, self.forgotten, self._settled, self._votes, self._frames, self._dropped = state
