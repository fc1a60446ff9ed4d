"""The recorder's subscriptions. They suit themselves to the publishers, and take each message as its bytes."""

import time
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from geometry_msgs.msg import Twist
from nav_msgs.msg import Odometry
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import CompressedImage, Image, JointState
from std_msgs.msg import Float64MultiArray, String

from predimem.core.namespace import relative
from predimem.data.recording import cdr
from predimem.data.recording.intake import Received
from predimem_interfaces.msg import Episode
from predimem_ros.process import Member
from predimem_ros.spin import CallbackGate, arrival

EPISODE = "predimem_interfaces/msg/Episode"
TYPES = {
    cdr.IMAGE: Image,
    cdr.COMPRESSED: CompressedImage,
    cdr.JOINTS: JointState,
    cdr.ODOMETRY: Odometry,
    cdr.NUMBERS: Float64MultiArray,
    cdr.TEXT: String,
    cdr.TWIST: Twist,
    EPISODE: Episode,
}
PICTURES, OTHERS = 128, 4096  # messages that may wait in one topic's queue


@dataclass(frozen=True)
class _Subscribed:
    terms: tuple[str, bool, bool]  # the type; whether reliable; whether transient-local
    subscription: Any


class RecorderSubscriptions:
    """Every topic is named as at the root, and is heard in the node's namespace."""

    def __init__(self, member: Member) -> None:
        self.changed = time.monotonic()
        self._member = member
        self._group = CallbackGate(is_open=False)
        self._subscriptions: dict[str, _Subscribed] = {}
        self._wall_to_robot: dict[str, int] = {}  # when each topic was last taken

    def offers(self, topics: Iterable[str]) -> dict[str, list[Any]]:
        return {topic: self._member.node.get_publishers_info_by_topic(relative(topic)) for topic in topics}

    def tune(self, wanted: Mapping[str, str], offers: Mapping[str, list[Any]], *, busy: bool) -> list[str]:
        """Listens to each topic on the best terms that all its publishers give. Returns those that have none.

        Args:
            busy: Better terms are not worth the messages that a new subscription would miss.
        """
        node, absent = self._member.node, []
        for topic in self._subscriptions.keys() - wanted.keys():
            node.destroy_subscription(self._subscriptions.pop(topic).subscription)
        for topic, kind in wanted.items():
            given = [offer.qos_profile for offer in offers[topic] if offer.topic_type == kind]
            if not given:
                absent.append(topic)
                if topic in self._subscriptions:
                    continue
            # With Fast DDS's default segment, a best-effort reader misses over half of a camera's frames.
            reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in given)
            lasting = reliable and {qos.durability for qos in given} == {DurabilityPolicy.TRANSIENT_LOCAL}
            subscribed, terms = self._subscriptions.get(topic), (kind, reliable, lasting)
            if (
                subscribed is None
                or subscribed.terms[1] > reliable
                or subscribed.terms[2] > lasting
                or (subscribed.terms != terms and not busy)
            ):
                self._listen(topic, terms)
        return absent

    def _listen(self, topic: str, terms: tuple[str, bool, bool]) -> None:
        node, (kind, reliable, lasting) = self._member.node, terms
        if topic in self._subscriptions:
            node.destroy_subscription(self._subscriptions[topic].subscription)
        qos = QoSProfile(
            depth=PICTURES if kind in (cdr.IMAGE, cdr.COMPRESSED) else OTHERS,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if lasting else DurabilityPolicy.VOLATILE,
        )
        made = node.create_subscription(
            TYPES[kind], relative(topic), lambda data: None, qos, callback_group=self._group, raw=True
        )
        self._subscriptions[topic], self.changed = _Subscribed(terms, made), time.monotonic()

    def take(self, topic: str, wall_to_robot: int) -> list[Received]:
        """All that has come. `wall_to_robot` is what the robot's clock is ahead of the wall's."""
        heard: list[Received] = []
        before, self._wall_to_robot[topic] = self._wall_to_robot.get(topic, wall_to_robot), wall_to_robot
        if subscribed := self._subscriptions.get(topic):
            with (handle := subscribed.subscription.handle):
                while len(heard) < OTHERS and (taken := handle.take_message(subscribed.subscription.msg_type, True)):
                    data, info = taken
                    arrived = arrival(info) or time.time_ns()
                    # If the wall's clock was set meanwhile, a message may be from either side of that.
                    age = time.time_ns() - arrived
                    offset = before if abs(age + wall_to_robot - before) < abs(age) else wall_to_robot
                    heard.append(Received(data, info.get("source_timestamp") or arrived, arrived + offset))
        return heard
