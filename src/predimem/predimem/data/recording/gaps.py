"""Which of a camera's frames never came."""

import array
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from predimem.core.units import SECOND
from predimem.observation.skew import find_jump

CATCH_UP = 10  # frames within which a late camera is on time again
EDGE = SECOND // 10  # at an episode's start and end, a frame may be this late


@dataclass(frozen=True)
class Gap:
    at: int  # nanoseconds from the episode's start
    frames: int


class FrameTimes:
    """One camera's frames in one episode."""

    def __init__(self, period: int, start: int) -> None:
        self._period = period
        self._start = start
        self._times = array.array("q")
        self._stamps = array.array("q")

    def __len__(self) -> int:
        return len(self._times)

    @property
    def last(self) -> int:
        return self._times[-1] if self._times else self._start

    def add(self, time: int, stamp: int) -> None:
        """`time` is on the graph's clock, and `stamp` on the driver's."""
        self._times.append(time)
        self._stamps.append(stamp)

    def gaps(self, end: int) -> list[Gap]:
        if not self._times:
            return self._edge(self._start, end + self._period)
        return [*self._edge(self._start, self._times[0]), *self._inner(), *self._edge(self._times[-1], end)]

    def _edge(self, start: int, end: int) -> list[Gap]:
        frames = (end - start) // self._period
        return [Gap(start - self._start, frames)] if end - start > self._period + EDGE else []

    def _inner(self) -> list[Gap]:
        times, stamps = np.array(self._times), np.array(self._stamps)
        # A driver's stamps are steadier than arrivals, unless they are zero, repeat or jump.
        steps = np.diff(stamps)
        trusted = (steps > 0).all() and (abs(steps - np.diff(times)) < SECOND).all()
        clock = stamps if trusted and not find_jump(stamps, times, self._period // 2) else times
        # A lost frame makes every later one a period late for its number. A late frame is caught up with.
        lateness = (clock - clock[0]) / self._period - np.arange(len(clock))
        lasting = sliding_window_view(np.pad(lateness, (0, CATCH_UP), "edge"), CATCH_UP + 1).min(axis=1)
        lost = np.floor(np.diff(lasting) + 0.4).astype(int)
        return [Gap(int(times[i]) + self._period - self._start, int(lost[i])) for i in np.flatnonzero(lost > 0)]
