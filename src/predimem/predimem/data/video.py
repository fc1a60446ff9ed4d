"""Writes H.264 in MP4: for exports, a run's video and the report."""

import contextlib
from collections.abc import Iterator, Mapping
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import av
from av.video.reformatter import VideoReformatter

from predimem.core.files import replacing
from predimem.core.units import Image


class VideoWriter:
    """The video has the size of its first picture. Each method may raise `av.FFmpegError`."""

    def __init__(self, container: av.container.OutputContainer, stream: av.VideoStream, rate: Fraction) -> None:
        self._container, self._stream, self._rate = container, stream, rate
        self._converter = VideoReformatter()  # making one costs more than using it
        self.next = 0  # the number of the next frame

    def add(self, image: Image, number: int | None = None) -> None:
        stream, number = self._stream, self.next if number is None else number
        if not self.next:
            stream.height, stream.width = image.shape[:2]
        frame = self._converter.reformat(av.VideoFrame.from_ndarray(image, "rgb24"), format=stream.pix_fmt, threads=1)
        frame.pts, frame.time_base = number, 1 / self._rate
        self._container.mux(stream.encode(frame))
        self.next = number + 1


@contextlib.contextmanager
def writing_video(  # noqa: PLR0913
    target: Path | BinaryIO,
    rate: Fraction,
    options: Mapping[str, str],
    *,
    pixels: str = "yuv420p",
    comment: str = "",
    faststart: bool = False,
) -> Iterator[VideoWriter]:
    """A file appears once the block has ended well.

    Args:
        options: Those of x264.
        pixels: Browsers play only the default, which needs an even width and height.
        faststart: Puts a file's index first, so that it plays while it loads.
    """
    with contextlib.ExitStack() as stack:
        file = str(stack.enter_context(replacing(target)).absolute()) if isinstance(target, Path) else target
        container = stack.enter_context(av.open(file, "w", "mp4", {"movflags": "faststart"} if faststart else {}))
        if comment:
            container.metadata["comment"] = comment
        stream = container.add_stream("libx264", rate, dict(options))
        stream.pix_fmt, stream.thread_count = pixels, 1
        yield VideoWriter(container, stream, rate)
        container.mux(stream.encode())
