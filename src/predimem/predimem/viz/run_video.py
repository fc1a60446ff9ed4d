"""A run's video, made from its journal and its events; and the same as a short animation."""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from itertools import chain, repeat
from pathlib import Path

import av
import numpy as np
from PIL import Image

from predimem.core.errors import InputError, PrediMemError
from predimem.core.files import replacing
from predimem.core.messages import Frame
from predimem.data.video import writing_video
from predimem.evaluation.results import Method
from predimem.memory.journal import read_journal
from predimem.monitor.result import EpisodeResult
from predimem.viz.storyboard import Storyboard

SPEED = 2  # the memory grid has few frames a second, and looks smoother when it is played faster
CLOSING_SECONDS = 2
ANIMATION_PICTURES, ANIMATION_RATE = 140, 10  # the most, and how many a second


def write_video(path: Path, journal: Path, result: EpisodeResult, method: Method) -> bool:
    """Returns False if the journal has no frame to show."""
    period = method.settings.spec.period
    rate = Fraction(SPEED / period).limit_denominator(100)
    board = _storyboard(result, method, SPEED)
    pictures = _pictures(board, journal, period, max(1, round(rate * CLOSING_SECONDS)))
    first = next(pictures, None)
    if first is None:
        return False
    try:
        with writing_video(path, rate, {"preset": "ultrafast", "crf": "22"}, faststart=True) as video:
            for picture in chain([first], pictures):
                video.add(np.asarray(picture))
    except av.FFmpegError as error:
        raise PrediMemError(f"cannot write {path}: {error.strerror}; --no-video skips it") from error
    return True


def write_animation(path: Path, frames: Iterable[Frame], result: EpisodeResult, method: Method) -> None:
    """A WebP that loops, for a README or a slide. A longer episode is played faster."""
    period = method.settings.spec.period
    stride = max(1, math.ceil(result.seconds / period / ANIMATION_PICTURES))
    board, pictures, frame = _storyboard(result, method, stride * period * ANIMATION_RATE), [], None
    for frame in frames:
        picture = board.draw(frame, frame.number * period)  # each one, or the board would miss keyframes
        if frame.number % stride == 0:
            pictures.append(picture)
    if frame is None:
        raise InputError("the run kept no frame of this episode, so there is nothing to animate")
    durations = [1000 // ANIMATION_RATE] * len(pictures) + [1000 * CLOSING_SECONDS]
    first, *rest = *pictures, board.draw(frame, frame.number * period, last=True)
    try:
        with replacing(path) as scratch:
            # With no key frames after the first, each picture holds only what has changed.
            first.save(scratch, "WEBP", save_all=True, append_images=rest, duration=durations, quality=70, kmax=0)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror or error}") from error


def _storyboard(result: EpisodeResult, method: Method, speed: float) -> Storyboard:
    caption = f"PrediMem  |  {result.task}, seed {result.seed}  |  planner {method.planner}, policy {method.policy}"
    return Storyboard(result, f"{caption}  |  played at {speed:g}x", emptied=method.settings.memory == "notes")


def _pictures(board: Storyboard, journal: Path, period: float, closing: int) -> Iterator[Image.Image]:
    frame = None
    for record in read_journal(journal) if journal.exists() else ():
        if isinstance(record, Frame):
            frame = record
            yield board.draw(frame, frame.number * period)
    if frame:
        yield from repeat(board.draw(frame, frame.number * period, last=True), closing)
