"""Whether something arrives often enough, by the time of its arrival."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from aloha_bringup.doctor.check import RunSetup
from predimem.core.findings import About, Finding

SLOW, TOO_SLOW = 0.85, 0.5  # shares of the rate that is wanted


@dataclass(frozen=True)
class Pace:
    rate: float  # Hz
    gap: float  # the longest silence, in seconds

    @staticmethod
    def of(arrivals: Sequence[float], start: float, end: float) -> "Pace":
        inside = [arrival for arrival in arrivals if start <= arrival <= end]
        gap = max(later - earlier for earlier, later in pairwise([start, *inside, end]))
        return Pace(len(inside) / (end - start), gap)

    def judge(self, about: About, setup: RunSetup, what: str, wanted: tuple[float, float], remedy: str) -> Finding:
        """`wanted` is the rate, and the silence after which the robot holds."""
        rate, timeout = wanted
        detail = f"{what} at {self.rate:.0f} Hz"
        if self.gap > timeout:
            detail += f", with {self.gap:.2f} s of silence; the robot holds after {timeout:g} s"
        elif self.rate < SLOW * rate:
            detail += f", and {rate:g} Hz is expected"
        else:
            return about.ok(detail)
        if setup.emulated:
            return about.warning(detail, "the emulator is short of CPU time; close other programs")
        return (about.failed if self.gap > timeout or self.rate < TOO_SLOW * rate else about.warning)(detail, remedy)
