"""A demonstration as a policy should carry it out: without the operator's pauses, and under a planner that is late."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from predimem.core.units import Array
from predimem.policy.checkpoint import rows_at

_STANDING, _MOVING = 0.08, 0.2  # paces
_SPAN = 0.4  # seconds over which a speed is taken, so that a tremor is none and a short dwell stays
_LEAST_BRISK = 0.4  # rad/s
_LEAST_TRAVEL = 0.05  # metres
_LATE = 2.0  # seconds after a mark in which the last subtask's movement ends


class Retiming:
    """For the frames at the times `at`. A pace is the fastest joint's speed, as a share of the episode's brisk one."""

    def __init__(self, times: Array, commands: Array, grippers: NDArray[np.bool_], at: Array) -> None:
        # A gripper's whole travel counts as a radian.
        scaled = commands / np.where(grippers, np.maximum(np.ptp(commands, axis=0), _LEAST_TRAVEL), 1)
        near = rows_at(scaled, times, at[:, None] + _SPAN * np.linspace(-0.5, 0.5, 5))
        speeds = np.ptp(near, axis=1).max(axis=1) / _SPAN
        brisk = max(np.quantile(speeds, 0.9), _LEAST_BRISK)
        self._at, self._paces, self._places = at, speeds / brisk, near.mean(axis=1) / brisk
        self.moves = bool(np.ptp(self._places, axis=0).max() > _MOVING * _SPAN)

    def clock(self, waits: NDArray[np.bool_]) -> Array:
        """It stands while the arms do, but for `waits`. A policy that copied a pause would wait for ever."""
        running = np.where(waits, 1, np.interp(self._paces, (_STANDING, _MOVING), (1e-3, 1)))
        steps = np.diff(self._at) * (running[1:] + running[:-1]) / 2
        # A creep is no pause: its way takes the time that the slowest movement would.
        slow = np.flatnonzero(np.diff(running < 0.5, prepend=False, append=False)).reshape(-1, 2)
        for first, last in slow - (0, 1):
            if last > first:
                way = np.abs(self._places[last] - self._places[first]).max()
                steps[first:last] = np.maximum(steps[first:last], way / _MOVING / (last - first))
        return np.append(0, np.cumsum(steps))

    def told_late(self, marked: Sequence[str], rng: np.random.Generator) -> tuple[list[str], NDArray[np.int64]]:
        """Each frame's subtask, and the frame at which its movement ends.

        That is where the operator is slowest after the next mark. There a policy must wait for its planner.
        """
        at, marks = self._at, [frame for frame in range(1, len(marked)) if marked[frame] != marked[frame - 1]]
        told, ends, start = list(marked), np.full(len(marked), len(marked) - 1), 0
        for mark, following in pairwise([*marks, len(marked)]):
            near = np.maximum(self._paces[mark : min(following, np.searchsorted(at, at[mark] + _LATE))], _STANDING)
            slowest = np.flatnonzero(near == near.min())
            rest = mark + int(slowest[len(slowest) // 2])
            switch = min(int(np.searchsorted(at, at[mark] + rng.uniform(0, 1.5 * _LATE))), rest + 1)
            told[mark:switch], ends[start:switch], start = [marked[mark - 1]] * (switch - mark), rest, switch
        return told, ends
