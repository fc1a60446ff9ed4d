"""Writes a rosbag2 folder with no ROS.

The types come from rosbags. Its writer holds up to 1 MiB back and cannot be flushed, so the file is mcap's.
"""

import os
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Protocol

import yaml
from mcap.writer import CompressionType, Writer

from predimem.core.files import write_atomically
from predimem.data.recording.cdr import TYPES

METADATA = "metadata.yaml"
METADATA_VERSION = 8  # the last whose quality of service is a string, as Humble reads it


class Bag(Protocol):
    """Each of these may raise `OSError` or `PrediMemError`. Only `abandon` is called after that."""

    def write(self, topic: str, time: int, data: bytes, original: int) -> None:
        """`original` is the stamp that the message came with."""

    def flush(self) -> None:
        """What was written now survives the process."""

    def close(self) -> None: ...

    def abandon(self) -> None: ...


class McapBag:
    def __init__(self, folder: Path, kinds: Mapping[str, str], namespace: str = "") -> None:
        folder.mkdir()
        self._namespace = namespace
        self._path = folder / f"{folder.name}_0.mcap"
        self._kinds = kinds
        self._counts: Counter[str] = Counter()
        self._span: tuple[int, int] | None = None
        self._file = self._path.open("xb")
        self._writer = Writer(self._file, compression=CompressionType.NONE)  # nearly all of it is JPEG
        self._writer.start(profile="ros2")
        schemas = {
            kind: self._writer.register_schema(kind, "ros2msg", TYPES.generate_msgdef(kind, ros_version=2)[0].encode())
            for kind in dict.fromkeys(kinds.values())
        }
        self._channels = {
            topic: self._writer.register_channel(namespace + topic, "cdr", schemas[kind], {"offered_qos_profiles": ""})
            for topic, kind in kinds.items()
        }

    def write(self, topic: str, time: int, data: bytes, original: int) -> None:
        self._writer.add_message(self._channels[topic], time, data, max(original, 0), self._counts[topic])
        self._counts[topic] += 1
        self._span = (min(self._span[0], time), max(self._span[1], time)) if self._span else (time, time)

    def flush(self) -> None:
        self._writer.flush()  # type: ignore[no-untyped-call]

    def close(self) -> None:
        self._writer.finish()  # type: ignore[no-untyped-call]
        self._file.flush()
        os.fsync(self._file.fileno())
        self._file.close()
        write_atomically(self._path.with_name(METADATA), yaml.safe_dump(self._metadata(), sort_keys=False).encode())

    def abandon(self) -> None:
        self._file.raw.close()  # closing the buffer would try the failed write again

    def _metadata(self) -> dict[str, object]:
        start, end = self._span or (0, 0)

        def extent() -> dict[str, object]:  # made twice, or YAML would write an alias
            return {
                "starting_time": {"nanoseconds_since_epoch": start},
                "duration": {"nanoseconds": end - start},
                "message_count": self._counts.total(),
            }

        topics = [
            {
                "topic_metadata": {
                    "name": self._namespace + topic,
                    "type": kind,
                    "serialization_format": "cdr",
                    "offered_qos_profiles": "",
                    "type_description_hash": TYPES.hash_rihs01(kind),
                },
                "message_count": self._counts[topic],
            }
            for topic, kind in self._kinds.items()
        ]
        information = {
            "version": METADATA_VERSION,
            "storage_identifier": "mcap",
            **extent(),
            "topics_with_message_count": topics,
            "compression_format": "",
            "compression_mode": "",
            "relative_file_paths": [self._path.name],
            "files": [{"path": self._path.name, **extent()}],
            "custom_data": {},
            "ros_distro": os.environ.get("ROS_DISTRO", "jazzy"),
        }
        return {"rosbag2_bagfile_information": information}
