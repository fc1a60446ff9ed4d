"""One video's frames, as a player shows them."""

import contextlib
from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import ColorTrc, Interpolation

from predimem.core.units import Image
from predimem.data.importers.source import SourceError, check_length, check_size

# Named, or a playlist in a video's place could name other files and hosts.
_CONTAINERS = {"format_whitelist": "mov,matroska,avi,mpegts"}
# The default conversion comes out up to three levels too dark.
_EXACT = Interpolation.BILINEAR | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT
HDR = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)  # PQ, and the HLG of phones


@dataclass(frozen=True)
class VideoTiming:
    """In seconds."""

    period: float  # between frames, where none is missing
    length: float  # from the first frame to the last


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[tuple[InputContainer, av.VideoStream]]:
    try:
        with av.open(f"file:{path}", "r", options=_CONTAINERS, metadata_errors="replace") as container:
            stream = container.streams.best("video")
            if not isinstance(stream, av.VideoStream):
                raise SourceError(f"{path.name} holds no video")
            check_size(stream.width, stream.height)
            yield container, stream
    except av.FFmpegError as error:
        raise SourceError(f"{path.name} is damaged, unfinished or no video ({error.strerror})") from error


def timing_of(path: Path) -> VideoTiming:
    """Decodes nothing. The rate that a file states is an average or a wish, so its frames' stamps are read."""
    stamps = []
    with _opened(path) as (container, stream):
        for packet in container.demux(stream):
            stamp = packet.dts if packet.pts is None else packet.pts
            # A clip that was trimmed keeps frames that are never shown.
            if packet.size and stamp is not None and not packet.is_discard:
                stamps.append(float(stamp * packet.time_base))
                check_length(len(stamps), stamps[-1] - stamps[0])
    steps = np.diff(np.unique(stamps))
    if not steps.size:
        raise SourceError(f"{path.name} has under two frames")
    usual = np.quantile(steps, 0.5, method="lower")
    # The mean, since a container may round its stamps to milliseconds.
    return VideoTiming(float(steps[np.abs(steps - usual) < usual / 4].mean()), float(steps.sum()))


def frames_of(path: Path) -> Generator[tuple[float, av.VideoFrame], None, None]:
    """With rising times, in seconds from the first."""
    with _opened(path) as (container, stream):
        start, last = None, -1.0
        for time, frame in _decoded(container, stream):
            start = time if start is None else start
            if time - start < last:
                raise SourceError(f"the times of {path.name} go back at {last:.2f} s; cut it there, or encode it again")
            if time - start > last:
                yield (last := time - start), frame


def _decoded(container: InputContainer, stream: av.VideoStream) -> Iterator[tuple[float, av.VideoFrame]]:
    # AVI has no times but its packets' places, and frames are stored in another order than they are shown.
    places: deque[float] = deque()
    for packet in container.demux(stream):
        if container.format.name == "avi" and packet.size and packet.dts is not None:
            places.append(float(packet.dts * packet.time_base))
        for frame in stream.decode(packet):
            if (time := places.popleft() if places else frame.time) is not None:
                yield time, frame


def pixels_of(frame: av.VideoFrame) -> Image:
    """A phone stores its sensor's rows, and a matrix that turns or mirrors them."""
    pixels = frame.to_ndarray(format="rgb24", interpolation=_EXACT, threads=1)
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is not None:
        (a, b, _), (c, d, _), _ = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3).tolist()
        if abs(b) > abs(a):
            pixels, a, d = pixels.transpose(1, 0, 2), c, b
        pixels = pixels[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]
    return np.ascontiguousarray(pixels, np.uint8)
