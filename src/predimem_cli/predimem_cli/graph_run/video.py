"""A run's video, made from its journal and its events."""

from collections.abc import Iterator
from fractions import Fraction
from itertools import chain, repeat
from pathlib import Path

import av
import numpy as np
from PIL import Image

from predimem.errors import PrediMemError
from predimem.evaluation.report import Method
from predimem.files import replacing
from predimem.memory.journal import read_journal
from predimem.messages import Frame
from predimem.monitor.result import EpisodeResult
from predimem_cli.graph_run.storyboard import HEIGHT, WIDTH, Storyboard

SPEED = 2  # the memory grid has few frames a second, and looks smoother when it is played faster
CLOSING_SECONDS = 2


def write_video(path: Path, journal: Path, result: EpisodeResult, method: Method) -> bool:
    """Returns False if the journal has no frame to show."""
    period = method.settings.spec.period
    rate = Fraction(SPEED / period).limit_denominator(100)
    caption = f"PrediMem  |  {result.task}, seed {result.seed}  |  planner {method.planner}, policy {method.policy}"
    board = Storyboard(result, f"{caption}  |  played at {SPEED}x")
    pictures = _pictures(board, journal, period, max(1, round(rate * CLOSING_SECONDS)))
    first = next(pictures, None)
    if first is None:
        return False
    try:
        with replacing(path) as scratch:
            _encode(scratch, chain([first], pictures), rate)
    except av.FFmpegError as error:
        raise PrediMemError(f"cannot write {path}: {error.strerror}; --no-video skips it") from error
    return True


def _pictures(board: Storyboard, journal: Path, period: float, closing: int) -> Iterator[Image.Image]:
    frame = None
    for record in read_journal(journal) if journal.exists() else ():
        if isinstance(record, Frame):
            frame = record
            yield board.draw(frame, frame.number * period)
    if frame:
        yield from repeat(board.draw(frame, frame.number * period, last=True), closing)


def _encode(path: Path, pictures: Iterator[Image.Image], rate: Fraction) -> None:
    with av.open(f"file:{path}", "w", format="mp4", options={"movflags": "faststart"}) as file:
        if "libx264" in av.codecs_available:
            stream = file.add_stream("libx264", rate, {"preset": "ultrafast", "crf": "22"})
        else:
            stream = file.add_stream("mpeg4", rate, {"b": "4M"})
        assert isinstance(stream, av.VideoStream)  # noqa: S101 - for the type checker
        stream.width, stream.height, stream.pix_fmt = WIDTH, HEIGHT, "yuv420p"
        for picture in pictures:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(np.asarray(picture), "rgb24")))
        file.mux(stream.encode())
