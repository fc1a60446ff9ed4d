"""An episode's pictures for its page, within a budget: a video of the cameras, and each frame that the planner saw."""

import io
import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import chain

import av
import numpy as np
from PIL import Image

from predimem.core.errors import InputError
from predimem.core.messages import Frame
from predimem.data.video import VideoWriter, writing_video
from predimem.evaluation.diagnosis.evidence import Evidence
from predimem.evaluation.results import Method

VIDEO_SHARE = 0.3  # of the budget
TILE = 320  # pixels: the most width for a camera in the video. The first has twice that.
MAX_GAP = 1000  # frames that are missing from a journal, for which the video stands still


@dataclass(frozen=True)
class Quality:
    name: str
    jpeg: int = 0  # 0 is lossless
    shrink: int = 1

    def encode(self, picture: Image.Image) -> bytes:
        file = io.BytesIO()
        if self.jpeg:
            picture.reduce(self.shrink).save(file, "JPEG", quality=self.jpeg)
        else:
            picture.save(file, "WEBP", lossless=True, quality=0, method=1)
        return file.getvalue()


QUALITIES = (Quality("pixel for pixel"), Quality("as JPEG", 85), Quality("as JPEG at half size", 70, 2))


@dataclass
class Film:
    cameras: tuple[str, ...]  # in the video
    quality: Quality
    stills: dict[int, bytes] = field(default_factory=dict)
    video: bytes = b""
    left_out: int = 0  # stills that did not fit


class Films(dict[int, Film]):
    """By the `id` of a result, since a run may repeat a seed. `add` is a `Filmer`, and spends `budget` bytes."""

    def __init__(self, method: Method, budget: int) -> None:
        super().__init__()
        self._method, self._budget = method, budget

    def add(self, found: Evidence, frames: Iterable[Frame]) -> None:
        period = self._method.settings.spec.period
        try:
            self[id(found.result)] = shoot(
                frames,
                period=period,
                count=int(found.result.seconds / period) + 1,
                cameras=self._method.planner.cameras,
                needed=_needed(found),
                budget=self._budget,
            )
        except av.FFmpegError as error:
            raise InputError(str(error)) from error


def _needed(found: Evidence) -> set[int]:
    calls = found.trace.calls
    frames = {frame for call in calls for frame in call.keyframes}
    frames |= {frame for call in calls for _, frame, _ in call.notes or () if frame >= 0}
    for finding in found.findings:
        near = calls[max(0, finding.call - 2) : finding.call + 1] if finding.call else calls[-3:]
        frames.update(finding.missing, *(call.recent for call in near))
    return frames


def shoot(  # noqa: PLR0913
    frames: Iterable[Frame],
    *,
    period: float,
    count: int,
    cameras: Sequence[str],
    needed: Collection[int],
    budget: int,
) -> Film:
    """Goes through the frames once, and holds none of them.

    Args:
        count: About how many frames there are.
        cameras: Those of the stills, side by side; the first camera if there are none.
        needed: The frames that keep their stills when not all fit.
        budget: Bytes, for the video and the stills together.
    """
    frames = iter(frames)
    first = next(frames, None)
    if first is None or not first.images:
        raise InputError("no frame was kept")
    cameras = [name for name in cameras if name in first.images] or [next(iter(first.images))]
    room, sample = budget * (1 - VIDEO_SHARE), _beside(first.images, cameras)
    # A table fills up as an episode goes on, so the first frame is among the smallest.
    quality = next((q for q in QUALITIES if 1.2 * count * len(q.encode(sample)) <= room), QUALITIES[-1])
    film, file = Film(tuple(first.images), quality), io.BytesIO()
    bits = str(max(8 * int(budget * VIDEO_SHARE / count / period), 8000))
    options = {"preset": "veryfast", "crf": "24", "maxrate": bits, "bufsize": bits, "g": "20"}
    with writing_video(file, Fraction(1 / period).limit_denominator(1000), options) as video:
        mosaic = _Mosaic(first, video)
        for frame in chain([first], frames):
            film.stills[frame.number] = quality.encode(_beside(frame.images, cameras))
            mosaic.add(frame)
    film.video = file.getvalue()
    if len(film.video) > budget / 2:
        film.video = b""
    spare = budget - len(film.video)
    for number in sorted(film.stills, key=lambda number: number not in needed):
        spare -= len(film.stills[number])
        if spare < 0:
            del film.stills[number]
            film.left_out += 1
    return film


def _beside(images: Mapping[str, np.ndarray], cameras: Sequence[str]) -> Image.Image:
    pictures = [Image.fromarray(images[name]) for name in cameras]
    row, left = Image.new("RGB", (sum(p.width for p in pictures), max(p.height for p in pictures))), 0
    for picture in pictures:
        row.paste(picture, (left, 0))
        left += picture.width
    return row


class _Mosaic:
    """The cameras in one video, whose time is the episode's. Of several, the first is large."""

    def __init__(self, first: Frame, video: VideoWriter) -> None:
        height, width = next(iter(first.images.values())).shape[:2]
        others = len(first.images) - 1
        scale = min(1.0, (TILE if others else 2 * TILE) / width)
        width, height = (2 * max(1, round(side * scale / 2)) for side in (width, height))
        large = 2 if others else 1
        self._size = width * (large + math.ceil(others / 2)), height * large
        beside = [(width * (2 + index // 2), height * (index % 2), width, height) for index in range(others)]
        self._boxes = dict(zip(first.images, [(0, 0, width * large, height * large), *beside], strict=True))
        self._video = video
        self._last: Image.Image | None = None

    def add(self, frame: Frame) -> None:
        picture = Image.new("RGB", self._size)
        for name, (left, top, width, height) in self._boxes.items():
            if name in frame.images:
                tile = Image.fromarray(frame.images[name]).resize((width, height), Image.Resampling.BILINEAR)
                picture.paste(tile, (left, top))
        # Where frames are missing, the video stands still.
        for number in range(max(self._video.next, frame.number - MAX_GAP), frame.number + 1):
            self._video.add(np.asarray(picture if number == frame.number else self._last or picture), number)
        self._last = picture
