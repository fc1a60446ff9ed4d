"""A client of the recorder: its status, the episodes that it has saved, and its services."""

from collections.abc import Callable
from functools import partial

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.task import Future
from std_msgs.msg import String
from std_srvs.srv import Trigger

from predimem.core.errors import PrediMemError
from predimem.data.recording.job import REQUESTS, STATUS_TOPIC, RecorderStatus, RecordingSummary, service
from predimem_ros import graph
from predimem_ros.spin import spin_until

CLOSING = 60.0  # seconds that a bag may take to be finished


class RecorderClient:
    """Only the waits block, and otherwise whoever owns `node` spins it.

    Args:
        waiting: Is called many times a second during a wait. What it raises ends the wait.
        show: Is given each status.
        refused: Is given a line for each request that fails.
    """

    def __init__(
        self,
        node: Node,
        waiting: Callable[[], object],
        show: Callable[[RecorderStatus], None],
        refused: Callable[[str], None],
    ) -> None:
        self.status: RecorderStatus | None = None
        self.episodes: dict[str, RecordingSummary] = {}
        self._node = node
        self._waiting = waiting
        self._show = show
        self._refused = refused
        self._clients = {request: node.create_client(Trigger, service(request)) for request in REQUESTS}
        latest = QoSProfile(depth=16, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(String, STATUS_TOPIC, self._hear, latest)

    @property
    def ready(self) -> bool:
        return bool(self.status and not (self.status.blocker or self.status.recording))

    @property
    def recording(self) -> bool:
        return bool(self.status and self.status.recording)

    def ask(self, request: str) -> None:
        if self._clients[request].service_is_ready():
            self._clients[request].call_async(Trigger.Request()).add_done_callback(partial(self._answered, request))
        else:
            self._refused(f"cannot {request}: the recorder is not running")

    def wait(self, done: Callable[[], object], seconds: float = CLOSING) -> bool:
        return spin_until(self._node, done, seconds, self._waiting)

    def wait_until_ready(self, given_up: Callable[[], bool] = bool) -> None:
        if not self.wait(lambda: self.ready or given_up(), graph.STARTUP):
            reason = self.status.blocker if self.status else "it is silent; see its log"
            raise PrediMemError(f"the recorder was not ready within {graph.STARTUP:g} s: {reason}")

    def wait_until_saved(self, *, began: bool) -> None:
        """After an episode, whose first status may still be on the way."""
        self.wait(lambda: self.recording or self.episodes or (self.status and self.status.warning), CLOSING * began)
        self.wait(lambda: not self.recording)

    def _answered(self, request: str, call: Future) -> None:
        if not (answer := call.result()).success:
            self._refused(f"cannot {request}: {answer.message}")

    def _hear(self, message: String) -> None:
        status = RecorderStatus.model_validate_json(message.data)
        if not all(client.service_is_ready() for client in self._clients.values()):
            status = status.model_copy(update={"blocker": status.blocker or "starting"})  # a key would be refused
        self.status = status
        if status.last:
            self.episodes[status.last.name] = status.last
        self._show(status)
