"""Changes a folder's `labels.csv`, for `dataset label` and for the console. What people have written in it stays."""

import hashlib
import shutil
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np

from predimem.core.errors import InputError, RefusedError
from predimem.core.messages import DONE, WATCH
from predimem.core.units import Array
from predimem.data.episode import SUFFIX, StoredEpisode
from predimem.data.episode_info import EpisodeInfo, Span
from predimem.data.labels.edits import SLACK, RowSource, group_of, signed, source_of
from predimem.data.labels.labels_csv import (
    LABELS,
    MOMENTS,
    NAME,
    Row,
    Sheet,
    key_of,
    read_sheet,
    seconds_within,
    write_sheet,
)

Groups = dict[str, list[Row]]  # by kind


@dataclass(frozen=True)
class NewRows:
    """For one episode. The rows of a kind that none of these has stay as they are."""

    copies: Groups = field(default_factory=dict)  # the labels in the episode's file
    made: Groups = field(default_factory=dict)  # by a rule or a model; an empty group withdraws those made before
    edited: Groups = field(default_factory=dict)  # by a person; only these replace what a person has written


def rows_for(name: str, info: EpisodeInfo, times: Array, source: RowSource, delimiter: str) -> Groups:
    def row(kind: str, frame: int | None, text: str = "", by: str = "") -> Row:
        time = "" if frame is None else f"{max(times[frame], 0) if frame else 0:.2f}"
        # A spreadsheet that saves semicolons reads decimal commas, and would take 1.20 for a date.
        time = time.replace(".", ",") if delimiter == ";" else time
        return Row(" ".join(name.split()), kind, time, " ".join(text.split()), " ".join(by.split()))

    groups = {
        "instruction": [row("instruction", None, info.instruction)],
        # A row without a text waits to be filled in.
        "subtask": [row("subtask", span.start, span.subtask, info.labelled_by) for span in info.subtasks]
        or [row("subtask", 0)],
        "keyframe": [row("keyframe", frame) for frame in info.keyframes],
        "remember": [row("remember", note.frame, note.text) for note in info.notes],
        "failure": [row("failure", frame) for frame in info.failures],
    }
    return {kind: signed(rows, source) for kind, rows in groups.items()}


def update(folder: Path, episodes: Mapping[str, NewRows], check: Callable[[Sheet], None] | None = None) -> Path | None:
    """Returns a copy of the old file, if its layout could not be kept.

    The file is read again first, since somebody may have saved it while a model was at work. `check` is given the new
    one in a scratch folder, and may refuse it.
    """
    sheet = read_sheet(folder)
    rows = _merged(sheet, episodes)
    if Counter(map(_cells, rows)) == Counter(map(_cells, sheet.rows)):
        return None
    with tempfile.TemporaryDirectory() as scratch:
        draft = replace(sheet, path=Path(scratch) / NAME)
        if check:
            check(replace(draft, rows=rows))
        write_sheet(draft)
        # Titles, blank rows, empty columns and the encoding are not written again.
        own_layout = sheet.path.exists() and sheet.path.read_bytes() != draft.path.read_bytes()
    copy = _back_up(sheet.path) if own_layout else None
    write_sheet(replace(sheet, rows=rows))
    return copy


def _merged(sheet: Sheet, episodes: Mapping[str, NewRows]) -> list[Row]:
    """A new group takes the old one's place, or else follows the episode's other rows, or else goes at the end."""
    present = {key_of(path.name) for path in sheet.path.parent.iterdir()}
    slots = {row.number: [row] for row in sheet.rows}
    for key, rows in sheet.episodes.items():
        if key not in present and not _worth_keeping(rows):
            slots |= {row.number: [] for row in rows}
    end: list[Row] = []
    for name, new in sorted(episodes.items()):
        own, following = sheet.rows_of(name), []
        for kind in LABELS:
            old = [row for row in own if row.kind == kind]
            if (group := _replacement(old, kind, new)) is None:
                continue
            slots |= {row.number: group if row is old[0] else [] for row in old}
            following += [] if old else group
        (slots[own[-1].number] if own else end).extend(following)
    return [row for slot in (*slots.values(), end) for row in slot]


def _replacement(old: list[Row], kind: str, new: NewRows) -> list[Row] | None:
    if kind in new.edited:
        return list(new.edited[kind])
    source, rows = source_of(group_of(old, kind)), new.made.get(kind) or new.copies.get(kind)
    if rows is None or source is RowSource.EDITED or (source is RowSource.MADE and kind not in new.made):
        return None
    same = Counter((row.check.lower(), row.by) for row in old) == Counter((row.check, row.by) for row in rows)
    return None if same else rows + _notes(old)


def _notes(leaving: Iterable[Row]) -> list[Row]:
    return [replace(row, kind="note", by="", check="") for row in leaving if _remarked(row)]


def _cells(row: Row) -> tuple[str, ...]:
    return row.episode, row.kind, row.time, row.text, row.by, row.check


def _worth_keeping(rows: Sequence[Row]) -> bool:
    """Of an episode that is gone. It may be imported again."""
    return any(map(_remarked, rows)) or any(source_of(group_of(rows, kind)) is not RowSource.COPY for kind in LABELS)


def _remarked(row: Row) -> bool:
    return bool(row.extra or (row.text and row.kind in (*MOMENTS, "note")))


def _back_up(path: Path) -> Path:
    copy = path.with_name(f"{NAME}.{time.strftime('%Y%m%d-%H%M%S')}.bak")
    try:
        shutil.copy2(path, copy)
    except OSError as error:
        raise InputError(f"cannot write {copy}: {error.strerror}; label a copy that you may write to") from error
    return copy


def strays(folder: Path) -> list[str]:
    """A warning for each episode that is not there and has edited rows."""
    sheet, present = read_sheet(folder), {key_of(path.name) for path in folder.iterdir()}
    return [
        str(sheet.error(rows[0], f"there is no episode {rows[0].episode!r:.80} beside it, so its edits have no effect"))
        for key, rows in sheet.episodes.items()
        if key not in present and any(source_of(group_of(rows, kind)) is RowSource.EDITED for kind in LABELS)
    ]


def revision(episode: StoredEpisode) -> str:
    """Changes with the episode's file and with the labels that can be edited, however the rows spell them."""
    state = episode.unedited_fingerprint, episode.info.subtasks, episode.info.keyframes
    return hashlib.sha256(repr(state).encode()).hexdigest()[:16]


def save_labels(path: Path, seen: str, subtasks: Sequence[Span], keyframes: Sequence[int]) -> Path | None:
    """A person's edit of the revision `seen`. Returns what `update` does."""
    episode, sheet = StoredEpisode(path), read_sheet(path.parent)
    if revision(episode) != seen:
        raise RefusedError(
            f"this episode's labels in {NAME} were changed elsewhere meanwhile; save again to merge them"
        )
    wanted, times = _checked(episode.info, subtasks, keyframes), episode.signals().frame_times
    copies = rows_for(path.name, StoredEpisode(path, edits=False).info, times, RowSource.COPY, sheet.delimiter)
    fresh, own = rows_for(path.name, wanted, times, RowSource.COPY, sheet.delimiter), sheet.rows_of(path.name)
    edited = {
        kind: _edited([row for row in own if row.kind == kind], copies[kind], fresh[kind], np.round(times, 2))
        for kind, labels in (("subtask", "subtasks"), ("keyframe", "keyframes"))
        if getattr(wanted, labels) != getattr(episode.info, labels)
    }
    return update(path.parent, {path.name: NewRows(edited=edited)}, partial(_try_reading, path, wanted, episode.info))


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


def _edited(old: list[Row], copies: list[Row], fresh: list[Row], times: Array) -> list[Row]:
    """A row that was moved or reworded keeps its other cells. One that goes leaves them as a note."""

    def frame(row: Row) -> int | None:
        try:
            return int(np.argmin(np.abs(times - seconds_within(row.time, float(times[-1]) + SLACK))))
        except ValueError:
            return None

    kind = fresh[0].kind
    # With no rows yet, the episode's own labels are what was edited, and they say who made them.
    left = old or list(copies)
    by = copies[0].by if copies and source_of(group_of(old, kind)) is RowSource.COPY else None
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
    return rows + _notes(left)


def _try_reading(path: Path, wanted: EpisodeInfo, before: EpisodeInfo, sheet: Sheet) -> None:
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
