"""The `robot_link` and `gpu_link` nodes."""

import asyncio
import contextlib
import re
import sys
import threading
from collections.abc import Callable
from functools import partial

from diagnostic_msgs.msg import KeyValue
from rosgraph_msgs.msg import Clock

from predimem.core import credentials
from predimem.core.errors import InputError
from predimem.core.messages import (
    ActionChunk,
    Bank,
    DriverStatus,
    Episode,
    Frame,
    Message,
    Observation,
    PlannerProblem,
    PolicyProblem,
    SimState,
    Subtask,
)
from predimem_interfaces.msg import Heartbeat
from predimem_robot.link import transport
from predimem_robot.link.end import TICK, Job, LinkEnd, until_one_ends
from predimem_robot.link.gpu_end import GpuEnd
from predimem_robot.link.handshake import printable
from predimem_robot.link.robot_end import RobotEnd
from predimem_robot.link.wire import Cargo, KeepAlive, RelayedHeartbeat
from predimem_ros import names
from predimem_ros.channels import BEST_EFFORT, all_channels
from predimem_ros.convert import time_to_ros
from predimem_ros.heartbeat import NodeStatus
from predimem_ros.ports import Ports
from predimem_ros.process import Member, run_node

TO_ROBOT = (Subtask, ActionChunk, Bank, PlannerProblem, PolicyProblem)


class LinkNode:
    """Runs an end in a thread of its own, beside the node's."""

    def __init__(self, member: Member, end: LinkEnd, ports: Ports, find_peer: Callable[[], Job]) -> None:
        self._end = end
        self._ports = ports
        self._log = member.node.get_logger()
        self._loop = asyncio.new_event_loop()
        self._stopped = asyncio.Event()
        self._failure: Exception | None = None
        self._announced = ""
        self._thread = threading.Thread(target=self._run, args=[find_peer], daemon=True)
        ports.deliver = self._receive
        self._failed = member.node.create_guard_condition(self._raise_failure)

    def __enter__(self) -> "LinkNode":
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._stopped.set)
        self._thread.join(4 * TICK)

    def offer(self, cargo: Cargo) -> None:
        self._loop.call_soon_threadsafe(self._end.offer, cargo)

    def status(self) -> NodeStatus:
        end = self._end
        counters = {**end.counters, **self._ports.counters}
        if end.role == "robot" and (gpu := end.peer) and gpu.run != self._announced:
            self._announced = gpu.run
            self._log.info(f"the GPU runs the planner {printable(gpu.planner)} and the policy {printable(gpu.policy)}")
        return NodeStatus(end.ready, end.warning, end.fault, counters)

    def _receive(self, topic: str, message: Message) -> None:
        if isinstance(message, Cargo):
            self.offer(message)

    def _run(self, find_peer: Callable[[], Job]) -> None:
        async def stop() -> None:
            await self._stopped.wait()

        try:
            self._loop.run_until_complete(until_one_ends(find_peer(), self._end.keep_house(), stop()))
        except Exception as error:  # noqa: BLE001 - raised again in the node's thread
            self._failure = error
            with contextlib.suppress(Exception):  # the node may be gone, and this only a consequence
                self._failed.trigger()

    def _raise_failure(self) -> None:
        if self._failure:
            raise self._failure


def _to_gpu(member: Member) -> tuple[type, ...]:
    return (Episode, Observation, Frame, DriverStatus, *([SimState] if member.options.world == "emulated" else []))


def _robot_link(member: Member) -> LinkNode:
    ports = Ports(member, _to_gpu(member), TO_ROBOT)
    beats = member.node.create_publisher(Heartbeat, names.HEARTBEAT, BEST_EFFORT)

    def deliver(cargo: Cargo) -> None:
        if isinstance(cargo, RelayedHeartbeat):
            counters = [KeyValue(key=name, value=count) for name, count in cargo.counters.items()]
            beats.publish(Heartbeat(**vars(cargo) | {"counters": counters}))
        elif not isinstance(cargo, KeepAlive):
            ports.publish([cargo])

    end = RobotEnd(member.options, member.profile, deliver, member.now)
    return LinkNode(member, end, ports, partial(transport.dial, end, credentials.link_context(listens=False)))


def _gpu_link(member: Member) -> LinkNode:
    node, ports = member.node, Ports(member, TO_ROBOT, _to_gpu(member))
    clock = node.create_publisher(Clock, names.CLOCK, 1)
    states = next(channel.topic for channel in all_channels(member.profile) if channel.kind is SimState)

    def deliver(cargo: Cargo) -> None:
        if not isinstance(cargo, KeepAlive | RelayedHeartbeat):
            ports.publish([cargo])

    def hear(beat: Heartbeat) -> None:
        if beat.node == "robot_link":
            # Each message would go round the link for ever.
            raise InputError("both halves are in one ROS domain; run them on two machines, or in two domains")
        counters = {pair.key: pair.value for pair in beat.counters}
        link.offer(RelayedHeartbeat(beat.node, beat.instance, beat.ready, beat.warning, beat.fault, counters))

    end = GpuEnd(member.options, member.profile, deliver)
    end.tell_time = lambda now: clock.publish(Clock(clock=time_to_ros(now)))
    end.wants_state = lambda: node.count_subscribers(states) > 0
    tls = credentials.link_context(listens=True)
    link = LinkNode(member, end, ports, partial(transport.listen, end, tls, node.get_logger().error))
    node.create_subscription(Heartbeat, names.HEARTBEAT, hear, BEST_EFFORT)
    return link


def build(member: Member) -> Callable[[], NodeStatus]:
    options, name = member.options, member.node.get_name()
    if options.role == "both" or options.lockstep:
        raise InputError("a link joins two machines in real time: set role to robot or gpu, and clock to realtime")
    if name != f"{options.role}_link":
        raise InputError(f"{name} has the role {options.role}; add `--ros-args -r __node:={options.role}_link`")
    transport.check_peer(options.peer)
    link = _robot_link(member) if options.role == "robot" else _gpu_link(member)
    member.graceful_exit.stack.enter_context(link)
    return link.status


def main() -> None:
    # A node has its name before it can read its parameters. The launchers give the name themselves.
    gpu = any(re.fullmatch(r"role:=\W?gpu\W?", argument) for argument in sys.argv)
    run_node("gpu_link" if gpu else "robot_link", build)


if __name__ == "__main__":
    main()
