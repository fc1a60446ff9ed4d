"""A client of the robot's safety controls, and of those by which the operator steps into a rollout."""

import time
from collections.abc import Callable
from typing import Any

import pydantic
from rclpy.client import Client
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.task import Future
from std_msgs.msg import Empty, String
from std_srvs.srv import SetBool, Trigger

from predimem.core.messages import STOPPED, Safety, SafetyState
from predimem.monitor import status
from predimem_interfaces import msg as ros
from predimem_interfaces.srv import SetSubtask
from predimem_ros import graph, names
from predimem_ros.channels import BEST_EFFORT
from predimem_ros.convert_hardware import safety_from_ros
from predimem_ros.heartbeat import _NEWEST

REQUESTS = {"arm": names.ARM, "home": names.HOME, "clear": names.CLEAR, "power off": names.POWER_OFF}
REQUESTS |= {"go on": names.GO_ON}
_NODES = {"power off": graph.DRIVER, "go on": "memory_bank"}  # `motion` serves the others
SILENCE = 2.0  # seconds
ASK_AGAIN = 1.0


class Operator:
    """Nothing here blocks, and whoever owns `node` spins it.

    Args:
        tell: Is given a line for each change of state, each refusal, and each deadline that draws near.
    """

    def __init__(self, node: Node, tell: Callable[[str], None] | None = None) -> None:
        self.refusal = ""  # of the last request
        self.call: Future | None = None  # of the last `ask`
        self._tell = tell or (lambda line: None)
        self._graph: status.GraphStatus | None = None
        self._warnings = status.LimitWarnings()
        self._doubted = ""
        self._word: SafetyState | None = None
        self._blocker: str | None = None  # the last one told
        self._heard = self._asked = 0.0
        self._stop = node.create_publisher(Empty, names.STOP, 4)
        self._clients = {request: node.create_client(Trigger, name) for request, name in REQUESTS.items()}
        self._subtask = node.create_client(SetSubtask, names.SET_SUBTASK)
        self._takeover = node.create_client(SetBool, names.TAKE_OVER)
        latest = QoSProfile(depth=16, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(ros.SafetyState, names.SAFETY_STATE, self._hear, latest)
        if tell:
            node.create_subscription(String, status.TOPIC, self._hear_graph, _NEWEST)

    @property
    def word(self) -> SafetyState | None:
        """The newest safety state, unless `motion` is silent."""
        return self._word if time.monotonic() - self._heard < SILENCE else None

    @property
    def state(self) -> Safety | None:
        return word.state if (word := self.word) else None

    @property
    def can_arm(self) -> bool:
        return bool((word := self.word) and not word.blocker and self._clients["arm"].service_is_ready())

    def stop(self) -> None:
        """May be called from any thread."""
        self._stop.publish(Empty())

    def ask(self, request: str) -> None:
        """`request` is one of `REQUESTS`. It is never queued: the robot must not start later than it was told to."""
        self._asked = time.monotonic()
        self.call = self._call(request, self._clients[request], Trigger.Request(), _NODES.get(request, "motion"))

    def set_subtask(self, text: str) -> Future | None:
        """A correction in a rollout, which no text releases; in teleoperation, a mark."""
        request = "set the subtask" if text else "release the subtask"
        return self._call(request, self._subtask, SetSubtask.Request(text=text), graph.MONITOR)

    def send_typed(self, text: str) -> None:
        """A subtask that may be a slip is sent only when it is typed a second time."""
        doubt = self._graph.doubt(text) if self._graph and text != self._doubted else ""
        self._doubted = text if doubt else ""
        if doubt:
            self._tell(f"not sent: {doubt} Press S and type it again to send it anyway.")
        else:
            self.set_subtask(text)

    def take_over(self, active: bool) -> Future | None:
        """False hands the arms back to the policy."""
        return self._call(
            "take over" if active else "hand back", self._takeover, SetBool.Request(data=active), "motion"
        )

    def arm_when_ready(self) -> None:
        """Call it often. For emulated arms, which can hurt nobody."""
        if self.can_arm and time.monotonic() - self._asked > ASK_AGAIN:
            self.ask("arm")

    def _call(self, request: str, client: Client, message: Any, server: str) -> Future | None:
        self.refusal = ""
        if not client.service_is_ready():
            self._refused(request, f"{server} is not running")
            return None
        call = client.call_async(message)
        call.add_done_callback(lambda call: self._answered(request, call))
        return call

    def _answered(self, request: str, call: Future) -> None:
        if not call.result().success:
            self._refused(request, call.result().message)

    def _refused(self, request: str, reason: str) -> None:
        self.refusal = reason
        self._tell(f"cannot {request}: {reason}")

    def _hear_graph(self, message: String) -> None:
        try:
            self._graph = heard = status.GraphStatus.model_validate_json(message.data)
        except pydantic.ValidationError:
            return
        if heard.setup.clock != "lockstep":  # where the world waits for the operator
            for limit in self._warnings.due(heard.limits):
                self._tell(str(limit))

    def _hear(self, message: ros.SafetyState) -> None:
        last, word = self._word, safety_from_ros(message)
        self._word, self._heard = word, time.monotonic()
        if last is None or (last.state, last.reason) != (word.state, word.reason):
            self._tell(f"{word.state.value.upper()}: {word.reason}")
        # A reason that passes within a moment is only the graph starting or settling.
        steady = not word.blocker or (last is not None and last.blocker == word.blocker)
        if word.state != Safety.DISARMED:
            self._blocker = None
        elif steady and word.blocker != self._blocker:
            self._blocker = word.blocker
            self._tell(f"not ready to arm: {word.blocker}" if word.blocker else "ready to arm")


class SelfArming:
    """Emulated arms, which can hurt nobody, are armed without being asked.

    Once each time that `wanted` is set, and never after a stop: not even one from before `motion` was up.
    """

    def __init__(self, node: Node, operator: Operator) -> None:
        self.wanted = True
        self.stopped = False  # since it was last armed
        self._operator = operator
        self._call: Future | None = None
        self._reason = ""
        for qos in (BEST_EFFORT, 4):  # as `motion` listens
            node.create_subscription(Empty, names.STOP, lambda _: self._give_up(), qos)

    def step(self) -> None:
        word = self._operator.word
        if word is None:
            return
        if word.reason == STOPPED != self._reason:  # a call of the service is not on the topic
            self._give_up()
        self._reason = word.reason
        if word.state == Safety.ARMED:
            self.stopped, self._call = False, None
        self.wanted = self.wanted and word.state == Safety.DISARMED
        if self.wanted:
            before = self._operator.call
            self._operator.arm_when_ready()
            self._call = self._call if self._operator.call is before else self._operator.call

    def _give_up(self) -> None:
        call, self._call, self.wanted, self.stopped = self._call, None, False, True
        if call:  # the stop may have overtaken it
            call.add_done_callback(lambda _: self._operator.stop())
