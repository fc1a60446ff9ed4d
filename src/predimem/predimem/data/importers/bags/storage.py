"""The messages in a bag's files, one at a time and in the order of their arrival, as far as the files go."""

import contextlib
import io
import shutil
import sqlite3
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

import zstandard
from mcap.reader import SeekingReader
from rosbags.rosbag1 import reader as ros1
from rosbags.typesys.msg import normalize_msgtype

from predimem.core.errors import InputError
from predimem.data.importers.source import MAX_BLOCK_BYTES, SourceError, check_block
from predimem.data.recording.mcap_reader import is_finished, read_mcap

MCAP, SQLITE, ROS1, ZSTD = b"\x89MCAP0\r\n", b"SQLite format 3\0", b"#ROSBAG V2.0\n", b"\x28\xb5\x2f\xfd"
MAX_UNPACKED_BYTES = 1 << 39


class Record(NamedTuple):
    topic: str
    type: str
    time: int  # of its arrival at the recorder
    data: bytes
    ros1: bool = False


class _CutShortError(Exception):
    """What came before is good."""


class BagFiles:
    """The metadata file is not needed: each file says by its first bytes what it is, and so does each message."""

    def __init__(self, files: Sequence[Path], scratch: Path, warn: Callable[[str], None]) -> None:
        self.namespace = ""  # only its topics are read, and named as at the root
        self._files = files
        self._warn = warn
        self._scratch = scratch
        self._copy: Path | None = None  # one at a time

    def records(self, *, as_written: bool = False) -> Generator[Record, None, None]:
        """`as_written` goes by the files' order, and not by the recorder's clock."""
        for file in self._files:
            last = file == self._files[-1] != self._files[0]
            try:
                for record in _records(self._plain(file), last=last, as_written=as_written):
                    if not self.namespace:
                        yield record
                    elif record.topic.startswith(f"{self.namespace}/"):
                        yield record._replace(topic=record.topic.removeprefix(self.namespace))
            except _CutShortError:
                self._warn(f"{file.name} was cut short, and is read as far as it goes")

    def _plain(self, file: Path) -> Path:
        """The file, or a copy if it is packed or if SQLite must write in order to read it."""
        log, packed = file.with_name(f"{file.name}-wal"), _head(file).startswith(ZSTD)
        if not packed and not (log.is_file() and log.stat().st_size):
            return file
        copy = self._scratch / file.name
        if self._copy != copy:
            if self._copy:
                self._copy.unlink()
            self._copy = copy
            if packed:
                _unpack(file, copy)
            else:
                shutil.copyfile(file, copy)
                shutil.copyfile(log, f"{copy}-wal")
                with contextlib.closing(sqlite3.connect(copy)) as database:
                    database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return copy


def first_time(file: Path) -> int | None:
    with contextlib.suppress(_CutShortError), contextlib.closing(_records(file, last=True)) as records:
        return next((record.time for record in records), None)
    return None


def last_time(file: Path) -> int | None:
    """From the index of a file that was closed."""
    head = _head(file)
    if head.startswith(SQLITE):
        with _database(file) as database:
            return int(database.execute("SELECT max(timestamp) FROM messages").fetchone()[0])
    if head.startswith(ROS1):
        with ros1.Reader(file) as reader:
            return reader.end_time
    with file.open("rb") as stream:
        summary = SeekingReader(stream, record_size_limit=MAX_BLOCK_BYTES).get_summary()
    return summary.statistics.message_end_time if summary and summary.statistics else None


def unpacked(data: bytes) -> bytes:
    """A message of a bag that is compressed by message. No CDR starts as zstd does."""
    if not data.startswith(ZSTD):
        return data
    check_block(zstandard.frame_content_size(data))
    return zstandard.decompress(data, MAX_BLOCK_BYTES)


def _head(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(100)


def _unpack(file: Path, target: Path) -> None:
    with file.open("rb") as packed, target.open("wb") as plain:
        for block in zstandard.ZstdDecompressor().read_to_iter(packed):
            plain.write(block)
            if plain.tell() > MAX_UNPACKED_BYTES:
                raise SourceError(f"{file.name} unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes")


def _records(file: Path, *, last: bool, as_written: bool = False) -> Generator[Record, None, None]:
    head = _head(file)
    if head.startswith(MCAP):
        yield from _mcap(file, as_written)
    elif head.startswith(SQLITE):
        yield from _sqlite(file, head, as_written)
    elif head.startswith(ROS1):
        yield from _ros1(file, as_written)
    elif last and len(head) < len(SQLITE):  # the recorder died as it began this part
        raise _CutShortError
    else:
        raise SourceError(f"{file.name} is {'not an MCAP, SQLite or ROS 1 bag' if head else 'empty or cut short'}")


def _mcap(file: Path, as_written: bool) -> Iterator[Record]:
    closed = is_finished(file)
    with file.open("rb") as stream:
        reader = SeekingReader(stream, validate_crcs=True, record_size_limit=MAX_BLOCK_BYTES)
        summary = reader.get_summary() if closed and not as_written else None
        if summary and summary.chunk_indexes and summary.channels:
            check_block(max(max(chunk.uncompressed_size, chunk.chunk_length) for chunk in summary.chunk_indexes))
            for schema, channel, message in reader.iter_messages():
                yield Record(channel.topic, schema.name if schema else "", message.log_time, message.data)
            return
    try:
        for found in read_mcap(file):
            yield Record(found.topic, found.kind, found.time, found.data)
    except InputError:
        if closed:  # else it may be a chunk that a power cut left half zeros
            raise
    if not closed:
        raise _CutShortError


def _database(file: Path) -> contextlib.closing[sqlite3.Connection]:
    # Immutable, so that SQLite takes no lock and makes no file beside it.
    return contextlib.closing(sqlite3.connect(f"{file.absolute().as_uri()}?immutable=1&mode=ro", uri=True))


def _sqlite(file: Path, head: bytes, as_written: bool) -> Iterator[Record]:
    page, pages = int.from_bytes(head[16:18], "big"), int.from_bytes(head[28:32], "big")
    whole = file.stat().st_size >= pages * (65536 if page == 1 else page)
    with _database(file) as database:
        database.execute("PRAGMA writable_schema = ON")  # opens a file that is shorter than its header says
        tables = {name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}
        if not {"topics", "messages"} <= tables:
            raise SourceError(f"{file.name} is an SQLite database, but not a bag")
        topics = {row[0]: row[1:] for row in database.execute("SELECT id, name, type FROM topics")}
        # The data is fetched apart, so that sorting a file without an index never holds it.
        rows = "SELECT id, topic_id, timestamp, length(data) FROM messages ORDER BY timestamp, id"
        try:
            listed = database.execute(rows) if whole and not as_written else _surviving_rows(database)
            for number, topic, time, size in listed:
                if size is None or topic not in topics:  # from a page that was cut in two
                    raise _CutShortError
                check_block(size)
                (data,) = database.execute("SELECT data FROM messages WHERE id = ?", (number,)).fetchone()
                yield Record(topics[topic][0], topics[topic][1], time, data)
        except sqlite3.DatabaseError as error:
            raise _CutShortError from error
        if not whole:
            raise _CutShortError


def _surviving_rows(database: sqlite3.Connection) -> sqlite3.Cursor:
    """Without the index, whose pages are as likely to be lost as any."""
    return database.execute("SELECT id, topic_id, timestamp, length(data) FROM messages ORDER BY id")


def _ros1(file: Path, as_written: bool) -> Iterator[Record]:
    with contextlib.ExitStack() as stack:
        try:
            reader = stack.enter_context(ros1.Reader(file))
        except ros1.ReaderError:
            yield from _ros1_as_written(file)
            raise _CutShortError from None
        if as_written:
            yield from _ros1_as_written(file)
            return
        for chunk in reader.chunks.values():
            check_block(chunk.datasize)
        for connection, time, data in reader.messages():
            yield Record(_absolute(connection.topic), connection.msgtype, time, data, ros1=True)


def _ros1_as_written(file: Path) -> Iterator[Record]:
    with file.open("rb") as stream, contextlib.suppress(ros1.ReaderError, EOFError, RuntimeError, ValueError):
        stream.seek(len(ROS1))
        yield from _unindexed_ros1(stream, {})


def _unindexed_ros1(stream: BinaryIO, topics: dict[int, tuple[str, str]]) -> Iterator[Record]:
    """Until a `ReaderError` says that the records have run out."""
    while True:
        header = ros1.Header.read(stream)
        kind = header.get_uint8("op")
        if kind == ros1.RecordType.CONNECTION:
            name = normalize_msgtype(ros1.Header.read(stream).get_string("type"))
            topics[header.get_uint32("conn")] = _absolute(header.get_string("topic")), name
            continue
        check_block(size := ros1.read_uint32(stream))
        data = ros1.read_bytes(stream, size)
        if kind == ros1.RecordType.MSGDATA:
            yield Record(*topics[header.get_uint32("conn")], header.get_time("time"), data, ros1=True)
        elif kind == ros1.RecordType.CHUNK and data:  # the one that was open has no size yet, and its records follow
            check_block(header.get_uint32("size"))
            with contextlib.suppress(ros1.ReaderError):
                chunk = ros1.decompressors[header.get_string("compression")](data)
                yield from _unindexed_ros1(io.BytesIO(chunk), topics)


def _absolute(topic: str) -> str:
    return f"/{topic.lstrip('/')}"
