"""How far a sensor's stamps are from the time at which its messages arrive."""

import statistics
from collections import defaultdict, deque

import numpy as np
from numpy.typing import NDArray

from predimem.core.units import SECOND, to_ns, to_seconds

MAX_SKEW = to_ns(0.05)
SAMPLES = 15
BACKLOG = 150  # messages within which one that waited in a queue is followed by one that did not


def find_jump(stamps: NDArray[np.int64], arrivals: NDArray[np.int64], tolerance: int) -> tuple[int, int] | None:
    """The first of one publisher's messages at which its clock was set or stopped, and by how much.

    Lost messages leave the same gap in the stamps and in the arrivals, and late ones leave the stamps evenly spaced.
    A jump is an uneven step after which the least delay is another.
    """
    steps, delays = np.diff(stamps), arrivals - stamps
    if not (steps > 0).any():
        return None
    usual = int(np.quantile(steps[steps > 0], 0.5, method="lower"))
    uneven = (steps <= 0) | (np.abs(steps - usual) > tolerance)
    # A simulation's delay changes all the time. Its pace is taken over runs of steps, since messages come in bursts.
    runs = np.arange(0, (~uneven).sum(), SAMPLES)
    pace = np.median(np.add.reduceat(np.diff(arrivals)[~uneven], runs) / np.add.reduceat(steps[~uneven], runs))
    for after in (np.flatnonzero(uneven) + 1).tolist():
        excess = int(steps[after - 1]) - usual
        if excess + usual < 0 and excess < -tolerance:
            return after, excess
        moved = int(delays[max(0, after - BACKLOG) : after].min() - delays[after : after + BACKLOG].min())
        # A clock may also be set back while messages are lost, as when a camera restarts. A backlog builds up before.
        at_once = abs(delays[after - 1] - delays[after] - moved) < tolerance
        restarted = at_once and moved < -min(MAX_SKEW, 1.5 * tolerance) and len(delays) - after > SAMPLES
        if abs(pace - 1) < 0.1 and abs(moved) > tolerance and (moved * excess > 0 or restarted):
            return after, moved
    return None


class SkewMeter:
    """It only reports: on a robot, freshness and alignment go by the time of arrival."""

    def __init__(self, camera_period: int) -> None:
        self._limit = max(MAX_SKEW, camera_period)
        self._delays: dict[str, deque[int]] = defaultdict(lambda: deque(maxlen=SAMPLES))
        self._unstamped: dict[str, bool] = {}

    def add(self, camera: str, stamp: int, wall: int) -> None:
        self._unstamped[camera] = stamp == 0
        self._delays[camera].append(wall - stamp)

    def warning(self) -> str:
        """May be called from another thread."""
        delays = {name: statistics.median(seen.copy()) for name, seen in self._delays.copy().items() if len(seen) > 2}
        usual = statistics.median_low([delay for delay in delays.values() if abs(delay) < SECOND] or [0])
        for name, delay in delays.items():
            if self._unstamped[name]:
                return f"the stamps of {name} are zero; the time of arrival is used"
            if abs(delay - usual) > self._limit:
                # To two digits, so that the warning does not change with every image.
                seconds = float(f"{to_seconds(round(usual - delay)):.2g}")
                return f"the stamps of {name} are {seconds:+g} s off; the time of arrival is used"
        return ""
