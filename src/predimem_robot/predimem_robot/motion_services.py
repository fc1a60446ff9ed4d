"""The operator's services on `motion`, and its watch on the rest of the graph."""

from collections.abc import Callable
from functools import partial

from rclpy.node import Node
from std_msgs.msg import Empty
from std_srvs.srv import SetBool, Trigger

from predimem.core.errors import RefusedError
from predimem.core.messages import DriverStatus, Lease
from predimem.core.units import to_ns
from predimem.monitor.liveness import Readiness
from predimem.motion.controller import MotionController
from predimem.motion.safety import SafetyMachine
from predimem_interfaces.msg import Heartbeat
from predimem_ros import graph, names
from predimem_ros.channels import BEST_EFFORT, all_channels
from predimem_ros.process import Member

SURVEY_PERIOD = 0.1  # seconds
EARLIER = 0.8  # `motion` misses a node before the monitor does, and so can name the cause of its pause


class SafetyServices:
    def __init__(self, member: Member, machine: SafetyMachine) -> None:
        self._member = member
        self._machine = machine
        self._node = node = member.node
        profile = member.profile
        others = [spec.name for spec in graph.members(member.options, profile) if spec.name != node.get_name()]
        self._readiness = Readiness(others, to_ns(EARLIER * profile.timeouts.heartbeat))
        self._sole = [channel.topic for channel in all_channels(profile) if channel.kind in (Lease, DriverStatus)]
        self._sole += [profile.topics.commands, names.HARDWARE_COMMANDS, names.LEADER_STATES]
        self._sole += [arm.commands for arm in profile.arms if arm.commands]
        self._clocks = names.clocks(member.options.namespace)
        requests: dict[str, Callable[[], None]] = {
            names.ARM: partial(self._start, machine.arm),
            names.HOME: partial(self._start, machine.home),
            names.STOP: machine.stop,
            names.CLEAR: machine.clear,
        }
        for name, request in requests.items():
            node.create_service(Trigger, name, partial(self._serve, request))
        # A best-effort reader hears every kind of publisher, and a reliable one loses nothing.
        for qos in (BEST_EFFORT, 4):
            node.create_subscription(Empty, names.STOP, lambda _: machine.stop(), qos)
        node.create_subscription(Heartbeat, names.HEARTBEAT, self._hear, BEST_EFFORT)
        member.create_steady_timer(SURVEY_PERIOD, self._survey)
        self._survey()

    def _start(self, request: Callable[[int], None]) -> None:
        if self._member.graceful_exit.asked:
            raise RefusedError("motion is shutting down")
        self._survey()
        request(self._member.now())

    def _serve(self, request: Callable[[], None], _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        try:
            request()
        except RefusedError as error:
            return Trigger.Response(success=False, message=str(error))
        return Trigger.Response(success=True, message=self._machine.state.value)

    def _hear(self, beat: Heartbeat) -> None:
        self._readiness.beat(beat.node, beat.instance, self._member.now(), ready=beat.ready, warning=beat.warning)
        if not beat.ready:
            self._machine.unready = self._readiness.obstacle(self._member.now())

    def _survey(self) -> None:
        self._machine.interference = self._interference()
        self._machine.unready = self._readiness.obstacle(self._member.now())

    def _interference(self) -> str:
        for clock in self._clocks:
            if self._node.count_publishers(clock):
                return f"something publishes {clock}; end the simulation or the bag, or give it another ROS domain"
        for topic in self._sole:
            if self._node.count_publishers(topic) > 1:
                name = self._node.resolve_topic_name(topic)
                return f"{name} has a second publisher; end it, or give it another ROS domain or namespace"
        return ""


def serve_takeover(node: Node, motion: MotionController | SafetyMachine, now: Callable[[], int]) -> None:
    """The service by which the operator takes the arms from the policy, and hands them back."""

    def serve(request: SetBool.Request, _: SetBool.Response) -> SetBool.Response:
        try:
            motion.take_over() if request.data else motion.hand_back(now())
        except RefusedError as error:
            return SetBool.Response(success=False, message=str(error))
        return SetBool.Response(
            success=True, message=f"the {'leaders have' if request.data else 'policy has'} the arms"
        )

    node.create_service(SetBool, names.TAKE_OVER, serve)
