"""LeRobot's `language_persistent` column: an episode's subtasks and memories, each from its timestamp on.

A memory is the whole of what is known. Ours lists the notes, one to a line, as the planner's prompt does.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from predimem.core.notes import changed, clean_change, count_in, split_change
from predimem.core.units import Array
from predimem.data.episode_info import EpisodeInfo

LANGUAGE = "language_persistent"
BEFORE = -1.0  # the timestamp of what was known before the episode began

Row = dict[str, Any]


def rows_of(info: EpisodeInfo, frames: Iterable[int], stamps: Array) -> list[Row]:
    """`frames` has the frame that each of the export's rows shows, and `stamps` its timestamp."""
    shown = np.fromiter(frames, int)
    said: dict[tuple[float, str], str] = {}  # LeRobot refuses two of one style at one time
    for span in info.subtasks:
        if span.start <= shown[-1]:
            said[float(stamps[np.searchsorted(shown, span.start)]), "subtask"] = span.subtask
    notes: dict[str, str] = {}
    for note in info.notes:
        frame = -1 if note.frame is None else note.frame
        if frame <= shown[-1]:
            key, value = split_change(note.text)
            notes[key] = changed(notes.get(key, ""), value)
            stamp = BEFORE if frame < shown[0] else float(stamps[np.searchsorted(shown, frame)])
            said[stamp, "memory"] = "\n".join(f"- {key}: {value}" for key, value in notes.items() if value)
    return [
        {"role": "assistant", "content": text, "style": style, "timestamp": stamp, "camera": None, "tool_calls": None}
        for (stamp, style), text in sorted(said.items())
    ]


def texts_in(rows: Iterable[Row], style: str) -> list[tuple[float, str]]:
    return sorted((row["timestamp"], row["content"] or "") for row in rows if row["style"] == style)


def note_changes(memories: Iterable[tuple[float, str]]) -> Iterator[tuple[float, str]]:
    """The changes that lead from each memory to the next. Raises `ValueError` for one that is no list of notes."""
    before: dict[str, str] = {}
    for stamp, text in memories:
        if not all(line.startswith("- ") for line in text.splitlines()):
            raise ValueError(f"{text!r:.60} is no list of notes")
        now = dict(split_change(line[2:]) for line in text.splitlines())
        for key in before | now:
            old, new = before.get(key, ""), now.get(key, "")
            if old != new:
                first, second = count_in(old or "0"), count_in(new)
                counted = stamp > 0 and first is not None and second is not None and abs(second - first) == 1
                yield stamp, clean_change(f"{key}: {f'{int(new) - int(old or 0):+}' if counted else new}")
        before = now
