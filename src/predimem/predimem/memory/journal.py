"""An append-only file of all that entered an episode's memory. Replaying it rebuilds the bank.

After the header line, each record is its length and CRC-32 (two little-endian uint32) and one msgpack map. Every few
seconds a snapshot of the bank names its frames by their place in the file, so that a restart reads only those.

A real camera's noise does not compress, so such a frame goes in as JPEG. Its exact pixels lie in a file of their own
for as long as the bank holds it, since a resumed planner must read the very pixels that it chose.
"""

import contextlib
import mmap
import os
import struct
import zlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgpack
import numpy as np

from predimem.core.errors import InputError, PrediMemError, RefusedError
from predimem.core.images import decode_compressed, encode_preview
from predimem.core.messages import Frame
from predimem.core.notes import NoteUpdate, split_change
from predimem.core.protocols import Doubt, Nomination
from predimem.core.units import Image
from predimem.memory.bank import MemoryBank
from predimem.memory.notebook import Author, Entry
from predimem.memory.stream import State

JOURNALS = "journal"  # their folder, in that of a run
_COPIES = ".frames"  # the suffix of the folder with a journal's exact frames
HEADER = b"predimem-journal 2\n"
_HEADERS = (b"predimem-journal 1\n", HEADER)
MAX_RECORD_BYTES = 64 << 20
MAX_FRAME_BYTES = 40_000  # of all its pictures: 0.72 GB an hour at five frames a second
_QUALITIES = (85, 70, 50, 30)  # the first that fits, or else the last
_PREFIX = struct.Struct("<II")
_PLACE = struct.Struct("<Q")
_SNAPSHOT = b"\x83" + msgpack.packb("snapshot")  # how that record's map begins


class DamagedJournalError(PrediMemError):
    """A frame that the bank holds cannot be read back."""


@dataclass(frozen=True)
class Commit:
    seen: int
    nominations: tuple[Nomination, ...]
    update: NoteUpdate | None = None


@dataclass(frozen=True)
class Edit:
    """The operator pinned a frame, or dropped it."""

    frame: int
    pin: bool


@dataclass(frozen=True)
class Decided:
    seen: int
    subtask: str


@dataclass(frozen=True)
class Stop:
    stopped: bool


@dataclass(frozen=True)
class Instructed:
    instruction: str


@dataclass(frozen=True)
class NoteEdit:
    """A change that is not this episode's planner's. With `carried`, the named memory had the note from the start."""

    change: str
    by: Author = "operator"
    carried: bool = False


@dataclass(frozen=True)
class GoOn:
    """The operator has answered the question."""

    go_on: bool = True


@dataclass(frozen=True)
class BankSnapshot:
    """The whole bank. `lost` says what the journal lacks so far, if anything."""

    state: State
    lost: str = ""


NoteRecord = Instructed | NoteEdit | GoOn
Record = Frame | Commit | Edit | Decided | Stop | Doubt | NoteRecord | BankSnapshot
_PLAIN: dict[str, Callable[..., Record]] = {  # by a key that only they have
    "subtask": Decided,
    "pin": Edit,
    "stopped": Stop,
    "instruction": Instructed,
    "change": NoteEdit,
    "go_on": GoOn,
    "kind": Doubt,
}


def replay(bank: MemoryBank, record: Record) -> None:
    """A bank with the run's settings and `RECALL` ends as the run's did. Another may refuse an edit, and goes on."""
    if isinstance(record, Commit):
        bank.commit(record.seen, record.nominations, record.update)
    elif isinstance(record, Edit):
        with contextlib.suppress(RefusedError):
            bank.edit(record.frame, pin=record.pin)
    elif isinstance(record, Decided):
        bank.decided(record.seen, record.subtask)
    elif isinstance(record, Stop):
        bank.stop(record.stopped)
    elif isinstance(record, BankSnapshot):
        bank.load(record.state)
    elif isinstance(record, Frame):
        bank.add(record)
    elif isinstance(record, Instructed):
        bank.instruct(record.instruction)
    elif isinstance(record, Doubt):
        bank.questions.ask(record)
    elif isinstance(record, GoOn):
        bank.go_on()
    elif book := bank.notebook:
        if record.carried:
            key, value = split_change(record.change)
            book.entries[key] = Entry(value, record.by)
        else:
            with contextlib.suppress(RefusedError):
                book.edit(record.change, bank.tick, record.by)


def journal_path(folder: Path, episode: str) -> Path:
    if not (episode.isascii() and episode.isalnum() and len(episode) <= 64):
        raise InputError(f"the episode id {episode!r} is not 1 to 64 letters and digits")
    return folder / f"{episode}.journal"


def read_journal(path: Path | str) -> Iterator[Frame | Commit | Edit]:
    """Every frame, commit and edit, in order."""
    return (record for record in read_records(path) if isinstance(record, Frame | Commit | Edit))


def read_records(path: Path | str) -> Iterator[Record]:
    """All that `replay` needs, in order. Of the snapshots, that is each one that ends a gap."""
    path, in_gap = Path(path), False
    with path.open("rb") as file:
        reader = _Reader(file.fileno(), path)
        for _, _, fields in reader.scan(len(HEADER)):
            if "gap" in fields:
                in_gap = True
            elif "snapshot" not in fields:
                yield reader.decode(fields)
            elif in_gap:
                in_gap = False
                yield reader.decode(fields)


class JournalWriter:
    """Opens a journal to go on with it, cutting off what a kill left unfinished. A failed write leaves no trace.

    Args:
        restore: Is given the last snapshot, and each record after it.
    """

    def __init__(self, path: Path, restore: Callable[[Record], None] = lambda record: None) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
        self._places: dict[int, int] = {}  # of the frames that the bank may hold
        self._copies = path.with_suffix(_COPIES)
        self._end = 0
        self._in_gap = False
        try:
            self._recover(_Reader(self._file, path, exact=True), restore)
            os.ftruncate(self._file, self._end)
            os.pwrite(self._file, HEADER[: self._end], 0)
        except BaseException:
            self.close()
            raise

    def append(self, record: Record) -> None:
        place = max(self._end, len(HEADER))
        if isinstance(record, BankSnapshot):
            places = {frame.number: self._places[frame.number] for frame in frames_in(record.state)}
            state = msgpack.packb(record.state, default=lambda f: msgpack.ExtType(0, _PLACE.pack(places[f.number])))
            self._write({"snapshot": place, "state": state, "lost": record.lost})
            self._places, self._in_gap = places, False
            for copy in self._copies.glob("*"):
                if copy.name.isdecimal() and int(copy.name) not in places:
                    copy.unlink()
        elif isinstance(record, Frame):
            self._write_frame(record)
            self._places[record.number] = place
        else:
            self._write(_encode(record))

    def fill_gap(self, state: State, written: Callable[[], object]) -> None:
        """After a failed write, adds the bank's frames that are lacking. They count once a snapshot follows."""
        if not self._in_gap:
            self._write({"gap": True})
            self._in_gap = True
        for frame in sorted(frames_in(state), key=lambda frame: frame.number):
            if frame.number not in self._places:
                self.append(frame)
                written()

    def close(self) -> None:
        os.close(self._file)

    def _recover(self, reader: "_Reader", restore: Callable[[Record], None]) -> None:
        for place, end, fields in reader.scan(reader.last_snapshot() or len(HEADER)):
            if "gap" in fields:
                break
            restore(record := reader.decode(fields))
            if isinstance(record, Frame):
                self._places[record.number] = place
            self._end = end
        self._places |= {frame.number: place for place, frame in reader.named.items()}

    def _write_frame(self, frame: Frame) -> None:
        fields = {"number": frame.number, "stamp": frame.stamp}
        exact = {name: (*image.shape[:2], _compress(image.tobytes())) for name, image in frame.images.items()}
        if sum(len(data) for _, _, data in exact.values()) <= MAX_FRAME_BYTES:
            self._write(fields | {"images": exact})
            return
        for quality in _QUALITIES:
            jpegs = {name: encode_preview(image, quality=quality) for name, image in frame.images.items()}
            if sum(map(len, jpegs.values())) <= MAX_FRAME_BYTES:
                break
        copy = self._copies / str(frame.number)
        try:
            self._copies.mkdir(exist_ok=True)
            copy.write_bytes(_framed(exact))
            self._write(fields | {"jpegs": jpegs})
        except OSError:
            copy.unlink(missing_ok=True)
            raise

    def _write(self, fields: dict[str, Any]) -> None:
        data = (b"" if self._end else HEADER) + _framed(fields)
        done = 0
        try:
            while done < len(data):
                done += os.pwrite(self._file, data[done:], self._end + done)
        except OSError:
            os.ftruncate(self._file, self._end)
            raise
        self._end += done
        # Left in the page cache, the records reach the disk in bursts that stall the graph.
        os.posix_fadvise(self._file, 0, 0, os.POSIX_FADV_DONTNEED)


def frames_in(state: object) -> Iterator[Frame]:
    if isinstance(state, Frame):
        yield state
    elif isinstance(state, dict | list | tuple):
        for part in state.values() if isinstance(state, dict) else state:
            yield from frames_in(part)


class _Reader:
    """With `exact`, a JPEG may not stand in for a frame whose copy is gone."""

    def __init__(self, file: int, path: Path, *, exact: bool = False) -> None:
        header = os.pread(file, len(HEADER), 0)
        if not any(known.startswith(header) for known in _HEADERS):
            raise InputError(f"{path} is not a journal that this release reads: it starts with {header!r}")
        self._file, self._path, self._exact = file, path, exact
        self.named: dict[int, Frame] = {}  # by place, those of the last snapshot that was decoded

    def scan(self, place: int) -> Iterator[tuple[int, int, dict[str, Any]]]:
        """Each whole record from there on, with where it begins and ends."""
        while payload := _payload(self._file, place):
            end = place + _PREFIX.size + len(payload)
            yield place, end, msgpack.unpackb(payload)
            place = end

    def last_snapshot(self) -> int | None:
        if not (end := os.fstat(self._file).st_size):
            return None
        with mmap.mmap(self._file, end, prot=mmap.PROT_READ) as data:
            while (found := data.rfind(_SNAPSHOT, len(HEADER) + _PREFIX.size, end)) >= 0:
                place, end = found - _PREFIX.size, found
                if (payload := _payload(self._file, place)) and msgpack.unpackb(payload)["snapshot"] == place:
                    return place
        return None

    def decode(self, fields: dict[str, Any]) -> Record:
        if "snapshot" in fields:
            self.named = {}
            return BankSnapshot(
                msgpack.unpackb(fields["state"], ext_hook=self._named, strict_map_key=False), fields["lost"]
            )
        if "nominations" in fields:
            said = fields.get("update")
            update = said and NoteUpdate(**said | {"notes": tuple(said["notes"])})
            return Commit(fields["seen"], tuple(Nomination(*pair) for pair in fields["nominations"]), update)
        kind = next((kind for key, kind in _PLAIN.items() if key in fields), None)
        return kind(**fields) if kind else self._frame(fields)

    def _frame(self, fields: dict[str, Any]) -> Frame:
        images = fields["images"] if "images" in fields else self._copy(fields["number"]) or fields["jpegs"]
        return Frame(self._path.stem, fields["stamp"], fields["number"], _Images(images))

    def _copy(self, number: int) -> dict[str, Any]:
        path, payload = self._path.with_suffix(_COPIES) / str(number), b""
        with contextlib.suppress(FileNotFoundError), path.open("rb") as file:
            payload = _payload(file.fileno(), 0)
        if self._exact and not payload:
            raise DamagedJournalError(f"{path} is missing or damaged")
        return dict(msgpack.unpackb(payload)) if payload else {}

    def _named(self, code: int, data: bytes) -> Frame:
        (place,) = _PLACE.unpack(data)
        if place not in self.named:
            if not (payload := _payload(self._file, place)):
                raise DamagedJournalError(f"{self._path} is damaged at byte {place:,}")
            self.named[place] = self._frame(msgpack.unpackb(payload))
        return self.named[place]


def _framed(fields: dict[str, Any]) -> bytes:
    payload: bytes = msgpack.packb(fields)
    return _PREFIX.pack(len(payload), zlib.crc32(payload)) + payload


def _payload(file: int, place: int) -> bytes:
    """Nothing for a record that is cut short or damaged."""
    size, checksum = _PREFIX.unpack(os.pread(file, _PREFIX.size, place).ljust(_PREFIX.size, b"\0"))
    payload = os.pread(file, size, place + _PREFIX.size) if size <= MAX_RECORD_BYTES else b""
    return payload if zlib.crc32(payload) == checksum else b""


class _Images(Mapping[str, Image]):
    """Decompressed when they are first wanted. After a restart the planner still has most of the bank's."""

    def __init__(self, packed: dict[str, Any]) -> None:
        self._images = packed

    def __getitem__(self, name: str) -> Image:
        if isinstance(packed := self._images[name], list):
            height, width, data = packed
            self._images[name] = np.frombuffer(zlib.decompress(data), np.uint8).reshape(height, width, 3)
        elif isinstance(packed, bytes):
            self._images[name] = decode_compressed(packed)
        return np.asarray(self._images[name])

    def __iter__(self) -> Iterator[str]:
        return iter(self._images)

    def __len__(self) -> int:
        return len(self._images)


def _encode(record: Commit | Edit | Decided | Stop | Doubt | NoteRecord) -> dict[str, Any]:
    if isinstance(record, Commit):
        said = {"update": vars(record.update)} if record.update else {}
        return {"seen": record.seen, "nominations": [(n.frame, n.confidence) for n in record.nominations], **said}
    return vars(record)


def _compress(pixels: bytes) -> bytes:
    """A real camera's noise leaves no repeats to find, and looking for them is most of the work."""
    sample = pixels[len(pixels) // 2 :][:4096]
    noisy = len(zlib.compress(sample, 1)) > 0.7 * len(sample)
    packer = zlib.compressobj(1, strategy=zlib.Z_HUFFMAN_ONLY if noisy else zlib.Z_DEFAULT_STRATEGY)
    return packer.compress(pixels) + packer.flush()
