"""In real time: which window is coming, and when to look for its next frame."""

from collections.abc import Sequence

from predimem.core.settings import MemorySpec
from predimem.core.units import NEVER, to_ns

PATIENCE = 2  # grid periods that a call waits, past its time, for a frame that may never come


class Lookahead:
    """A call is made when a fixed number of new frames has come, so the window is known before its last one lands."""

    def __init__(self, spec: MemorySpec) -> None:
        self._window, self._period = spec.window, to_ns(spec.period)
        self.next_look = -NEVER
        self._due = -NEVER  # the earliest time for the next call
        self._latest = -NEVER
        self._stride = 1  # new frames for each call
        self._seen: Sequence[int] = ()  # the last call's window

    def coming(self, recent: Sequence[int], now: int) -> Sequence[int] | None:
        """The frames of the next call's window that are here; or None if that call is to be made now."""
        missing = self._missing(recent)
        if recent and now >= self._due and (not missing or now >= self._latest):
            return None
        known = recent or self._seen
        return known[max(0, len(known) + missing - self._window) :]

    def wait(self, recent: Sequence[int], newest_stamp: int, now: int) -> None:
        """Sets the next look for when the next frame should be there. Only the last frame is worth haste."""
        missing = self._missing(recent)
        if not missing:
            self.next_look = self._due
            return
        soonest = now + self._period // (20 if missing == 1 and now < self._latest else 4)
        self.next_look = min(max(newest_stamp + self._period, soonest), now + self._period)

    def called(self, recent: Sequence[int], now: int, pace: int) -> None:
        self._seen = recent
        self._stride = min(self._window, -(-pace // self._period))
        self._due = now + pace
        self._latest = now + max(pace, self._stride * self._period) + PATIENCE * self._period
        self.next_look = now

    def hurry(self) -> None:
        self._due = -NEVER

    def _missing(self, recent: Sequence[int]) -> int:
        new = sum(not self._seen or number > self._seen[-1] for number in recent)
        return max(0, self._stride - new)
