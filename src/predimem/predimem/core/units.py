"""Time and array types.

Stamps and durations between components are integer nanoseconds, so that a schedule is the same
whenever it starts and survives a trip through ROS unchanged.
"""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Image = NDArray[np.uint8]  # (height, width, 3), RGB

SECOND = 1_000_000_000
NEVER = 2**62


def to_ns(seconds: float) -> int:
    return round(seconds * SECOND)


def to_seconds(ns: int) -> float:
    return ns / SECOND
