"""Reads an MCAP file from its start, so that it needs no index and may end anywhere."""

import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

from mcap.data_stream import ReadDataStream
from mcap.opcode import Opcode
from mcap.records import Channel, Chunk, McapRecord, Message, Schema
from mcap.stream_reader import breakup_chunk
from mcap.writer import MCAP0_MAGIC

from predimem.core.errors import InputError

MAX_CHUNK_BYTES = 1 << 28
_PREFIX = struct.Struct("<BQ")  # a record's opcode and length


@dataclass(frozen=True)
class BagMessage:
    topic: str
    kind: str  # such as sensor_msgs/msg/JointState
    time: int  # the bag's, in nanoseconds
    data: bytes  # CDR


def is_finished(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(len(MCAP0_MAGIC), file.seek(0, os.SEEK_END) - len(MCAP0_MAGIC)))
        return file.read() == MCAP0_MAGIC


def read_mcap(path: Path) -> Iterator[BagMessage]:
    """Every whole message, in the order written. A torn last record is left out; damage before it is an error."""
    kinds: dict[int, str] = {}
    channels: dict[int, Channel] = {}
    try:
        with path.open("rb") as file:
            if not MCAP0_MAGIC.startswith(file.read(len(MCAP0_MAGIC))):
                raise ValueError("it does not begin as an MCAP file does")
            for record in _records(file, is_finished(path)):
                if isinstance(record, Schema):
                    kinds[record.id] = record.name
                elif isinstance(record, Channel):
                    channels[record.id] = record
                elif isinstance(record, Message):
                    channel = channels[record.channel_id]
                    yield BagMessage(channel.topic, kinds.get(channel.schema_id, ""), record.log_time, record.data)
    except Exception as error:  # each decompressor has errors of its own
        raise InputError(f"cannot read the bag {path}: {str(error) or type(error).__name__}") from error


def _records(file: BinaryIO, finished: bool) -> Iterator[McapRecord]:
    size = os.fstat(file.fileno()).st_size
    while len(prefix := file.read(_PREFIX.size)) == _PREFIX.size:
        opcode, length = _PREFIX.unpack(prefix)
        if opcode == Opcode.DATA_END:
            return
        if not opcode or length > size - file.tell():  # a power cut can leave zeros
            if finished:
                raise ValueError(f"the record at byte {file.tell() - _PREFIX.size} is damaged")
            return
        body = ReadDataStream(BytesIO(file.read(length)))
        if opcode == Opcode.CHUNK:
            if (chunk := Chunk.read(body)).uncompressed_size > MAX_CHUNK_BYTES:
                raise ValueError(f"a chunk is larger than the limit of {MAX_CHUNK_BYTES:,} bytes")
            yield from breakup_chunk(chunk, validate_crc=True)
        elif opcode == Opcode.SCHEMA:
            yield Schema.read(body)
        elif opcode == Opcode.CHANNEL:
            yield Channel.read(body)
        elif opcode == Opcode.MESSAGE:
            yield Message.read(body, length)
