"""Writes an episode's subtasks and keyframes into its folder's `labels.csv`, and keeps all else that is there."""

import hashlib
import shutil
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from predimem.core.errors import InputError, RefusedError
from predimem.core.messages import DONE, WATCH
from predimem.core.units import Array
from predimem.data.episode import SUFFIX, EpisodeInfo, Span, StoredEpisode
from predimem.data.labels.csv_update import rows_for
from predimem.data.labels.edits import SLACK, Source, group_of, source_of
from predimem.data.labels.labels_csv import NAME, Row, Sheet, key_of, read_sheet, write_sheet
from predimem.data.labels.seconds import seconds_within

Label = tuple[int, str]  # a frame, and a subtask's text


def revision(episode: StoredEpisode) -> str:
    """Changes with the episode's file and with the labels that can be edited, however the rows spell them."""
    state = episode.unedited_fingerprint, episode.info.subtasks, episode.info.keyframes
    return hashlib.sha256(repr(state).encode()).hexdigest()[:16]


def save_labels(path: Path, seen: str, subtasks: Sequence[Span], keyframes: Sequence[int]) -> Path | None:
    """`seen` is the revision that was edited. Returns a copy of the old file, if its layout could not be kept."""
    episode, sheet = StoredEpisode(path), read_sheet(path.parent)
    if revision(episode) != seen:
        raise RefusedError(
            f"this episode's labels in {NAME} were changed elsewhere meanwhile; save again to merge them"
        )
    wanted = _checked(episode.info, subtasks, keyframes)
    times = episode.signals().frame_times
    copies = rows_for(path.name, StoredEpisode(path, edits=False).info, times, Source.COPY, sheet.delimiter)
    fresh = rows_for(path.name, wanted, times, Source.COPY, sheet.delimiter)
    rows, own = list(sheet.rows), sheet.rows_of(path.name)
    for kind, field in (("subtask", "subtasks"), ("keyframe", "keyframes")):
        if getattr(wanted, field) != getattr(episode.info, field):
            old = [row for row in own if row.kind == kind]
            new = _merged(old, copies[kind], fresh[kind], np.round(times, 2))
            rows = _replaced(rows, old, new, own)
    if rows == list(sheet.rows):
        return None
    with tempfile.TemporaryDirectory() as scratch:
        _rehearse(replace(sheet, path=Path(scratch) / NAME, rows=rows), path, wanted, episode.info)
        copy = _keep_layout(sheet, Path(scratch))
    write_sheet(replace(sheet, rows=rows))
    return copy


def _checked(info: EpisodeInfo, subtasks: Sequence[Span], keyframes: Sequence[int]) -> EpisodeInfo:
    for kind, frames, had in (
        ("subtask", [s.start for s in subtasks], info.subtasks),
        ("keyframe", keyframes, info.keyframes),
    ):
        if list(frames) != sorted(set(frames)) or not all(0 <= frame < info.frames for frame in frames):
            raise InputError(f"each {kind} needs a frame of its own, in order, from 0 to {info.frames - 1}")
        if had and not frames:
            raise InputError(f"keep at least one {kind}: in {NAME}, none means the episode's own")
    if subtasks and subtasks[0].start:
        raise InputError("the first subtask must start at frame 0")
    return info.model_copy(update={"subtasks": tuple(subtasks), "keyframes": tuple(keyframes)})


def _merged(old: list[Row], copies: list[Row], fresh: list[Row], times: Array) -> list[Row]:
    """A row that was moved or reworded keeps its other cells. One that goes leaves them as a note."""

    def frame(row: Row) -> int | None:
        try:
            return int(np.argmin(np.abs(times - seconds_within(row.time, float(times[-1]) + SLACK))))
        except ValueError:
            return None

    kind = fresh[0].kind
    # With no rows yet, the episode's own labels are what was edited, and they say who made them.
    left = old or list(copies)
    by = copies[0].by if copies and source_of(group_of(old, kind)) is Source.COPY else None
    likenesses: list[Callable[[Row], object]] = [frame]
    if kind == "subtask":
        likenesses = [lambda row: (frame(row), row.text.casefold()), lambda row: row.text.casefold(), frame]
    merged: dict[int, Row] = {}
    for likeness in likenesses:
        keys = list(map(likeness, left))
        for place, row in enumerate(fresh):
            if place not in merged and (key := likeness(row)) in keys:
                index = keys.index(key)
                before, left = left[index], left[:index] + left[index + 1 :]
                del keys[index]
                merged[place] = replace(
                    before,
                    time=before.time if frame(before) == frame(row) else row.time,
                    text=row.text if kind == "subtask" else before.text,
                    by=before.by if by is None or not before.check else by,
                )
    # The old checksum no longer fits, and a new row has none: that is how a person's edit is known.
    rows = [merged.get(place) or replace(row, by="", check="") for place, row in enumerate(fresh)]
    remarked = (row for row in left if row.extra or (row.text and kind == "keyframe"))
    return rows + [replace(row, kind="note", by="", check="") for row in remarked]


def _replaced(rows: list[Row], old: list[Row], new: list[Row], own: list[Row]) -> list[Row]:
    """In the place of the first old row; or else after the episode's other rows; or else at the end."""
    gone, near = set(map(id, old)), set(map(id, own))
    after = max((index + 1 for index, row in enumerate(rows) if id(row) in near), default=len(rows))
    place = next((index for index, row in enumerate(rows) if id(row) in gone), after)
    return rows[:place] + new + [row for row in rows[place:] if id(row) not in gone]


def _rehearse(sheet: Sheet, path: Path, wanted: EpisodeInfo, before: EpisodeInfo) -> None:
    """A row that the readers refuse would make the episode unreadable, so they are shown a copy first."""
    needed = {key_of(path.name), *(key_of(row.episode) for row in sheet.rows if not row.check)}
    for other in path.parent.glob(f"*{SUFFIX}"):
        if key_of(other.name) in needed:
            sheet.path.with_name(other.name).symlink_to(other.absolute())
    write_sheet(sheet)
    try:
        read = StoredEpisode(sheet.path.with_name(path.name)).info
    except InputError as error:
        raise InputError(str(error).removeprefix(f"{sheet.path}, row ").partition(": ")[2]) from None
    if read.keyframes != wanted.keyframes or [s.start for s in read.subtasks] != [s.start for s in wanted.subtasks]:
        raise InputError(f"{NAME} keeps times to 0.01 s, and cannot tell these frames from their neighbours")
    for got, span in zip(read.subtasks, wanted.subtasks, strict=True):
        if got.subtask != " ".join(span.subtask.split()) and span.subtask not in {s.subtask for s in before.subtasks}:
            fixed = got.subtask in (WATCH, DONE)
            reason = (
                "" if fixed else f", as in the other rows of {NAME}; write it so, or change it there in all of them"
            )
            raise InputError(f"{span.subtask!r} is always read as {got.subtask!r}{reason}")


def _keep_layout(sheet: Sheet, scratch: Path) -> Path | None:
    """Titles, blank rows, empty columns and the encoding are not written again."""
    write_sheet(replace(sheet, path=scratch / NAME))
    if not sheet.path.exists() or sheet.path.read_bytes() == (scratch / NAME).read_bytes():
        return None
    copy = sheet.path.with_name(f"{NAME}.{time.strftime('%Y%m%d-%H%M%S')}.bak")
    try:
        shutil.copy2(sheet.path, copy)
    except OSError as error:
        raise InputError(f"cannot write {copy}: {error.strerror}; label a copy that you may write to") from error
    return copy
