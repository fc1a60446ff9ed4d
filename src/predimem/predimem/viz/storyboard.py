"""Draws the pictures of a run's video: the cameras, the instruction, the subtask, the stages and the bank."""

import math
from collections.abc import Mapping, Sequence

from PIL import Image, ImageDraw

from predimem.core.messages import Frame
from predimem.monitor.result import EpisodeResult, Event
from predimem.viz.drawing import (
    BACKGROUND,
    CAPTION,
    CYAN,
    GREEN,
    MUTED,
    RED,
    RULE,
    TEXT,
    Tile,
    draw_strip,
    draw_text,
    fit,
    font,
)

WIDTH, HEIGHT = 832, 768  # the twin's three cameras fit unscaled, which keeps them sharp and the encoding quick
MARGIN, GAP = 20, 12
INNER = WIDTH - 2 * MARGIN
CAMERAS_TOP, CAMERAS_HEIGHT = 100, 192
SUBTASK_TOP, BANK_TOP = 306, 402
STRIP_TOP, STRIP_HEIGHT = BANK_TOP + 22, HEIGHT - BANK_TOP - 22 - MARGIN
HOLES = 14  # the film's perforated edge
MAX_CAPTIONED = 75  # keyframes; more are too small for a number each
FILM = "#050608"


class Storyboard:
    """All but the cameras and the clock changes only at an event, and is drawn only then.

    Args:
        emptied: Each instruction has a bank of its own, as with notes. Otherwise only the last bank's frames are drawn.
    """

    def __init__(self, result: EpisodeResult, caption: str, *, emptied: bool = False) -> None:
        self._result = result
        self._events = [e for e in result.events if e.kind in ("subtask", "keyframe", "stage", "instruction")]
        self._caption = caption
        self._banks: list[list[int]] = [[]]  # one for each instruction
        for event in self._events:
            if event.kind == "instruction":
                self._banks.append([])
            elif event.kind == "keyframe":
                self._banks[-1].append(event.frame)
        if not emptied or len(self._banks) == 1:
            self._banks = [list(result.keyframes)] * len(self._banks)
        self._wanted = {number for bank in self._banks for number in bank}
        self._keyframes: dict[int, Image.Image] = {}
        self._panel: tuple[tuple[int, bool], Image.Image] | None = None

    def draw(self, frame: Frame, seconds: float, *, last: bool = False) -> Image.Image:
        if frame.number in self._wanted:
            self._keyframes[frame.number] = Image.fromarray(next(iter(frame.images.values())))
        events = [event for event in self._events if last or event.seconds <= seconds]
        if self._panel is None or self._panel[0] != (len(events), last):
            self._panel = (len(events), last), self._draw_panel(frame, events, last=last)
        picture = self._panel[1].copy()
        for pixels, (left, top, width, height) in zip(frame.images.values(), _camera_boxes(frame), strict=True):
            picture.paste(Image.fromarray(pixels).resize((width, height), Image.Resampling.BILINEAR), (left, top))
        ImageDraw.Draw(picture).text((WIDTH - MARGIN, 12), f"{seconds:.1f} s", MUTED, font(14), anchor="ra")
        return picture

    def _draw_panel(self, frame: Frame, events: Sequence[Event], *, last: bool) -> Image.Image:
        panel = Image.new("RGB", (WIDTH, HEIGHT), BACKGROUND)
        pen, result = ImageDraw.Draw(panel), self._result
        draw_text(pen, (MARGIN, 12, INNER - 60, 18), self._caption, MUTED, 13)
        instruction = next((e.text for e in reversed(events) if e.kind == "instruction"), result.instruction)
        draw_text(pen, (MARGIN, 33, INNER, 46), instruction, TEXT, 17)
        for name, (left, top, width, _) in zip(frame.images, _camera_boxes(frame), strict=True):
            draw_text(pen, (left, top - 17, width, 16), name, MUTED, 12)

        box = (MARGIN, SUBTASK_TOP + 20, INNER // 2 - GAP, 64)
        pen.text((MARGIN, SUBTASK_TOP), "OUTCOME" if last else "SUBTASK", MUTED, font(12))
        if last:
            verdict = f"{result.outcome}: {result.reason}" if result.reason else result.outcome
            draw_text(pen, box, verdict, GREEN if result.success else RED, 24)
        else:
            draw_text(pen, box, next((e.text for e in reversed(events) if e.kind == "subtask"), ""), CYAN, 24)
        _draw_stages(pen, result.stages, sum(event.kind == "stage" for event in events))
        bank = self._banks[sum(event.kind == "instruction" for event in events)]
        oldest = min(bank, default=0)
        self._keyframes = {number: picture for number, picture in self._keyframes.items() if number >= oldest}
        kept = [event.frame for event in events if event.kind == "keyframe" and event.frame in self._keyframes]
        _draw_bank(panel, {number: self._keyframes[number] for number in kept}, len(bank))
        return panel


def _camera_boxes(frame: Frame) -> list[tuple[int, int, int, int]]:
    cell = (INNER + GAP) // len(frame.images)
    boxes = []
    for index, pixels in enumerate(frame.images.values()):
        width, height = fit((pixels.shape[1], pixels.shape[0]), (cell - GAP, CAMERAS_HEIGHT))
        boxes.append((MARGIN + index * cell, CAMERAS_TOP, width, height))
    return boxes


def _draw_stages(pen: ImageDraw.ImageDraw, stages: Sequence[str], finished: int) -> None:
    left, width = WIDTH // 2 + GAP, INNER // 2 - GAP
    pen.text((left, SUBTASK_TOP), f"STAGES  {finished} of {len(stages)}", MUTED, font(12))
    for index in range(len(stages)):
        cell = (width + 4) / len(stages)
        box = (left + index * cell, SUBTASK_TOP + 24, left + index * cell + max(cell - 4, 1), SUBTASK_TOP + 34)
        pen.rounded_rectangle(box, 3, GREEN if index < finished else RULE)
    if 0 < finished <= len(stages):
        draw_text(pen, (left, SUBTASK_TOP + 42, width, 20), f"done: {stages[finished - 1]}", GREEN, 15)
    if finished < len(stages):
        draw_text(pen, (left, SUBTASK_TOP + 64, width, 20), f"next: {stages[finished]}", MUTED, 15)


def _draw_bank(panel: Image.Image, keyframes: Mapping[int, Image.Image], final: int) -> None:
    """The pictures are sized for the final count, so that none moves when another is added."""
    pen = ImageDraw.Draw(panel)
    pen.text((MARGIN, BANK_TOP), f"KEYFRAME BANK  {len(keyframes)}", MUTED, font(12))
    pen.rectangle((MARGIN, STRIP_TOP, WIDTH - MARGIN, STRIP_TOP + STRIP_HEIGHT), FILM)
    for x in range(MARGIN + 6, WIDTH - MARGIN - 8, 20):
        for y in (STRIP_TOP + 4, STRIP_TOP + STRIP_HEIGHT - 10):
            pen.rounded_rectangle((x, y, x + 9, y + 6), 1, RULE)
    if not keyframes:
        return
    room, shape = STRIP_HEIGHT - 2 * HOLES, next(iter(keyframes.values())).size
    below = CAPTION + 2 if final <= MAX_CAPTIONED else 4
    (width, height), rows = max(
        (fit(shape, ((INNER - 4) // math.ceil(final / rows) - 4, room // rows - below)), rows) for rows in range(1, 9)
    )
    first = MARGIN + 4, STRIP_TOP + HOLES + (room - rows * (height + below)) // 2 + 2, width, height
    newest = list(keyframes)[-1]
    tiles = [Tile(picture, str(number), number == newest) for number, picture in keyframes.items()]
    draw_strip(panel, first, tiles, math.ceil(final / rows), (4, below))
