"""An MP4 whose pictures belong to the rows of a table."""

import contextlib
import math
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import av
import numpy as np

from predimem.core.units import Array, Image
from predimem.data.importers.frame_writer import Picture
from predimem.data.importers.source import SourceError, check_downloaded, check_length, check_size

RUN_UP = 1.0  # s: pictures around a keyframe may need the group before it


@dataclass(frozen=True, eq=False)
class Index:
    times: Array  # of the pictures that were asked for, in seconds from the file's start
    duration: float  # of the whole file
    rate: float


def label(path: Path) -> str:
    return f"the video {path.parent.name}/{path.name}"


def read_index(path: Path, start: float = -math.inf, end: float = math.inf) -> Index:
    """Decodes nothing."""
    with _open(path, start) as (container, stream):
        unit, times = float(stream.time_base or 0), []
        for packet in container.demux(stream):
            if packet.pts is not None and not packet.is_discard and start < packet.pts * unit < end:
                times.append(packet.pts * unit)
                check_length(len(times), 0)
            if packet.dts is not None and packet.dts * unit >= end:
                break
        duration = ((stream.start_time or 0) + stream.duration) * unit if stream.duration else math.inf
        return Index(np.sort(times), duration, float(stream.average_rate or 0))


def pictures(path: Path, times: Array) -> Generator[Picture, None, None]:
    """`times` are from its index, and never fall."""
    with _open(path, times[0]) as (container, stream):
        frames, frame = (frame for frame in container.decode(stream) if frame.time is not None), None
        for row, time in enumerate(times):
            if frame is None or frame.time < time - 1e-5:
                frame = next((frame for frame in frames if frame.time > time - 1e-5), None)
            if frame is None or frame.time > time + 1e-5:
                raise SourceError(f"{label(path)} is damaged at the picture for frame {row}")
            yield partial(_pixels, frame)


@contextlib.contextmanager
def _open(path: Path, start: float) -> Iterator[tuple["av.container.InputContainer", av.VideoStream]]:
    check_downloaded(path)
    try:
        # The format is named, or a playlist in the file's place could name other files and hosts.
        with path.open("rb") as file, av.open(file, "r", format="mp4") as container:
            if not container.streams.video:
                raise SourceError(f"{path.name} holds no video")
            stream = container.streams.video[0]
            check_size(stream.width, stream.height)
            if start > RUN_UP and stream.time_base:
                container.seek(int((start - RUN_UP) / stream.time_base), stream=stream)
            yield container, stream
    except av.FFmpegError as error:
        raise SourceError(f"{label(path)} is damaged ({error.strerror})") from error


def _pixels(frame: av.VideoFrame) -> Image:
    return np.asarray(frame.to_ndarray(format="rgb24", threads=1), np.uint8)
