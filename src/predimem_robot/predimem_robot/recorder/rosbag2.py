"""Writing through `ros2 bag record`.

It cannot compress pictures, restamp or rename, so the recorder publishes what is to be stored in a private ROS domain,
where nothing else listens. One `ros2 bag record` is always started ahead, since it takes seconds to come up.
"""

import contextlib
import os
import shutil
import signal
import tempfile
import time
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import rclpy
import yaml
from geometry_msgs.msg import TwistStamped
from rclpy.duration import Duration
from rclpy.publisher import Publisher
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions

from predimem.core.children import ChildProcess
from predimem.core.errors import InputError, PrediMemError
from predimem.data.recording import cdr
from predimem.data.recording.bag import METADATA, Bag, McapBag
from predimem_robot.recorder.subscriptions import TYPES
from predimem_ros import network
from predimem_ros.domain import private_domain

DEPTH = 1000  # messages, on both sides
STARTUP = 30.0  # seconds
SETTLE = 0.3  # seconds for its side of a match to be complete, and for its queues to empty
PATIENCE = 10.0
CHUNK = 16_384  # bytes, which a kill can lose. A file without chunks would have no index.


def record_command(folder: Path, topics: list[str], settings: Path) -> list[str]:
    return [
        *("ros2", "bag", "record", "--output", str(folder)),
        *("--storage-config-file", str(settings / "mcap.yaml"), "--max-cache-size", "0"),
        *("--qos-profile-overrides-path", str(settings / "qos.yaml")),  # its own queues hold ten messages
        *("--topics", *topics),
    ]


class Rosbag2Writer(contextlib.ExitStack):
    def __init__(self, out: Path, kinds: Mapping[str, str], namespace: str = "") -> None:
        super().__init__()
        self._namespace = namespace
        self.name = "ros2"
        self._out = out
        self._next: _Recording | None = None
        self._domain = self.enter_context(private_domain())
        context = rclpy.Context()
        with network.confined():
            rclpy.init(args=[], context=context, domain_id=self._domain, signal_handler_options=SignalHandlerOptions.NO)
            self.callback(context.try_shutdown)
            node = rclpy.create_node("recorder", context=context, start_parameter_services=False, enable_rosout=False)
            self.callback(node.destroy_node)
        types = TYPES | {cdr.STAMPED_TWIST: TwistStamped}
        self._publishers = {
            t: node.create_publisher(types[k], namespace + t, QoSProfile(depth=DEPTH)) for t, k in kinds.items()
        }
        self._settings = Path(self.enter_context(tempfile.TemporaryDirectory()))
        terms = {"history": "keep_last", "depth": DEPTH, "reliability": "reliable", "durability": "volatile"}
        for name, fields in {"qos": {namespace + t: dict(terms) for t in kinds}, "mcap": {"chunkSize": CHUNK}}.items():
            (self._settings / f"{name}.yaml").write_text(yaml.safe_dump(fields), encoding="utf-8")
        self.callback(self._drop_next)

    def prepare(self) -> str:
        if self._next is None:
            # The last one's subscriptions must not be taken for the next one's.
            if any(publisher.get_subscription_count() for publisher in self._publishers.values()):
                return "waiting for ros2 bag record to end"
            self._next = _Recording(self._out, self._publishers, self._settings, self._domain)
        try:
            return "" if self._next.ready() else "waiting for ros2 bag record"
        except PrediMemError as error:  # it would fail again, so the recorder is not restarted
            raise InputError(f"{error}; mend rosbag2, or choose the writer builtin") from None

    def open(self, folder: Path, kinds: Mapping[str, str]) -> Bag:
        """A goal may come before `ros2 bag record` is up again, and its episode must not be lost."""
        if self._next is None or not self._next.matched:
            self._drop_next()  # it would hear nothing, and `prepare` starts another
            return McapBag(folder, kinds, self._namespace)
        recording, self._next = self._next, None
        recording.begin(folder)
        return recording

    def _drop_next(self) -> None:
        if self._next:
            self._next.abandon()
        self._next = None


class _Recording:
    """It starts in a hidden folder, which moves to the episode's place and leaves a link for the metadata."""

    def __init__(self, out: Path, publishers: Mapping[str, Publisher], settings: Path, domain: int) -> None:
        self.matched = 0.0
        self._publishers = publishers
        self._scratch = Path(tempfile.mkdtemp(prefix=".recording-", dir=out))
        self._bag = self._scratch / "episode"
        self._sent: Counter[str] = Counter()
        self._started = time.monotonic()
        command, environment = (
            record_command(self._bag, [publisher.topic_name for publisher in publishers.values()], settings),
            os.environ | network.environment(domain),
        )
        self._process = ChildProcess(command, env=environment, death_signal=signal.SIGINT)  # which finishes the bag

    def ready(self) -> bool:
        self.flush()
        if not self.matched and all(publisher.get_subscription_count() for publisher in self._publishers.values()):
            self.matched = time.monotonic()
        if not self.matched and time.monotonic() > self._started + STARTUP:
            raise PrediMemError(f"ros2 bag record did not subscribe within {STARTUP:g} s")
        return bool(self.matched) and time.monotonic() > self.matched + SETTLE

    def begin(self, folder: Path) -> None:
        self._bag.rename(folder)
        self._bag.symlink_to(folder.absolute())

    def write(self, topic: str, time: int, data: bytes, original: int) -> None:
        self._publishers[topic].publish(data)
        self._sent[topic] += 1

    def flush(self) -> None:
        if (status := self._process.poll()) is not None:
            raise PrediMemError(f"ros2 bag record exited with status {status}, as the recorder's log shows")

    def close(self) -> None:
        for publisher in self._publishers.values():
            publisher.wait_for_all_acked(Duration(seconds=PATIENCE))
        size = -1
        while size != (size := sum(file.stat().st_size for file in self._bag.iterdir())):
            time.sleep(SETTLE)
        folder = self._bag.resolve()
        self.abandon()
        stored = yaml.safe_load((folder / METADATA).read_bytes())["rosbag2_bagfile_information"]
        if (lost := self._sent.total() - stored["message_count"]) > 0:
            raise PrediMemError(f"ros2 bag record lost {lost} messages; choose the writer builtin")

    def abandon(self) -> None:
        self._process.send_signal(signal.SIGINT)
        self._process.end(PATIENCE)
        shutil.rmtree(self._scratch, ignore_errors=True)  # it does not follow the link
