"""One picture of an episode: its subtasks along a time line, and its keyframes."""

import bisect
import io
import math
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from predimem.core.files import write_atomically
from predimem.core.units import Array
from predimem.data.episode import StoredEpisode
from predimem.data.labels.scene_change import scene_camera

COLUMNS, TILE, GAP, MARGIN = 6, (208, 156), 8, 16
WIDTH = 2 * MARGIN + COLUMNS * (TILE[0] + GAP) - GAP
CAPTION, LINE = 52, 18
MAX_TILES, MAX_PROBLEMS = 120, 6
BACKGROUND, TEXT, MUTED, YELLOW, RED = "#14171c", "#eef1f5", "#8d97a5", "#f5c84c", "#f2706b"
COLOURS = ("#5fd0f0", "#5bd68a", "#f59a5c", "#c39bf2", "#f28bb5", "#b9d957", "#7f9cf5", "#d9c2a0", "#56c2b5", "#e0e0e0")


def write_sheet(folder: Path, episode: StoredEpisode, name: str, times: Array, problems: Sequence[str]) -> Path:
    picture, path = draw_sheet(episode, name, times, problems), (folder / name).with_suffix(".jpg")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_atomically(path, picture)
    return path


def draw_sheet(episode: StoredEpisode, name: str, times: Array, problems: Sequence[str]) -> bytes:
    """A JPEG. It also shows the frames at which a subtask starts, since those are what a person must judge."""
    info, due = episode.info, episode.info.subtask_of_each_frame()
    frames = sorted({*info.keyframes, *(span.start for span in info.subtasks)})
    if len(frames) < COLUMNS:  # too few to label by
        frames = sorted({*frames, *np.linspace(0, info.frames - 1, 2 * COLUMNS).astype(int).tolist()})
    shown = frames[:: math.ceil(len(frames) / MAX_TILES)]
    left_out = f", {len(shown)} of {len(frames)} pictures shown" if len(shown) < len(frames) else ""
    camera = scene_camera(info.cameras)
    about = f"{times[-1]:.1f} s, {len(info.keyframes)} keyframes, subtasks: {info.labelled_by or 'none'}{left_out}"
    lines = [(f"{name}, {camera}: {about}", MUTED), (info.instruction, TEXT)]
    lines += [(problem, RED) for problem in problems[:MAX_PROBLEMS]]
    top = MARGIN + LINE * len(lines) + 72
    sheet = Image.new("RGB", (WIDTH, top + math.ceil(len(shown) / COLUMNS) * (TILE[1] + CAPTION + GAP)), BACKGROUND)
    pen = ImageDraw.Draw(sheet)
    for row, (text, colour) in enumerate(lines):
        pen.text((MARGIN, MARGIN + row * LINE), _cut(text, WIDTH - 2 * MARGIN, 14), colour, _font(14))
    colours = {text: COLOURS[at % len(COLOURS)] for at, text in enumerate(dict.fromkeys(due))}
    _time_line(pen, episode, times, colours, top - 60)
    starts = {span.start for span in info.subtasks}
    for index, (frame, pixels) in enumerate(zip(shown, episode.images(camera, shown), strict=True)):
        row, column = divmod(index, COLUMNS)
        x, y = MARGIN + column * (TILE[0] + GAP), top + row * (TILE[1] + CAPTION + GAP)
        picture = ImageOps.contain(Image.fromarray(pixels), TILE)
        sheet.paste(picture, (x + (TILE[0] - picture.width) // 2, y + (TILE[1] - picture.height) // 2))
        kept = frame in info.keyframes
        if kept:
            pen.rectangle((x - 2, y - 2, x + TILE[0] + 1, y + TILE[1] + 1), outline=YELLOW, width=2)
        marks = [f"{times[frame]:.2f} s", *["keyframe"] * kept, *["subtask starts"] * (frame in starts)]
        pen.text((x, y + TILE[1] + 4), "   ".join(marks), YELLOW if kept else MUTED, _font(12))
        for line, text in enumerate(_two_lines(due[frame]) if due else ()):
            pen.text((x, y + TILE[1] + 20 + 15 * line), text, colours[due[frame]], _font(13))
    file = io.BytesIO()
    sheet.save(file, "JPEG", quality=88, subsampling=0)
    return file.getvalue()


def _time_line(
    pen: ImageDraw.ImageDraw, episode: StoredEpisode, times: Array, colours: dict[str, str], top: int
) -> None:
    """Keyframes above the subtasks; under them, where the operator stepped in."""
    info, length = episode.info, max(float(times.max()), 1e-3)

    def x(seconds: float) -> float:
        return MARGIN + (WIDTH - 2 * MARGIN) * max(seconds, 0) / length

    def across(start: int, end: int) -> tuple[float, float]:
        left = x(times[min(start, info.frames - 1)])
        return left, max(left, x(times[min(end, info.frames - 1)]) - 2)

    pen.rectangle((x(0), top + 10, x(length), top + 28), "#333a45")
    for span, end in zip(info.subtasks, [*(span.start for span in info.subtasks[1:]), info.frames], strict=False):
        left, right = across(span.start, end)
        pen.rectangle((left, top + 10, right, top + 28), colours[span.subtask])
        pen.text((left + 3, top + 12), _cut(span.subtask, right - left - 5, 12), BACKGROUND, _font(12))
    for stretch in info.stretches:
        left, right = across(stretch.start, stretch.end)
        pen.rectangle((left, top + 30, right, top + 33), RED)
    for at in (x(times[frame]) for frame in info.keyframes):
        pen.polygon([(at - 4, top), (at + 4, top), (at, top + 8)], YELLOW)
    step = next(step * 10**power for power in range(7) for step in (1, 2, 5) if length / (step * 10**power) <= 25)
    for second in range(0, math.floor(length) + 1, step):
        pen.line((x(second), top + 29, x(second), top + 36), MUTED)
        pen.text((x(second), top + 37), str(second), MUTED, _font(11), anchor="ma")


def _two_lines(text: str) -> list[str]:
    words = text.split()
    fitting = max((n for n in range(1, len(words) + 1) if _width(" ".join(words[:n]), 13) <= TILE[0]), default=1)
    return [_cut(" ".join(part), TILE[0], 13) for part in (words[:fitting], words[fitting:])]


def _cut(text: str, width: float, size: int) -> str:
    text = " ".join(text.split())[:300]
    if _width(text, size) <= width:
        return text
    fitting = bisect.bisect(range(len(text)), width, key=lambda length: _width(text[:length] + "...", size)) - 1
    return text[:fitting] + "..." if fitting > 0 else ""


def _width(text: str, size: int) -> float:
    return _font(size).getlength(text)


@cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)
