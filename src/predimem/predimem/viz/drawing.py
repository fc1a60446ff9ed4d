"""What contact sheets, videos and the console's image topics are made of: text, a strip of keyframes, a timeline."""

import bisect
import math
from collections.abc import Iterable, Sequence
from functools import cache
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont

BACKGROUND, RULE, TEXT, MUTED = "#14171c", "#333a45", "#eef1f5", "#8d97a5"
CYAN, YELLOW, GREEN, RED = "#5fd0f0", "#f5c84c", "#5bd68a", "#f2706b"
LEADING = 3  # pixels between lines
SMALLEST = 11  # type size
CAPTION = 16  # pixels for a tile's caption
MAX_TEXT = 2000  # characters

Box = tuple[float, float, float, int]  # left, top, width, height


class Tile(NamedTuple):
    picture: Image.Image | None
    caption: str
    marked: bool = False
    note: str = ""  # under the caption
    note_colour: str = TEXT


class Bar(NamedTuple):
    start: float  # seconds
    end: float
    colour: str
    text: str = ""


@cache
def font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


def draw_text(pen: ImageDraw.ImageDraw, box: Box, text: str, colour: str, size: int) -> None:
    """Wraps the text into the box, in smaller type if it must, and cuts what still does not fit."""
    left, top, width, height = box
    while len(lines := _wrap(text, size, width)) > (room := max(1, height // (size + LEADING))) and size > SMALLEST:
        size -= 1
    for row, line in enumerate([*lines[: room - 1], " ".join(lines[room - 1 :])]):
        pen.text((left, top + row * (size + LEADING)), _cut(line, size, width), colour, font(size))


def _wrap(text: str, size: int, width: float) -> list[str]:
    lines: list[str] = []
    for word in text[:MAX_TEXT].split():
        if lines and font(size).getlength(f"{lines[-1]} {word}") <= width:
            lines[-1] += f" {word}"
        else:
            lines.append(word)
    return lines


def _cut(text: str, size: int, width: float) -> str:
    if font(size).getlength(text) <= width:
        return text
    fitting = bisect.bisect(range(len(text)), width, key=lambda length: font(size).getlength(f"{text[:length]}...")) - 1
    return f"{text[:fitting]}..." if fitting > 0 else ""


def draw_strip(
    canvas: Image.Image, first: tuple[int, int, int, int], tiles: Iterable[Tile], columns: int, gaps: tuple[int, int]
) -> None:
    """Frames in rows, of which `first` is the first one's box. Captions go in the gap between rows, if they fit."""
    (left, top, width, height), (across, below), pen = first, gaps, ImageDraw.Draw(canvas)
    for index, tile in enumerate(tiles):
        row, column = divmod(index, columns)
        x, y = left + column * (width + across), top + row * (height + below)
        if tile.picture:
            picture = tile.picture.resize(fit(tile.picture.size, (width, height)), Image.Resampling.BILINEAR)
            canvas.paste(picture, (x + (width - picture.width) // 2, y + (height - picture.height) // 2))
        if tile.marked:
            pen.rectangle((x - 2, y - 2, x + width + 1, y + height + 1), outline=YELLOW, width=2)
        if below >= CAPTION:
            draw_text(pen, (x, y + height + 2, width, CAPTION), tile.caption, YELLOW if tile.marked else MUTED, 12)
            draw_text(pen, (x, y + height + 2 + CAPTION, width, below - CAPTION - 4), tile.note, tile.note_colour, 13)


def fit(size: tuple[int, int], room: tuple[int, int]) -> tuple[int, int]:
    """The largest size of the same shape that fits, and at least a pixel."""
    scale = min(room[0] / size[0], room[1] / size[1])
    return max(1, round(size[0] * scale)), max(1, round(size[1] * scale))


def draw_timeline(  # noqa: PLR0913
    pen: ImageDraw.ImageDraw,
    place: tuple[int, int, int],
    length: float,
    *,
    subtasks: Sequence[Bar],
    keyframes: Sequence[float],
    interventions: Sequence[Bar],
) -> None:
    """Keyframes above the subtasks; under them, where the operator stepped in. Times are seconds."""
    left, top, width = place

    def x(seconds: float) -> float:
        return left + width * max(seconds, 0) / length

    pen.rectangle((x(0), top + 10, x(length), top + 28), RULE)
    for bars, upper, lower in ((subtasks, top + 10, top + 28), (interventions, top + 30, top + 33)):
        for bar in bars:
            start, end = x(bar.start), max(x(bar.start), x(bar.end) - 2)
            pen.rectangle((start, upper, end, lower), bar.colour)
            draw_text(pen, (start + 3, upper + 2, end - start - 5, 0), bar.text, BACKGROUND, 12)
    for at in map(x, keyframes):
        pen.polygon([(at - 4, top), (at + 4, top), (at, top + 8)], YELLOW)
    step = next(step * 10**power for power in range(7) for step in (1, 2, 5) if length / (step * 10**power) <= 25)
    for second in range(0, math.floor(length) + 1, step):
        pen.line((x(second), top + 29, x(second), top + 36), MUTED)
        pen.text((x(second), top + 37), str(second), MUTED, font(SMALLEST), anchor="ma")
