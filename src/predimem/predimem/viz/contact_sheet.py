"""One picture of an episode: its subtasks along a timeline, and its keyframes."""

import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from predimem.core.files import replacing
from predimem.core.units import Array
from predimem.data.episode import StoredEpisode
from predimem.data.labels.scene_change import scene_camera
from predimem.viz.drawing import (
    BACKGROUND,
    CYAN,
    GREEN,
    MUTED,
    RED,
    TEXT,
    Bar,
    Tile,
    draw_strip,
    draw_text,
    draw_timeline,
)

COLUMNS, TILE, GAPS, MARGIN = 6, (208, 156), (8, 60), 16
INNER = COLUMNS * (TILE[0] + GAPS[0]) - GAPS[0]
LINE = 18
MAX_TILES, MAX_PROBLEMS = 120, 6
COLOURS = (CYAN, GREEN, "#f59a5c", "#c39bf2", "#f28bb5", "#b9d957", "#7f9cf5", "#d9c2a0", "#56c2b5", "#e0e0e0")


def write_contact_sheet(folder: Path, episode: StoredEpisode, name: str, times: Array, problems: Sequence[str]) -> Path:
    sheet, path = _draw(episode, name, times, problems), (folder / name).with_suffix(".jpg")
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch:
        sheet.save(scratch, "JPEG", quality=88, subsampling=0)
    return path


def _draw(episode: StoredEpisode, name: str, times: Array, problems: Sequence[str]) -> Image.Image:
    """It also shows the frames at which a subtask starts, since those are what a person must judge."""
    info, due = episode.info, episode.info.subtask_of_each_frame()
    starts = [span.start for span in info.subtasks]
    frames = sorted({*info.keyframes, *starts})
    if len(frames) < COLUMNS:  # too few to label by
        frames = sorted({*frames, *np.linspace(0, info.frames - 1, 2 * COLUMNS).astype(int).tolist()})
    shown = frames[:: math.ceil(len(frames) / MAX_TILES)]
    left_out = f", {len(shown)} of {len(frames)} pictures shown" if len(shown) < len(frames) else ""
    camera = scene_camera(info.cameras)
    about = f"{times[-1]:.1f} s, {len(info.keyframes)} keyframes, subtasks: {info.labelled_by or 'none'}{left_out}"
    lines = [(f"{name}, {camera}: {about}", MUTED), (info.instruction, TEXT)]
    lines += [(problem, RED) for problem in problems[:MAX_PROBLEMS]]
    colours = {text: COLOURS[at % len(COLOURS)] for at, text in enumerate(dict.fromkeys(due))}

    def bar(start: int, end: int, colour: str, text: str = "") -> Bar:
        return Bar(times[min(start, info.frames - 1)], times[min(end, info.frames - 1)], colour, text)

    def tile(frame: int, pixels: np.ndarray) -> Tile:
        kept, text = frame in info.keyframes, due[frame] if due else ""
        marks = [f"{times[frame]:.2f} s", *["keyframe"] * kept, *["subtask starts"] * (frame in starts)]
        return Tile(Image.fromarray(pixels), ", ".join(marks), kept, text, colours.get(text, TEXT))

    top = MARGIN + LINE * len(lines) + 72
    height = top + math.ceil(len(shown) / COLUMNS) * (TILE[1] + GAPS[1])
    sheet = Image.new("RGB", (INNER + 2 * MARGIN, height), BACKGROUND)
    pen = ImageDraw.Draw(sheet)
    for row, (text, colour) in enumerate(lines):
        draw_text(pen, (MARGIN, MARGIN + row * LINE, INNER, LINE), text, colour, 14)
    ends = [*starts[1:], info.frames]
    draw_timeline(
        pen,
        (MARGIN, top - 60, INNER),
        max(float(times.max()), 1e-3),
        subtasks=[bar(start, end, colours[due[start]], due[start]) for start, end in zip(starts, ends, strict=False)],
        keyframes=times[list(info.keyframes)].tolist(),
        interventions=[bar(each.start, each.end, RED) for each in info.stretches],
    )
    draw_strip(sheet, (MARGIN, top, *TILE), map(tile, shown, episode.images(camera, shown)), COLUMNS, GAPS)
    return sheet
