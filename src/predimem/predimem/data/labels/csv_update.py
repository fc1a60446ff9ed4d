"""Brings a folder's `labels.csv` up to date, and leaves what people have written in it as it is."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from predimem.core.units import Array
from predimem.data.episode import EpisodeInfo
from predimem.data.labels.edits import Source, group_of, signed, source_of
from predimem.data.labels.labels_csv import LABELS, Row, key_of, read_sheet, write_sheet

Groups = dict[str, list[Row]]  # by kind


@dataclass(frozen=True)
class Entry:
    """What the command has to say of one episode."""

    copies: Groups  # the labels in its file
    made: Groups  # new ones; an empty group withdraws those that were made before


def rows_for(name: str, info: EpisodeInfo, times: Array, source: Source, delimiter: str) -> Groups:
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
    }
    return {kind: signed(rows, source) for kind, rows in groups.items()}


def update(folder: Path, entries: Mapping[str, Entry]) -> None:
    """The file is read again first, since somebody may have saved it while a model was at work."""
    sheet = read_sheet(folder)
    own = {name: sheet.rows_of(name) for name in entries}
    rows = {name: _merged(own[name], entry) for name, entry in entries.items()}
    claimed = {row.number for each in own.values() for row in each}
    present = {key_of(path.name) for path in folder.iterdir()}
    for key, others in sheet.episodes.items():
        unclaimed = [row for row in others if row.number not in claimed]
        if unclaimed and (key in present or _worth_keeping(unclaimed)):
            rows.setdefault(unclaimed[0].episode, []).extend(unclaimed)
    merged = [row for name in sorted(rows) for row in rows[name]]
    # Order, titles and blank rows are the person's own as long as there is nothing new to write.
    if Counter(map(_cells, merged)) != Counter(map(_cells, sheet.rows)):
        write_sheet(replace(sheet, rows=merged))


def _cells(row: Row) -> tuple[str, ...]:
    return row.episode, row.kind, row.time, row.text, row.by, row.check


def _worth_keeping(rows: Sequence[Row]) -> bool:
    """Of an episode that is gone. It may be imported again."""
    return any(map(_remarked, rows)) or any(source_of(group_of(rows, kind)) is not Source.COPY for kind in LABELS)


def _remarked(row: Row) -> bool:
    return bool(row.extra or (row.text and row.kind in ("keyframe", "note")))


def _merged(rows: list[Row], entry: Entry) -> list[Row]:
    merged, notes = [], [row for row in rows if row.kind == "note"]
    for kind in LABELS:
        old, source = [row for row in rows if row.kind == kind], source_of(group_of(rows, kind))
        new = entry.made.get(kind) or entry.copies[kind]
        stands = source is Source.EDITED or (source is Source.MADE and kind not in entry.made)
        if stands or Counter((row.check.lower(), row.by) for row in old) == Counter((row.check, row.by) for row in new):
            merged += old
        else:
            merged += new
            notes += [replace(row, kind="note", by="", check="") for row in old if _remarked(row)]
    return merged + notes


def strays(folder: Path) -> list[str]:
    """A warning for each episode that is not there and has edited rows."""
    sheet, present = read_sheet(folder), {key_of(path.name) for path in folder.iterdir()}
    return [
        str(sheet.error(rows[0], f"there is no episode {rows[0].episode!r:.80} beside it, so its edits have no effect"))
        for key, rows in sheet.episodes.items()
        if key not in present and any(source_of(group_of(rows, kind)) is Source.EDITED for kind in LABELS)
    ]
