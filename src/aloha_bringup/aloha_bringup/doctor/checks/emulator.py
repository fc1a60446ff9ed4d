"""Waits for the emulated arms and cameras, so that the checks after it do not find them missing."""

from collections.abc import Iterator

from aloha_bringup.doctor.check import Check, Rig
from predimem.core.findings import About, Finding
from predimem_ros import graph, names

STARTUP = 90.0  # seconds


def _run(rig: Rig) -> Iterator[Finding]:
    from predimem_interfaces.msg import Heartbeat
    from predimem_ros.channels import BEST_EFFORT
    from predimem_ros.domain import join_graph
    from predimem_ros.spin import spin_until

    awaited = {graph.EMULATOR, graph.EMULATED_CAMERAS}

    def hear(beat: Heartbeat) -> None:
        if beat.ready:
            awaited.discard(beat.node)

    with join_graph(rig.domain, "predimem_doctor") as node:
        node.create_subscription(Heartbeat, names.HEARTBEAT, hear, BEST_EFFORT)
        spin_until(node, lambda: not awaited, STARTUP)
    if awaited:
        yield About("emulator").failed(f"{min(awaited)} did not start in {STARTUP:g} s", "mend any failure above")
    else:
        yield About("emulator").ok("the emulated arms and cameras are running")


CHECK = Check("emulator", 45, _run, lambda rig: rig.emulated and rig.has_robot, deadline=STARTUP + 30)
