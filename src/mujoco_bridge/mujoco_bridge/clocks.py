"""The two ways in which the bridge moves time on. Both publish it on /clock."""

import time
from typing import Protocol

from rclpy.clock import Clock, ClockType
from rosgraph_msgs.msg import Clock as ClockMessage

from mujoco_bridge.conductor import Conductor
from predimem.core.units import to_ns, to_seconds
from predimem.runtime import schedule
from predimem.runtime.simulator import Simulator
from predimem_interfaces.msg import Ack, Heartbeat, Tick
from predimem_ros import graph, names
from predimem_ros.channels import BEST_EFFORT, QUEUE
from predimem_ros.convert import time_to_ros
from predimem_ros.host import LockstepHost
from predimem_ros.ports import Ports
from predimem_ros.process import Member

REPEAT = 0.25  # seconds between repeats of an unanswered tick
TURN_DEADLINE = 4  # in recovery timeouts: a turn may hold a restart and a slow model call
MAX_DEBT = to_ns(0.2)  # how far the world may fall behind the wall and still catch up


class WorldClock(Protocol):
    def start(self, episode: str) -> int:
        """Begins to step a simulator that was just reset. Returns the time of its first step."""

    @property
    def fault(self) -> str: ...


class WallClock:
    """Real time. When the machine cannot keep up, the clock slips and the physics keeps its step."""

    fault = ""

    def __init__(self, member: Member, simulator: Simulator, ports: Ports) -> None:
        self._simulator = simulator
        self._ports = ports
        self._period = member.profile.command_period
        # From the machine's uptime, so that a restarted bridge does not turn the clock back.
        self._now = self._due = time.monotonic_ns()
        self._clock = member.node.create_publisher(ClockMessage, names.CLOCK, 1)
        ports.deliver = lambda topic, message: simulator.receive(message, self._now)
        # Faster than the steps, so that it catches up gently and `motion` gets to answer each one.
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        member.node.create_timer(to_seconds(self._period) / 2, self._step, clock=steady)

    def start(self, episode: str) -> int:
        self._due = time.monotonic_ns()
        return self._now + self._period

    def _step(self) -> None:
        behind = time.monotonic_ns() - self._due
        if behind < 0:
            return
        slipped = max(0, behind - MAX_DEBT) // self._period
        self._due += (1 + slipped) * self._period
        self._now += self._period
        self._clock.publish(ClockMessage(clock=time_to_ros(self._now)))
        if self._simulator.active(self._now):
            self._simulator.counters.update(steps=1, slipped_steps=slipped)
            self._ports.publish(self._simulator.step(self._now))


class TickClock:
    """Lockstep. The simulator takes its turn as any other node does, but by a call."""

    def __init__(self, member: Member, simulator: Simulator, ports: Ports) -> None:
        node, profile = member.node, member.profile
        order, deadline = graph.turns(member.options), TURN_DEADLINE * profile.timeouts.recovery
        self._conductor = Conductor(simulator, profile.command_period, self._send, deadline, order)
        self._host = LockstepHost(schedule.SIMULATOR, simulator, ports, self._conductor.acknowledge)
        self._clock = node.create_publisher(ClockMessage, names.CLOCK, 1)
        self._ticks = {name: node.create_publisher(Tick, names.tick(name), 1) for name in order}
        node.create_subscription(Ack, names.ACK, self._conductor.acknowledge, QUEUE)
        node.create_subscription(Heartbeat, names.HEARTBEAT, self._hear, BEST_EFFORT)
        node.create_timer(REPEAT, lambda: self._conductor.remind(REPEAT), clock=Clock(clock_type=ClockType.STEADY_TIME))

    @property
    def fault(self) -> str:
        return self._conductor.fault

    def start(self, episode: str) -> int:
        return self._conductor.start(episode)

    def _hear(self, beat: Heartbeat) -> None:
        self._conductor.hear(beat.node, beat.instance)

    def _send(self, node: str, tick: Tick) -> None:
        if node == schedule.SIMULATOR:
            self._clock.publish(ClockMessage(clock=time_to_ros(tick.time)))
            self._host.offer(tick)
        else:
            self._ticks[node].publish(tick)
