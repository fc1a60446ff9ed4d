"""A component's subscriptions and publishers."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from predimem.core.component import Component
from predimem.core.errors import PrediMemError
from predimem.core.messages import CameraImage, JointReading, Message, Odometry
from predimem.observation.skew import SkewMeter
from predimem_ros import convert
from predimem_ros.channels import Channel, all_channels
from predimem_ros.heartbeat import NodeStatus
from predimem_ros.process import Member
from predimem_ros.spin import CallbackGate, take, waited

Marks = dict[str, int]  # by topic, the stamp of the newest message on it


def stamp_of(message: Message) -> int:
    return getattr(message, "stamp", 0)


class Ports:
    """Converts in both directions. `deliver` is called with the topic and the message for each good input."""

    def __init__(
        self,
        member: Member,
        inputs: Collection[type],
        outputs: Collection[type],
        decode_image: convert.ImageDecoder = convert.image_from_ros,
        channels: Sequence[Channel] | None = None,
    ) -> None:
        self.deliver: Callable[[str, Message], None] = lambda topic, message: None
        self.before_publish: Callable[[str], None] = lambda topic: None
        self.gate = CallbackGate(is_open=True)
        self.counters: Counter[str] = Counter()
        self._node = node = member.node
        self._warnings: dict[str, str] = {}
        self._connected = False
        self._member = member
        self._skew = SkewMeter(member.profile.camera_period)
        lockstep, channels = member.options.lockstep, channels or all_channels(member.profile, decode_image)
        self._subscriptions = {
            channel.topic: node.create_subscription(
                channel.ros_type,
                channel.topic,
                partial(self._receive, channel),
                channel.qos(lockstep=lockstep, reading=True),
                callback_group=self.gate,
            )
            for channel in channels
            if channel.kind in inputs
        }
        self._kinds = {channel.topic: channel.kind for channel in channels if channel.kind in inputs}
        self._deferred: list[Any] = []
        self._publishers = {
            (channel.kind, channel.camera): (
                channel,
                node.create_publisher(channel.ros_type, channel.topic, channel.qos(lockstep=lockstep, reading=False)),
            )
            for channel in channels
            if channel.kind in outputs
        }

    def defer(self, *kinds: type) -> None:
        """The node no longer wakes for these, which come often. They wait until `collect`."""
        shut = CallbackGate(is_open=False)
        self._deferred = [self._subscriptions[topic] for topic, kind in self._kinds.items() if kind in kinds]
        for subscription in self._deferred:
            subscription.callback_group = shut

    def collect(self) -> None:
        for subscription in self._deferred:
            while take(subscription):
                pass

    def reads(self, topic: str) -> bool:
        return topic in self._subscriptions

    def publish(self, messages: Iterable[Message]) -> Marks:
        marks = {}
        for message in messages:
            channel, publisher = self._publishers[type(message), getattr(message, "camera", "")]
            converted = channel.to_ros(message)
            self.before_publish(channel.topic)
            publisher.publish(converted)
            marks[channel.topic] = stamp_of(message)
        return marks

    def drain(self) -> None:
        """Delivers all that has arrived, whether or not the gate is open."""
        for subscription in self._subscriptions.values():
            while take(subscription):
                pass

    def status(self, component: Component) -> NodeStatus:
        """For the heartbeat's thread. A node is ready from the moment that each of its inputs has a publisher."""
        absent = [] if self._connected else [t for t in self._subscriptions if not self._node.count_publishers(t)]
        self._connected = not absent
        warning = component.warning or "; ".join(self._warnings.copy().values()) or self._skew.warning()
        if absent and self._member.options.hardware:
            warning = f"nothing publishes {self._node.resolve_topic_name(absent[0])}"
        return NodeStatus(self._connected, warning, counters={**component.counters, **self.counters})

    def _receive(self, channel: Channel, received: Any) -> None:
        try:
            message = channel.from_ros(received)
        except PrediMemError as error:
            self.counters["malformed_messages"] += 1
            self._warnings[channel.topic] = f"{self._node.resolve_topic_name(channel.topic)}: {error}"
        else:
            self._warnings.pop(channel.topic, None)
            self.deliver(channel.topic, self._restamped(channel, message) if self._member.steady else message)

    def _restamped(self, channel: Channel, message: Message) -> Message:
        """A real sensor's stamps may be anything, so its data is as old as its arrival."""
        if not isinstance(message, CameraImage | JointReading | Odometry):
            return message
        queued = waited(self._subscriptions[channel.topic])
        if isinstance(message, CameraImage):
            self._skew.add(message.camera, message.stamp, time.time_ns() - queued)
        return replace(message, stamp=self._member.now() - queued)
