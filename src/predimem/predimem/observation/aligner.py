"""Lines sensors' messages up: the cameras' images by their stamps, and a driver's joints in the profile's order."""

import bisect
import statistics
from collections import deque
from collections.abc import Sequence
from itertools import pairwise, product
from typing import Protocol

import numpy as np

from predimem.core.errors import PrediMemError
from predimem.core.messages import CameraImage
from predimem.core.units import NEVER, Array

QUEUE_SIZE = 8
PATIENCE = 5  # sets


class Aligner(Protocol):
    def add(self, image: CameraImage) -> list[CameraImage] | None:
        """One image from each camera, in the cameras' order, if this image completes a set."""


class StampAligner:
    """Gives the tightest set that an image completes, if it spans less than `slop` and no tighter one is due.

    After a lost image, the others' leftovers lie just within a period of that camera's next. Taking them would keep
    those cameras one image late from then on.
    """

    def __init__(self, cameras: Sequence[str], slop: int) -> None:
        self._waiting: dict[str, deque[CameraImage]] = {camera: deque(maxlen=QUEUE_SIZE) for camera in cameras}
        self._stamps: dict[str, deque[int]] = {camera: deque(maxlen=QUEUE_SIZE) for camera in cameras}
        self._slop = slop
        self._last: Sequence[CameraImage] = ()
        self._loose = 0  # sets in a row for which a tighter one was due

    def add(self, image: CameraImage) -> list[CameraImage] | None:
        self._waiting[image.camera].append(image)
        self._stamps[image.camera].append(image.stamp)
        if not all(self._waiting.values()):
            return None
        choices = [
            [image] if name == image.camera else _around(queue, image.stamp) for name, queue in self._waiting.items()
        ]
        images = min(product(*choices), key=lambda images: _span([each.stamp for each in images]))
        span = _span([each.stamp for each in images])
        if span >= self._slop:
            return None
        self._loose = self._loose + 1 if self._tightest_due(images) < span - self._slop // 8 else 0
        # A change of pairing costs a frame, so one that is under way is not given up for jitter.
        if self._loose > (PATIENCE if self._follow_last(images) else 0):
            return None
        self._last = images
        for each in images:
            # By arrival and not by stamp, so that a clock which jumps back cannot block the queue.
            while self._waiting[each.camera].popleft() is not each:
                pass
        return list(images)

    def _follow_last(self, images: Sequence[CameraImage]) -> bool:
        """Whether each camera has gone on by as many images as the others since the last set."""
        steps = [image.stamp - last.stamp for image, last in zip(images, self._last, strict=False)]
        return bool(steps) and _span(steps) < 0.75 * self._slop

    def _tightest_due(self, images: Sequence[CameraImage]) -> int:
        """The least span if the earliest cameras gave their next images."""
        ordered = sorted(images, key=lambda image: image.stamp)
        stamps, spans = [image.stamp for image in ordered], [NEVER]
        for index, image in enumerate(ordered[:-1]):
            stamps[index] += self._period(image.camera)
            spans.append(_span(stamps))
        return min(spans)

    def _period(self, camera: str) -> int:
        """As measured, since a camera that is slower than its profile would be waited for in vain."""
        steps = [b - a for a, b in pairwise(self._stamps[camera]) if b - a > self._slop // 2]
        if len(steps) < 3:
            return self._slop
        # A longer step spans a lost image.
        return statistics.median_low([step for step in steps if step < 1.5 * min(steps)])


def _span(stamps: Sequence[int]) -> int:
    return max(stamps) - min(stamps)


def _around(images: Sequence[CameraImage], stamp: int) -> list[CameraImage]:
    """The last before the stamp and the first after it."""
    ordered = sorted(images, key=lambda image: image.stamp)
    after = bisect.bisect(ordered, stamp, key=lambda image: image.stamp)
    return ordered[max(0, after - 1) : after + 1]


class JointError(PrediMemError):
    """The message is not a state of the profile's joints."""


def by_name(
    wanted: Sequence[str], names: Sequence[str], positions: Sequence[float], absent: float | None = None
) -> Array:
    """Drivers list joints in any order, and add their own. With `absent`, it stands for those that are not listed."""
    if len(names) != len(positions):
        raise JointError(f"a joint state has {len(names)} names and {len(positions)} positions")
    given = dict(zip(names, positions, strict=True))
    if absent is None and (missing := [name for name in wanted if name not in given]):
        raise JointError(f"a joint state lacks the profile's joint {missing[0]}")
    return np.array([given.get(name, absent) for name in wanted], np.float64)
