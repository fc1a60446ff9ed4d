"""The console's pictures from the graph, and those that it publishes in turn. Each flows only while it is wanted."""

import io
import threading
import time
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import PIL.Image
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import Image
from std_msgs.msg import String

from predimem.core.units import to_seconds
from predimem.memory.status import MemoryStatus, Still
from predimem.monitor.status import GraphStatus
from predimem.viz.drawing import BACKGROUND, CAPTION, Tile, draw_strip
from predimem_console.pictures import CameraPicture, FrameCache, FrameKey
from predimem_interfaces.srv import ShowMemory
from predimem_ros import convert, names
from predimem_ros.heartbeat import _NEWEST
from predimem_ros.spin import CallbackGate

ASK_AGAIN = 2.0  # seconds
RECENT_TOPIC, BANK_TOPIC, SUBTASK_TOPIC = (f"predimem/console/{name}" for name in ("recent", "bank", "subtask"))
COLUMNS, ROWS, TILE = 6, 2, (128, 96)  # so a strip has the newest 12


class CameraFeed:
    """DDS keeps each camera's newest picture, and no Python runs for those that nobody takes."""

    def __init__(self, node: Node) -> None:
        self._node = node
        self._group = CallbackGate(is_open=False)
        self._lock = threading.Lock()
        self._subscriptions: dict[str, tuple[str, Any]] = {}

    def subscribe(self, topics: Mapping[str, str]) -> None:
        """By camera. For the node's own thread."""
        if topics == {camera: topic for camera, (topic, _) in self._subscriptions.items()}:
            return
        with self._lock:
            for camera in [camera for camera, (topic, _) in self._subscriptions.items() if topics.get(camera) != topic]:
                self._node.destroy_subscription(self._subscriptions.pop(camera)[1])
            for camera in topics.keys() - self._subscriptions.keys():
                kind = convert.camera_type(topics[camera])
                subscription = self._node.create_subscription(
                    kind, topics[camera], print, _NEWEST, callback_group=self._group
                )
                self._subscriptions[camera] = topics[camera], subscription

    def take(self, camera: str) -> CameraPicture | None:
        with self._lock:
            if camera not in self._subscriptions:
                return None
            subscription = self._subscriptions[camera][1]
            with subscription.handle:
                taken = subscription.handle.take_message(subscription.msg_type, False)
        if not taken:
            return None
        image, info = taken
        # Its header's stamp may be anything, and in simulation is not the wall's.
        age = max(0, time.time_ns() - (info.get("source_timestamp") or time.time_ns()))
        width = getattr(image, "width", 1 << 30)  # a compressed one's is not known, so viewers share no size
        return CameraPicture(time.monotonic() - to_seconds(age), width, partial(convert.image_from_ros, image))


class FrameFeed:
    """Asks the memory for one batch at a time."""

    def __init__(self, node: Node, frames: FrameCache) -> None:
        self._frames = frames
        self._client = node.create_client(ShowMemory, names.SHOW_MEMORY)
        self._call: Any = None
        self._asked = 0.0

    def step(self, now: float) -> None:
        if self._call and not self._call.done():
            if now - self._asked < ASK_AGAIN:
                return
            self._client.remove_pending_request(self._call)
        self._call = None
        if (keys := self._frames.next_batch()) and self._client.service_is_ready():
            frames, cameras = [key.frame for key in keys], [key.camera for key in keys]
            request = ShowMemory.Request(episode=keys[0].episode, frames=frames, cameras=cameras)
            self._call, self._asked = self._client.call_async(request), now
            self._call.add_done_callback(partial(self._keep, keys))

    def _keep(self, keys: list[FrameKey], call: Any) -> None:
        self._frames.add(keys, [picture.data.tobytes() for picture in call.result().pictures])


def draw_stills(stills: Sequence[Still], jpegs: Sequence[bytes]) -> np.ndarray:
    """The page's strip as a plain picture, for RViz and whatever else shows a sensor_msgs/Image."""

    def tile(still: Still, jpeg: bytes) -> Tile:
        confidence = "" if still.confidence is None else f"{100 * still.confidence:.0f} %"
        picture = PIL.Image.open(io.BytesIO(jpeg), formats=("JPEG",)) if jpeg else None
        return Tile(picture, ", ".join(filter(None, (f"{still.seconds:.1f} s", still.edit or confidence))))

    rows = max(1, -(-len(stills) // COLUMNS))
    strip = PIL.Image.new("RGB", (COLUMNS * TILE[0], rows * (TILE[1] + CAPTION)), BACKGROUND)
    draw_strip(strip, (0, 0, TILE[0] - 2, TILE[1]), map(tile, stills, jpegs), COLUMNS, (2, CAPTION))
    return np.asarray(strip)


class StandardTopics:
    def __init__(self, node: Node, frames: FrameCache) -> None:
        kept = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._node = node
        self._frames = frames
        self._subtask = node.create_publisher(String, SUBTASK_TOPIC, kept)
        self._strips = [node.create_publisher(Image, topic, kept) for topic in (RECENT_TOPIC, BANK_TOPIC)]
        self._told: dict[object, object] = {}

    def step(self, graph: GraphStatus | None, memory: MemoryStatus | None) -> None:
        episode = graph.episode if graph else None
        subtask = episode.correction or episode.planned if episode and episode.phase != "ended" else ""
        if self._told.get(self._subtask) != subtask:
            self._told[self._subtask] = subtask
            self._subtask.publish(String(data=subtask))
        if memory and memory.cameras:
            for publisher, stills in zip(self._strips, (memory.recent, memory.bank), strict=True):
                self._draw(publisher, memory, stills[-COLUMNS * ROWS :])

    def _draw(self, publisher: Any, memory: MemoryStatus, stills: tuple[Still, ...]) -> None:
        content = memory.episode, stills, publisher.get_subscription_count()
        if not content[2]:
            self._told.pop(publisher, None)
        elif self._told.get(publisher) != content:
            keys = [FrameKey(memory.episode, memory.cameras[0], still.number) for still in stills]
            if len(found := self._frames.find(keys)) == len(keys):
                self._told[publisher] = content
                pixels = draw_stills(stills, [found[key] for key in keys])
                publisher.publish(convert.image_to_ros(memory.cameras[0], time.time_ns(), pixels))
