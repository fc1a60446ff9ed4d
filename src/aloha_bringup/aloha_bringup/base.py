"""The `base_watchdog` node."""

import time
from collections.abc import Callable

from aloha_bringup.tracer import base_bus
from predimem.core.errors import InputError
from predimem.core.messages import BaseCommand, BaseStatus
from predimem_robot.base_watchdog import PERIOD, BaseWatchdog
from predimem_ros import graph
from predimem_ros.heartbeat import NodeStatus
from predimem_ros.host import RealtimeHost
from predimem_ros.ports import Ports
from predimem_ros.process import Member, run_node

LAST_ZEROS = 0.2  # seconds


def build(member: Member) -> Callable[[], NodeStatus]:
    if member.profile.base is None:
        raise InputError(f"the profile {member.profile.name} has no base")
    watchdog = BaseWatchdog(member.profile.base, member.profile.timeouts)
    if member.options.world == "robot" and (bus := base_bus(member.profile, namespace=member.options.namespace)):
        member.graceful_exit.stack.callback(bus.close)
        watchdog.bus_fault = bus.fault
    ports = Ports(member, watchdog.inputs, [BaseCommand, BaseStatus])
    ports.defer(*watchdog.inputs)
    member.graceful_exit.begin = watchdog.close
    member.graceful_exit.done = lambda: time.monotonic() - member.graceful_exit.asked > LAST_ZEROS
    return RealtimeHost(member, watchdog, ports, PERIOD).status


def main() -> None:
    run_node(graph.BASE, build, urgent=True)


if __name__ == "__main__":
    main()
