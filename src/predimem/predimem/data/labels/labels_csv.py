"""`labels.csv`, the table beside a folder's episodes in which people edit their labels."""

import csv
import io
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

from predimem.core.config import read_text
from predimem.core.errors import InputError, unknown
from predimem.core.files import write_atomically

NAME = "labels.csv"
VERSION = 1
MAX_BYTES = 50_000_000
LABELS = ("instruction", "subtask", "keyframe", "remember", "failure")  # `remember` changes the planner's notes
MOMENTS = ("keyframe", "failure")  # their text is a person's remark
KINDS = (*LABELS, "note")
COLUMNS = ("episode", "kind", "time", "text", "by", "check")
_NEEDED = COLUMNS[:4]
_CHECK_HEADING = re.compile(r"check[ _]*v(\d{1,9})")
_CHECK = re.compile(r"(copy|made)-\w+", re.IGNORECASE)
_FORMULA = re.compile(r"'*[-=+@]")  # a spreadsheet would run a cell that starts so
_SHIFTED = "its cells have shifted; put a text or a time that holds a comma or a semicolon in quotation marks"
_SETTLED = 0.1  # s: a file that is newer could change again and keep its times

_NUMBER = r"(?:\d+[.,]?\d*|[.,]\d+)"
_PLAIN = re.compile(rf"({_NUMBER}(?:e[-+]?\d+)?) ?(?:s|secs?|seconds?)?", re.ASCII)
# A time of day may come with the day on which the spreadsheet's calendar starts.
_CLOCK = re.compile(
    r"(?:[-./\d]*(?:1899|1900|1904)[-./\d]*[ t])?(?:(\d+):)?(\d+):([0-5]?\d(?:[.,]\d+)?) ?([ap])?(?:\.?m\.?)?", re.ASCII
)
DAY = 86_400


@dataclass(frozen=True)
class Row:
    episode: str
    kind: str
    time: str = ""
    text: str = ""
    by: str = ""
    check: str = ""  # tells the rows that a command wrote from those that a person has changed
    extra: Mapping[str, str] = field(default_factory=dict)  # cells in columns that people added
    number: int = field(default=0, compare=False)  # as the spreadsheet counts rows


@dataclass(frozen=True, eq=False)
class Sheet:
    path: Path
    rows: Sequence[Row] = ()
    delimiter: str = ","

    @cached_property
    def episodes(self) -> dict[str, list[Row]]:
        """The rows by `key_of` their episode."""
        grouped: dict[str, list[Row]] = {}
        for row in self.rows:
            grouped.setdefault(key_of(row.episode), []).append(row)
        return grouped

    def rows_of(self, name: str) -> list[Row]:
        """Letter case counts only where two episodes' names differ by nothing else."""
        rows = self.episodes.get(key_of(name), [])
        twins = {row.episode for row in rows if row.check and row.episode != name}
        twins = {twin for twin in twins if _is_another(self.path.parent / twin, self.path.parent / name)}
        return [row for row in rows if row.episode not in twins]

    def error(self, row: Row, cause: object) -> InputError:
        return InputError(f"{self.path}, row {row.number}: {cause}")


def key_of(name: str) -> str:
    return name.casefold().removesuffix(".episode")


def _is_another(path: Path, other: Path) -> bool:
    return path.exists() and other.exists() and not path.samefile(other)


def read_sheet(folder: Path) -> Sheet:
    """An empty one if the folder has none. It is parsed once for all of the folder's episodes."""
    path = folder / NAME
    if not path.exists():
        return Sheet(path)
    status = path.stat()
    if abs(time.time() - status.st_ctime) < _SETTLED:
        return _parse(path)
    return _parse_once(path, (status.st_dev, status.st_ino, status.st_size, status.st_ctime_ns))


@lru_cache(maxsize=4)
def _parse_once(path: Path, _state: tuple[int, ...]) -> Sheet:
    return _parse(path)


def _parse(path: Path) -> Sheet:
    text = read_text(path, "the label file", MAX_BYTES)
    if text.startswith("PK\x03\x04"):
        raise InputError(f"{path} is a workbook; save it as CSV")
    if not text.strip():
        return Sheet(path)
    for delimiter in ",;\t":
        lines = _lines(path, text, delimiter)
        try:
            # Titles may stand above the headings.
            cells = next((cells for _, cells in lines if {"episode", "kind"} <= set(map(str.lower, cells))), None)
        except InputError:
            continue
        if cells:
            sheet = Sheet(path, list(_rows(path, _headings(path, cells), lines)), delimiter)
            _check_rows(sheet)
            return sheet
    raise InputError(f"{path} has no row of headings; its first row must be {','.join(_NEEDED)}")


def _lines(path: Path, text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    number = 0
    try:
        reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True, strict=True)
        for number, cells in enumerate(reader, 1):
            yield number, [" ".join(cell.split()) for cell in cells]
    except csv.Error as error:
        raise InputError(f"{path}, row {number + 1}: {error}; is a quotation mark left open?") from None


def _headings(path: Path, cells: list[str]) -> list[str]:
    headings = []
    for index, cell in enumerate(cells, 1):
        versioned = _CHECK_HEADING.fullmatch(cell.lower())
        if versioned and int(versioned[1]) > VERSION:
            raise InputError(f"{path} has version {versioned[1]}, and this release reads {VERSION}; upgrade PrediMem")
        heading = "check" if versioned else cell.lower() if cell.lower() in COLUMNS else cell or f"column {index}"
        if heading in headings:
            raise InputError(f"{path} has two columns headed {heading!r}; rename one")
        headings.append(heading)
    if missing := [heading for heading in _NEEDED if heading not in headings]:
        raise InputError(f"{path} has no column headed {missing[0]!r}; it needs {', '.join(_NEEDED)}")
    return headings


def _rows(path: Path, headings: list[str], lines: Iterator[tuple[int, list[str]]]) -> Iterator[Row]:
    episode = ""
    for number, cells in lines:
        named = {heading: _unguarded(cell) for heading, cell in zip(headings, cells, strict=False) if cell}
        known = {column: named.pop(column, "") for column in COLUMNS}
        kind = known["kind"].lower().replace(" ", "").removesuffix("s")
        if kind == "kind" or not any(cells):
            continue
        if any(cells[len(headings) :]):  # a spreadsheet saves no row that is longer than the first
            raise InputError(f"{path}, row {number}: {_SHIFTED}")
        episode = known["episode"] or episode  # an empty cell means the one above
        if not (kind or known["time"] or known["text"]):
            kind = "note"
        if kind not in KINDS or not episode:
            cause = unknown("kind", known["kind"][:40], KINDS) if episode else "it names no episode"
            raise InputError(f"{path}, row {number}: {cause}")
        yield Row(episode, kind, known["time"], known["text"], known["by"], known["check"], named, number)


def _check_rows(sheet: Sheet) -> None:
    authors = {"", *(row.by for row in sheet.rows if _CHECK.fullmatch(row.check))}
    for row in sheet.rows:
        split_time = sheet.delimiter == "," and row.text.isdecimal() and row.time.isdecimal()
        if row.kind != "note" and not _CHECK.fullmatch(row.check) and (split_time or row.by not in authors):
            raise sheet.error(row, f"{_SHIFTED}, and leave the column 'by' to the command")
    present = {key_of(path.name) for path in sheet.path.parent.iterdir()}
    for key, rows in sheet.episodes.items():
        # Rows that the command wrote may outlive their episode. A name that only a person has typed is a slip.
        if key not in present and not any(row.check or row.kind == "note" for row in rows):
            raise sheet.error(rows[0], f"there is no episode {rows[0].episode!r:.80} beside it; mend the name")


def write_sheet(sheet: Sheet) -> bool:
    """Returns whether the file changed. Its byte order mark is what tells Excel that it is UTF-8."""
    extras = list(dict.fromkeys(heading for row in sheet.rows for heading in row.extra))
    text = io.StringIO()
    writer = csv.writer(text, delimiter=sheet.delimiter)
    writer.writerow([*COLUMNS[:-1], f"check v{VERSION}", *map(_guarded, extras)])
    for row in sheet.rows:
        cells = [*(getattr(row, column) for column in COLUMNS), *(row.extra.get(heading, "") for heading in extras)]
        writer.writerow(map(_guarded, cells))
    data = text.getvalue().encode("utf-8-sig")
    if len(data) > MAX_BYTES:
        raise InputError(f"{sheet.path} would pass the limit of {MAX_BYTES:,} bytes; spread the episodes over folders")
    try:
        if sheet.path.exists() and sheet.path.read_bytes() == data:
            return False
        write_atomically(sheet.path, data)
    except OSError as error:
        raise InputError(f"cannot write {sheet.path}: {error.strerror}; label a copy that you may write to") from error
    return True


def _guarded(cell: str) -> str:
    return f"'{cell}" if _FORMULA.match(cell) else cell


def _unguarded(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def time_readings(text: str) -> list[float]:
    """The seconds that the text could mean, the likeliest first; none if it is no time."""
    text = " ".join(text.lower().split())
    if len(text) > 40:
        return []
    if plain := _PLAIN.fullmatch(text):
        return _of_number(plain[1])
    if not (clock := _CLOCK.fullmatch(text)):
        return []
    hours, minutes, seconds = int(clock[1] or 0), int(clock[2]), float(clock[3].replace(",", "."))
    if clock[4] and clock[1] is None:  # 1:23 AM
        return [60 * (minutes % 12 + 12 * (clock[4] == "p")) + seconds]
    if clock[4]:
        hours = hours % 12 + 12 * (clock[4] == "p")
    whole = 3600 * hours + 60 * minutes + seconds
    # A spreadsheet takes a typed 1:23 for hours and minutes, and saves 1:23:00.
    return [whole, 60.0 * hours + minutes] if clock[1] and whole and not seconds else [whole]


def _of_number(text: str) -> list[float]:
    value = float(text.replace(",", "."))
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text):  # perhaps with a thousands mark
        return [value, float(round(1000 * value))]
    if not (0 < value < 1 and re.search(r"\d{6}|e-", text)):
        return [value]
    # A cell that has lost its format shows a time as a share of a day.
    minutes = value * DAY / 60
    typed_as_hours = [float(round(minutes))] if minutes > 0.5 and abs(minutes - round(minutes)) < 1e-3 else []
    return [round(value * DAY, 2) if value < 0.01 else value, *typed_as_hours]


def seconds_within(text: str, length: float) -> float:
    """Raises `ValueError` unless just one reading lies in an episode of that length."""
    possible = time_readings(text)
    if not possible:
        dated = "; if the spreadsheet made a date of it, format the column as text" if _is_dated(text) else ""
        raise ValueError(f"{text!r:.40} is not a time; write seconds, such as 83.5, or 1:23.5{dated}")
    inside = [seconds for seconds in possible if seconds <= length]
    if not inside:
        raise ValueError(f"the time {text} is past the episode's end, at {length:.1f} s")
    if len(inside) > 1:
        raise ValueError(f"the time {text} could be {inside[0]:g} s or {inside[1]:g} s; write it as seconds")
    return inside[0]


def _is_dated(text: str) -> bool:
    return bool(re.search(r"\d[-./]\d+[-./]\d|\d\W+[^\W\d]{3}|[^\W\d]{3}\W+\d", text))
