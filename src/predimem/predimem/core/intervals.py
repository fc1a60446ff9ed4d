"""95 % intervals, in percent."""

import math
from collections.abc import Sequence

Z = 1.959964


def wilson(shares: Sequence[float]) -> tuple[float, float]:
    """Wilson's interval for the mean of values in 0..1.

    It is the usual one for successes. For stage shares it is cautious, since no values in 0..1 vary more than
    zeros and ones of the same mean; and it does not shrink to a point when every episode scores alike.
    """
    count = len(shares)
    if not count:
        return 0.0, 100.0
    mean = sum(shares) / count
    centre = (mean + Z**2 / (2 * count)) / (1 + Z**2 / count)
    half = Z * math.sqrt(mean * (1 - mean) / count + Z**2 / (4 * count**2)) / (1 + Z**2 / count)
    return round(100 * max(0.0, centre - half), 1), round(100 * min(1.0, centre + half), 1)


def percent(shares: Sequence[float]) -> float:
    return round(100 * sum(shares) / len(shares), 2) if shares else 0.0
