"""An episode's trace: every planner call, what the oracle would have said and kept, and states to draw frames from.

JSON Lines, plain or gzipped. The first line names the format, and each other has one key: the kind of its record.
"""

import base64
import contextlib
import gzip
import json
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import numpy as np
import pydantic

from predimem.core.config import Config
from predimem.core.errors import InputError
from predimem.core.units import Array
from predimem.memory.journal import journal_path

VERSION = 1
MAX_TRACE_BYTES = 256 << 20  # unpacked
MAX_TEXT = 4000  # characters of a malformed answer, or of an error
SUFFIX = ".trace.gz"  # of an evaluation's traces, which lie beside its episodes
PLANNER, ORACLE = ".planner.trace", ".oracle.trace"  # of the graph's two, which lie beside the journal
_HEADER = json.dumps({"format": "predimem-trace", "version": VERSION}).encode() + b"\n"


class Call(Config):
    """What the planner was shown, and what came back. Times are seconds since the episode's start."""

    seconds: float  # when the call began
    seen: float  # when its newest frame was taken
    keyframes: tuple[int, ...] = ()
    recent: Annotated[tuple[int, ...], pydantic.Field(min_length=1)]
    subtask: str = ""  # empty if no answer came, or a malformed one
    nominations: tuple[tuple[int, float], ...] = ()  # frame, confidence
    problem: str = ""  # why there is no subtask, or why it was not sent
    malformed: bool = False  # the model spoke, and it was no answer
    output: str = ""  # what it said then
    # Only with the memory `notes`:
    notes: tuple[tuple[str, int, float | None], ...] | None = None  # shown: text, frame or -1, age if it has one
    ages: tuple[float, ...] = ()  # of the keyframes
    status: str = ""
    wrote: tuple[str, ...] = ()  # changes to the notes
    held: bool = False  # for the operator's answer, so that `subtask` is not the planner's


class Script(Config):
    """The episode's hidden fact in words, and the right subtasks in order."""

    fact: str
    subtasks: tuple[str, ...]


class Due(Config):
    """From this time on the oracle would answer `subtask`, with `step` subtasks of the script behind."""

    seconds: float
    subtask: str
    step: Annotated[int, pydantic.Field(ge=0)]


class Keep(Config):
    """The oracle would nominate the first frame at or after this time."""

    seconds: float


class States(Config):
    """The simulator's state at each frame, bit for bit."""

    frames: tuple[int, ...]
    width: Annotated[int, pydantic.Field(ge=1)]
    data: str

    @staticmethod
    def pack(states: Mapping[int, Array]) -> "States":
        bits = np.array(list(states.values()), "<f8").view("<u8")
        bits[1:] ^= bits[:-1].copy()
        # Little changes from one state to the next, so the bytes of each place value lie together as runs of zeros.
        planes = bits.view(np.uint8).reshape(*bits.shape, 8).T
        data = base64.b64encode(zlib.compress(planes.tobytes(), 1)).decode()
        return States(frames=tuple(states), width=bits.shape[1], data=data)

    def unpack(self) -> dict[int, Array]:
        try:
            data = zlib.decompressobj().decompress(base64.b64decode(self.data), MAX_TRACE_BYTES)
            planes = np.frombuffer(data, np.uint8).reshape(8, self.width, len(self.frames))
        except (ValueError, zlib.error):
            raise InputError("the states in its trace are damaged") from None
        bits = np.bitwise_xor.accumulate(np.ascontiguousarray(planes.T).view("<u8")[..., 0])
        return dict(zip(self.frames, bits.view("<f8"), strict=True))


Record = Call | Script | Due | Keep | States
_KINDS: dict[str, type[Record]] = {"call": Call, "script": Script, "due": Due, "keep": Keep, "states": States}


@dataclass
class Trace:
    calls: list[Call] = field(default_factory=list)
    script: Script | None = None
    due: list[Due] = field(default_factory=list)
    keep: list[Keep] = field(default_factory=list)
    states: States | None = None
    damaged: int = 0  # lines that could not be read

    def add(self, record: Record) -> None:
        if isinstance(record, Call):
            self.calls.append(record)
        elif isinstance(record, Due):
            self.due.append(record)
        elif isinstance(record, Keep):
            self.keep.append(record)
        elif isinstance(record, Script):
            self.script = record
        else:
            self.states = record

    def pack(self) -> bytes:
        records: Iterable[Record | None] = (self.script, *self.due, *self.keep, *self.calls, self.states)
        return gzip.compress(_HEADER + b"".join(_line(record) for record in records if record), 6, mtime=0)


class TraceWriter:
    """Adds to each episode's file in a folder, a line at a time. A full disk loses lines, and never the episode."""

    def __init__(self, folder: Path, suffix: str) -> None:
        self._folder, self._suffix = folder, suffix
        self._episode = ""

    def __call__(self, episode: str, record: Record) -> None:
        with contextlib.suppress(OSError, InputError):
            self._folder.mkdir(parents=True, exist_ok=True)
            with journal_path(self._folder, episode).with_suffix(self._suffix).open("ab") as file:
                # A node that was killed may have left half a line.
                opening = _HEADER if not file.tell() else b"" if episode == self._episode else b"\n"
                file.write(opening + _line(record))
            self._episode = episode


def read_trace(paths: Iterable[Path]) -> Trace:
    """The records of all the files. A line that is cut short or damaged is counted, and passed over."""
    trace = Trace()
    for path in paths:
        for line in filter(None, _lines(path)):
            try:
                ((kind, fields),) = json.loads(line).items()
                trace.add(_KINDS[kind].model_validate(fields))
            except (ValueError, KeyError, AttributeError, RecursionError):
                trace.damaged += 1
    return trace


def printable(text: object) -> str:
    """A model's text as a trace holds it: bounded, and with no half of a surrogate pair."""
    return str(text)[:MAX_TEXT].encode(errors="backslashreplace").decode()


def _line(record: Record) -> bytes:
    kind = type(record).__name__.lower()
    return f'{{"{kind}":{record.model_dump_json(exclude_defaults=True)}}}\n'.encode()


def _lines(path: Path) -> list[bytes]:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            data = file.read(MAX_TRACE_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read the trace {path.name}: {getattr(error, 'strerror', None) or error}") from error
    if len(data) > MAX_TRACE_BYTES:
        raise InputError(f"the trace {path.name} is larger than the limit of {MAX_TRACE_BYTES:,} bytes")
    first, *lines = data.splitlines() or [b""]
    try:
        header = json.loads(first)
        version = int(header["version"]) if header["format"] == "predimem-trace" else 0
    except (ValueError, KeyError, TypeError, RecursionError, OverflowError):
        version = 0
    if version > VERSION:
        raise InputError(f"{path.name} has version {version}, and this release reads {VERSION}; upgrade PrediMem")
    if version < 1:
        raise InputError(f"{path.name} is not a trace: it starts with {first[:40]!r}")
    return lines
