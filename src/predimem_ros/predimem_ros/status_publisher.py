"""A status for people: JSON, sent again and again while anybody listens, and never waited for."""

from collections.abc import Callable

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import String

from predimem.core.config import Config

PERIOD = 0.25  # seconds
NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


def tell(node: Node, topic: str, status: Callable[[], Config | None]) -> None:
    publisher = node.create_publisher(String, topic, NEWEST)

    def publish() -> None:
        if publisher.get_subscription_count() and (told := status()):
            publisher.publish(String(data=told.model_dump_json()))

    node.create_timer(PERIOD, publish, clock=Clock(clock_type=ClockType.STEADY_TIME))
