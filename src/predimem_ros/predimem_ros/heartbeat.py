"""What a node says of itself: a heartbeat for the other nodes, and a status for people."""

import contextlib
import threading
import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from diagnostic_msgs.msg import KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from std_msgs.msg import String

from predimem.core.config import Config
from predimem_interfaces.msg import Heartbeat
from predimem_ros import names
from predimem_ros.channels import BEST_EFFORT

BEATS_PER_TIMEOUT = 4
STATUS_PERIOD = 0.25  # seconds
_NEWEST = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)


@dataclass(frozen=True)
class NodeStatus:
    ready: bool = False
    warning: str = ""
    fault: str = ""
    counters: Mapping[str, int] = field(default_factory=dict)


class HeartbeatPublisher:
    """Beats from a thread of its own, so that loading or calling a model does not look like death."""

    def __init__(self, node: Node, timeout: float) -> None:
        self.status: Callable[[], NodeStatus] = NodeStatus
        self._node = node
        self._period = min(timeout, 1.0) / BEATS_PER_TIMEOUT
        self._instance = uuid.uuid4().hex[:16]
        self._publisher = node.create_publisher(Heartbeat, names.HEARTBEAT, BEST_EFFORT)
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join(1.0)

    def _run(self) -> None:
        last = NodeStatus()
        while self._node.context.ok() and not self._stopped.wait(self._period):
            # A signal shuts the context down under this thread, and rclpy then raises RuntimeError.
            with contextlib.suppress(RuntimeError):
                status = self.status()
                self._beat(status)
                self._log(status, last)
                last = status

    def _beat(self, status: NodeStatus) -> None:
        self._publisher.publish(
            Heartbeat(
                node=self._node.get_name(),
                instance=self._instance,
                ready=status.ready,
                warning=status.warning,
                fault=status.fault,
                counters=[KeyValue(key=key, value=str(count)) for key, count in sorted(status.counters.items())],
            )
        )

    def _log(self, status: NodeStatus, last: NodeStatus) -> None:
        log = self._node.get_logger()
        if status.ready and not last.ready:
            log.info("ready")
        if status.warning not in ("", last.warning):
            log.warning(status.warning)
        if status.fault not in ("", last.fault):
            log.error(status.fault)


def publish_status(node: Node, topic: str, status: Callable[[], Config | None]) -> None:
    """As JSON, again and again while anybody listens, and never waited for."""
    publisher = node.create_publisher(String, topic, _NEWEST)

    def publish() -> None:
        if publisher.get_subscription_count() and (told := status()):
            publisher.publish(String(data=told.model_dump_json()))

    node.create_timer(STATUS_PERIOD, publish, clock=Clock(clock_type=ClockType.STEADY_TIME))
