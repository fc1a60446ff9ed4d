"""The nodes' heartbeats: what they mean for the episode, and /diagnostics."""

import time

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.clock import Clock, ClockType

from predimem.core.messages import DISARMS_IN, Message, SafetyState
from predimem.core.units import NEVER, to_ns
from predimem.monitor.arming import ArmingWatch
from predimem.monitor.liveness import Liveness
from predimem.monitor.monitor import Monitor
from predimem.monitor.status import Limit
from predimem_interfaces.msg import Heartbeat
from predimem_ros import graph, names
from predimem_ros.channels import BEST_EFFORT
from predimem_ros.leading import leads_directly
from predimem_ros.ports import Ports
from predimem_ros.process import Member


class GraphHealth:
    def __init__(self, member: Member) -> None:
        nodes, timeouts = graph.members(member.options, member.profile), member.profile.timeouts
        resumable = [node.name for node in nodes if node.resumable]
        self._beats = {node.name: Heartbeat(node=node.name) for node in nodes}
        self._liveness = Liveness(self._beats, resumable, timeouts, lockstep=member.options.lockstep)
        self._timeout = to_ns(timeouts.heartbeat)
        self._checked = self._began = time.monotonic_ns()
        self._recorded = -NEVER if member.options.recorded else NEVER  # when the recorder was last ready
        self._robot = member.profile.name
        self._node = node = member.node
        self._diagnostics = node.create_publisher(DiagnosticArray, names.DIAGNOSTICS, 1)
        node.create_subscription(Heartbeat, names.HEARTBEAT, self._hear, BEST_EFFORT)
        armed = member.options.hardware and not leads_directly(member.options, member.profile)
        self._arming = ArmingWatch(timeouts.recovery, teleoperated=member.options.teleoperate) if armed else None
        if self._arming:
            Ports(member, [SafetyState], []).deliver = self._hear_safety
        node.create_timer(1.0, self._report, clock=Clock(clock_type=ClockType.STEADY_TIME))

    @property
    def disarmed(self) -> str:
        """Why the robot is not armed; empty if it is, and in simulation."""
        return self._arming.obstacle if self._arming else ""

    @property
    def held_by_operator(self) -> bool:
        return bool(self._arming and self._arming.stopped)

    def recorder_ready_since(self, wall: int) -> bool:
        """True also where there is none."""
        return self._recorded >= wall

    def limits(self, *, busy: bool) -> list[Limit]:
        wall = time.monotonic_ns()
        told = {} if "motion" in self.missing() else {pair.key: pair.value for pair in self._beats["motion"].counters}
        disarms_in = int(text) / 1000 if (text := told.get(DISARMS_IN, "")).isdecimal() else 0
        arming = self._arming.limits(wall, busy=busy, disarms_in=disarms_in) if self._arming else []
        return arming + (self._liveness.limits(wall) if busy else [])

    def missing(self) -> list[str]:
        return self._liveness.silent(time.monotonic_ns())

    def begin_episode(self) -> None:
        self._began = time.monotonic_ns()
        self._liveness.begin_episode()

    def enforce(self, monitor: Monitor, now: int) -> None:
        wall, last = time.monotonic_ns(), self._checked
        self._checked = wall
        # After a stall of this node's own, the others' heartbeats are still in its queue.
        if wall - last < self._timeout:
            self._liveness.enforce(monitor, wall, now, self.disarmed)
        if self._arming:
            self._arming.enforce(monitor, wall, now)
        # A heartbeat from before the episode may speak of the last one.
        if wall - self._began > self._timeout:
            for beat in self._beats.values():
                if beat.fault:
                    monitor.end("fault", beat.fault, now)

    def _hear(self, beat: Heartbeat) -> None:
        if beat.node in self._beats:
            self._beats[beat.node] = beat
            self._liveness.beat(beat.node, beat.instance, time.monotonic_ns(), ready=beat.ready)
        elif beat.node == graph.RECORDER and beat.ready:
            self._recorded = max(self._recorded, time.monotonic_ns())

    def _hear_safety(self, topic: str, state: Message) -> None:
        if self._arming and isinstance(state, SafetyState):
            self._arming.hear(state, time.monotonic_ns())

    def _report(self) -> None:
        missing = self.missing()
        report = DiagnosticArray(status=[self._describe(beat, beat.node in missing) for beat in self._beats.values()])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._diagnostics.publish(report)

    def _describe(self, beat: Heartbeat, missing: bool) -> DiagnosticStatus:
        if missing:
            level, message = DiagnosticStatus.STALE, "silent" if beat.ready else f"not ready {beat.warning}".strip()
        elif beat.fault:
            level, message = DiagnosticStatus.ERROR, beat.fault
        else:
            level, message = DiagnosticStatus.WARN if beat.warning else DiagnosticStatus.OK, beat.warning or "ok"
        return DiagnosticStatus(
            level=level, name=f"predimem: {beat.node}", message=message, hardware_id=self._robot, values=beat.counters
        )
