"""What `labels.csv` changes in an episode's labels.

An episode's rows of one kind are a group. The command that writes a group gives each row a checksum of the whole, so
any row that a person changes, adds or deletes shows, with no second file to compare against.
"""

import enum
import hashlib
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path

import numpy as np

from predimem.core.errors import AnswerError
from predimem.core.messages import DONE, WATCH, clean_subtask
from predimem.core.notes import clean_change
from predimem.core.units import Array
from predimem.data.episode_info import EpisodeInfo, Intervention, NoteLabel, Span
from predimem.data.labels.labels_csv import LABELS, MOMENTS, Row, Sheet, read_sheet, seconds_within, time_readings
from predimem.planner.prompt import MAX_INSTRUCTION_LENGTH

PERSON = "a person"
SLACK = 0.5  # s past the last frame that still mean the last frame
_FAILED_FORMULAS = {"#NAME?", "#REF!", "#VALUE!", "#N/A", "#ERROR!", "#DIV/0!"}

# What is left of letters that were saved in a code page: question marks, or another script's bytes read as Latin.
_GARBLED = re.compile(r"\?\?|\w\?\w|\ufffd|[\xa1-\xff]{4}")


class RowSource(enum.Enum):
    COPY = "copy"  # of what the episode holds, which therefore stands, even if it has been imported again
    MADE = "made"  # by `dataset label`, which may make it again
    EDITED = "edited"


def group_of(rows: Sequence[Row], kind: str) -> list[Row]:
    """Without the rows that wait to be filled in."""
    return [row for row in rows if row.kind == kind and (row.text if kind == "instruction" else not _is_blank(row))]


def _is_blank(row: Row) -> bool:
    return not row.time if row.kind in MOMENTS else not row.text and time_readings(row.time) in ([], [0.0])


def source_of(group: Sequence[Row]) -> RowSource:
    if not group:
        return RowSource.COPY
    checks, checksum = {row.check.lower() for row in group}, _checksum(group)
    return next((source for source in RowSource if checks == {f"{source.value}-{checksum}"}), RowSource.EDITED)


def signed(group: Sequence[Row], source: RowSource) -> list[Row]:
    check = f"{source.value}-{_checksum(group)}"
    return [replace(row, check=check) for row in group]


def _checksum(group: Sequence[Row]) -> str:
    """Blind to what saving changes: the order of rows, how numbers are spelt, and the letter case of names."""
    cells = sorted(
        (
            row.episode.casefold(),
            [f"{s:.2f}" for s in time_readings(row.time)[:1]],
            row.text * (row.kind not in MOMENTS),
        )
        for row in group
    )
    return hashlib.sha256(repr(cells).encode()).hexdigest()[:6]


def edited_info(info: EpisodeInfo, path: Path, frame_times: Callable[[], Array]) -> EpisodeInfo:
    """The times are read only for an episode that has edits."""
    sheet = read_sheet(path.parent)
    rows = sheet.rows_of(path.name)
    groups = {kind: group_of(rows, kind) for kind in LABELS}
    groups = {kind: group for kind, group in groups.items() if source_of(group) is not RowSource.COPY}
    if not groups:
        return info
    times, changes = np.round(frame_times(), 2), dict[str, object]()
    if group := groups.get("instruction"):
        changes["instruction"] = _instruction(sheet, group)
    for kind in groups.keys() & MOMENTS:
        changes[f"{kind}s"] = tuple(sorted({_frame(sheet, row, times) for row in groups[kind]}))
    if group := groups.get("remember"):
        notes = (_note(sheet, row, times) for row in group)
        changes["notes"] = tuple(sorted(notes, key=lambda note: -1 if note.frame is None else note.frame))
    if group := groups.get("subtask"):
        changes["subtasks"] = spans = _spans(sheet, group, times)
        by = next((row.by for row in group if row.by), "")
        if source_of(group) is RowSource.MADE:
            changes["labelled_by"] = by
        elif spans != info.subtasks:
            changes["labelled_by"] = f"{by}, edited by {PERSON}" if by else PERSON
            if info.origin and info.origin.rollout:
                changes["stretches"] = info.stretches + _corrections(info, spans)
    return info.model_copy(update=changes)


def _frame(sheet: Sheet, row: Row, times: Array) -> int:
    try:
        seconds = seconds_within(row.time, float(times[-1]) + SLACK)
    except ValueError as error:
        raise sheet.error(row, error if row.time else "it has no time; write the second at which it starts") from None
    return int(np.argmin(np.abs(times - seconds)))


def _note(sheet: Sheet, row: Row, times: Array) -> NoteLabel:
    try:
        text = clean_change(_text(sheet, row))
    except ValueError as error:
        raise sheet.error(row, error) from None
    return NoteLabel(frame=_frame(sheet, row, times) if row.time else None, text=text)


def _instruction(sheet: Sheet, group: list[Row]) -> str:
    if other := [row for row in group if row.text != group[0].text]:
        raise sheet.error(other[0], f"its episode has another instruction in row {group[0].number}; keep one")
    if len(text := _text(sheet, group[0])) > MAX_INSTRUCTION_LENGTH or not text.isprintable():
        raise sheet.error(group[0], f"an instruction must be at most {MAX_INSTRUCTION_LENGTH} printable characters")
    return text


def _text(sheet: Sheet, row: Row) -> str:
    if row.text.upper() in _FAILED_FORMULAS:
        raise sheet.error(row, f"the spreadsheet took the text for a formula ({row.text}); type a ' before it")
    if _GARBLED.search(row.text):
        raise sheet.error(row, f"{row.text!r:.40} has lost letters in saving; save the file as CSV UTF-8")
    return row.text


def _spans(sheet: Sheet, group: list[Row], times: Array) -> tuple[Span, ...]:
    starts: dict[int, tuple[Row, str]] = {}
    for row in group:
        try:
            text = _spellings(sheet)[clean_subtask(_text(sheet, row)).casefold()]
        except AnswerError as error:
            raise sheet.error(row, error) from None
        other, said = starts.setdefault(_frame(sheet, row, times), (row, text))
        if said != text:
            raise sheet.error(row, f"row {other.number} starts another subtask at the same frame; move or delete one")
    if min(starts):
        cause = f"the episode's first subtask must start at 0; if nothing is due until then, add {WATCH} at 0"
        raise sheet.error(starts[min(starts)][0], cause)
    return tuple(Span(start=start, subtask=starts[start][1]) for start in sorted(starts))


@lru_cache(maxsize=4)
def _spellings(sheet: Sheet) -> dict[str, str]:
    """Each subtask's commonest letter case, since spreadsheets capitalise what is typed. In a tie, the lower."""
    counts = Counter(row.text for row in sheet.rows if row.kind == "subtask")
    ranked = sorted(counts, key=lambda text: (counts[text], text))
    return {text.casefold(): text for text in (*ranked, WATCH, DONE)}


def _corrections(info: EpisodeInfo, spans: tuple[Span, ...]) -> tuple[Intervention, ...]:
    """Where a person has overruled a rollout's planner. The answers that they left alone are still not targets."""
    before = info.subtask_of_each_frame() or [""] * info.frames
    after = info.model_copy(update={"subtasks": spans}).subtask_of_each_frame()
    differs = [False, *(old.casefold() != new.casefold() for old, new in zip(before, after, strict=True)), False]
    edges = np.flatnonzero(np.diff(differs)).tolist()
    return tuple(Intervention(kind="correction", start=a, end=b) for a, b in zip(edges[::2], edges[1::2], strict=True))
