"""An append-only file of all that entered an episode's memory. Replaying it rebuilds the bank.

After the header line, each record is its length and CRC-32 (two little-endian uint32) and one msgpack map.
"""

import contextlib
import os
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import msgpack
import numpy as np

from predimem.errors import InputError, RefusedError
from predimem.memory.bank import MemoryBank
from predimem.messages import Frame
from predimem.protocols import Nomination

HEADER = b"predimem-journal 1\n"
MAX_RECORD_BYTES = 64 << 20
_PREFIX = struct.Struct("<II")


@dataclass(frozen=True)
class Commit:
    seen: int
    nominations: tuple[Nomination, ...]


@dataclass(frozen=True)
class Edit:
    """The operator pinned a frame, or dropped it."""

    frame: int
    pin: bool


Record = Frame | Commit | Edit


def replay(bank: MemoryBank, record: Record) -> None:
    """A bank with the run's settings and `RECALL` ends as the run's did. Another may refuse an edit, and goes on."""
    if isinstance(record, Commit):
        bank.commit(record.seen, record.nominations)
    elif isinstance(record, Edit):
        with contextlib.suppress(RefusedError):
            bank.edit(record.frame, pin=record.pin)
    else:
        bank.add(record)


def journal_path(folder: Path, episode: str) -> Path:
    if not (episode.isascii() and episode.isalnum() and len(episode) <= 64):
        raise InputError(f"the episode id {episode!r} is not 1 to 64 letters and digits")
    return folder / f"{episode}.journal"


class JournalWriter:
    """Opens a journal to go on with it, cutting off a record that a kill left unfinished."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("a+b")
        self._file.seek(0)
        try:
            whole = max((end for _, end in _scan(self._file, path)), default=0)
        except InputError:
            self._file.close()
            raise
        self._file.truncate(whole)
        if not whole:
            self._file.write(HEADER)
            self._file.flush()

    def append(self, record: Record) -> None:
        payload = msgpack.packb(_encode(record))
        self._file.write(_PREFIX.pack(len(payload), zlib.crc32(payload)) + payload)
        self._file.flush()
        # A robot writes megabytes a second. Left in the page cache, they reach the disk in bursts that stall the graph.
        os.posix_fadvise(self._file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)

    def close(self) -> None:
        self._file.close()


def read_journal(path: Path | str) -> Iterator[Record]:
    """Every whole record, in order."""
    path = Path(path)
    with path.open("rb") as file:
        for payload, _ in _scan(file, path):
            yield _decode(msgpack.unpackb(payload), path.stem)


def _scan(file: BinaryIO, path: Path) -> Iterator[tuple[bytes, int]]:
    header = file.read(len(HEADER))
    if not HEADER.startswith(header):
        raise InputError(f"{path} is not a journal that this release reads: it starts with {header!r}")
    while len(prefix := file.read(_PREFIX.size)) == _PREFIX.size:
        size, checksum = _PREFIX.unpack(prefix)
        if not 0 < size <= MAX_RECORD_BYTES or zlib.crc32(payload := file.read(size)) != checksum:
            return
        yield payload, file.tell()


def _encode(record: Record) -> dict[str, Any]:
    if isinstance(record, Commit):
        return {"seen": record.seen, "nominations": [(n.frame, n.confidence) for n in record.nominations]}
    if isinstance(record, Edit):
        return {"frame": record.frame, "pin": record.pin}
    # Lossless, so that a resumed planner reads the very pixels that it chose.
    images = {name: (*image.shape[:2], _compress(image.tobytes())) for name, image in record.images.items()}
    return {"number": record.number, "stamp": record.stamp, "images": images}


def _decode(fields: dict[str, Any], episode: str) -> Record:
    if "seen" in fields:
        return Commit(fields["seen"], tuple(Nomination(*pair) for pair in fields["nominations"]))
    if "pin" in fields:
        return Edit(fields["frame"], fields["pin"])
    images = {
        name: np.frombuffer(zlib.decompress(data), np.uint8).reshape(height, width, 3)
        for name, (height, width, data) in fields["images"].items()
    }
    return Frame(episode, fields["stamp"], fields["number"], images)


def _compress(pixels: bytes) -> bytes:
    """A real camera's noise leaves no repeats to find, and looking for them is most of the work."""
    sample = pixels[len(pixels) // 2 :][:4096]
    noisy = len(zlib.compress(sample, 1)) > 0.7 * len(sample)
    packer = zlib.compressobj(1, strategy=zlib.Z_HUFFMAN_ONLY if noisy else zlib.Z_DEFAULT_STRATEGY)
    return packer.compress(pixels) + packer.flush()
