"""Matches the cameras' images by their stamps."""

from collections.abc import Sequence
from typing import Protocol

from predimem.messages import CameraImage

QUEUE_SIZE = 8


class Aligner(Protocol):
    def add(self, image: CameraImage) -> list[CameraImage] | None:
        """One image from each camera, in the cameras' order, if this image completes a set."""


class StampAligner:
    """Completes a set with each other camera's nearest unused image, if the set spans less than `slop`."""

    def __init__(self, cameras: Sequence[str], slop: int) -> None:
        self._waiting: dict[str, dict[int, CameraImage]] = {camera: {} for camera in cameras}
        self._slop = slop

    def add(self, image: CameraImage) -> list[CameraImage] | None:
        own = self._waiting[image.camera]
        own[image.stamp] = image
        if len(own) > QUEUE_SIZE:
            # By arrival and not by stamp, so that a clock which jumps back cannot block the queue.
            del own[next(iter(own))]
        if not all(self._waiting.values()):
            return None
        stamps = [min(queue, key=lambda stamp: abs(stamp - image.stamp)) for queue in self._waiting.values()]
        if max(stamps) - min(stamps) >= self._slop:
            return None
        return [queue.pop(stamp) for queue, stamp in zip(self._waiting.values(), stamps, strict=True)]
