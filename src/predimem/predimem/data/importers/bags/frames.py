"""A bag's images, matched into frames by the live observer's aligner."""

import array
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import NDArray

from predimem.core.images import ImageError
from predimem.core.messages import CameraImage
from predimem.core.units import NEVER, SECOND, Image, to_seconds
from predimem.data.importers.bags.survey import mean_period
from predimem.data.importers.frame_writer import Picture
from predimem.data.importers.source import ReadContext, check_length
from predimem.observation.aligner import StampAligner

MAX_WAITING_BYTES = 1 << 27


@dataclass(frozen=True, eq=False)
class _Stored(CameraImage):
    picture: Picture
    size: int


def _unloaded() -> Image:
    raise ImageError("the frame writer decodes a bag's pictures")


class FrameMatcher:
    """A recorder may write one camera's images late. They wait here, so that the aligner meets them in stamp order."""

    def __init__(self, cameras: Sequence[str], period: int, start: int | None, reading: ReadContext) -> None:
        self.start = start
        self.end = NEVER
        self._period = period
        self._reading = reading
        self._aligner = StampAligner(cameras, period)
        self._waiting: dict[str, deque[_Stored]] = {camera: deque() for camera in cameras}
        self._waiting_bytes = 0
        self._heard = {camera: array.array("q") for camera in cameras}
        self._stamps = array.array("q")
        self._last = -NEVER if start is None else start - 1
        self._late = 0

    def add(self, camera: str, stamp: int, picture: Picture, size: int) -> None:
        self._waiting[camera].append(_Stored(camera, stamp, _unloaded, picture, size))
        self._waiting_bytes += size
        self._heard[camera].append(stamp)
        while all(self._waiting.values()) or self._waiting_bytes > MAX_WAITING_BYTES:
            self._align_next()

    def finish(self) -> NDArray[np.int64]:
        """(frames, cameras): the stamp of each image that the frame writer was given."""
        while any(self._waiting.values()):
            self._align_next()
        stamps = np.array(self._stamps, np.int64).reshape(-1, len(self._waiting))
        if self._late:
            self._reading.warn(f"{self._late} frames are left out, since their stamps go back in time")
        for camera, heard in self._heard.items() if len(stamps) else ():
            # A recorder takes a moment to find each topic.
            if (late := min(heard) - min(map(min, self._heard.values()))) > SECOND:
                self._reading.warn(f"{camera} starts {to_seconds(late):.1f} s late, and so does the episode")
            if missing := self._missing(np.array(heard), stamps):
                self._reading.warn(f"{camera} lacks {missing} frames; the gaps are kept")
        return stamps

    def _missing(self, heard: NDArray[np.int64], frames: NDArray[np.int64]) -> int:
        """Between its images, and after its last while another camera went on."""
        latest = min(self.end, max(max(other, default=0) for other in self._heard.values()))
        own = np.sort(heard[(heard >= frames[0].min()) & (heard <= latest)])
        # A camera that runs free may be a little slower than the others.
        period = float(np.clip(mean_period([own]) or self._period, self._period, 1.1 * self._period))
        steps = np.rint(np.diff(own) / period)
        # An image that came late is followed by one that is early, and neither is missing.
        inside = min((steps[steps > 1] - 1).sum(), round(np.ptp(own) / period) + 1 - len(own))
        after = (latest - own[-1]) // self._period
        return int(max(inside, 0) + (after if after > 2 else 0))

    def _align_next(self) -> None:
        image = min((queue for queue in self._waiting.values() if queue), key=lambda queue: queue[0].stamp).popleft()
        self._waiting_bytes -= image.size
        if not (matched := self._aligner.add(image)):
            return
        stamp = min(image.stamp for image in matched)
        if stamp <= self._last or stamp > self.end:
            self._late += bool(self._stamps) and stamp <= self._last
            return
        self._last, self.start = stamp, stamp if self.start is None else self.start
        check_length(0, to_seconds(stamp - self.start))
        self._stamps.extend(image.stamp for image in matched)
        self._reading.frame_writer.add({image.camera: cast(_Stored, image).picture for image in matched})
