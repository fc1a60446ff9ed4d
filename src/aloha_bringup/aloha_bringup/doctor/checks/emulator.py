"""`--emulate`: emulated arms and cameras, with nothing that could drive them."""

import contextlib
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from aloha_bringup.doctor.check import Check, RunSetup
from aloha_bringup.nodes import node_spec
from predimem.core.errors import PrediMemError
from predimem.core.findings import About, Finding
from predimem_ros import graph, names, network
from predimem_ros.options import GraphOptions
from predimem_ros.session import GraphSession

STARTUP = 90.0  # seconds


def _check_emulator(setup: RunSetup) -> Iterator[Finding]:
    """Waits for them, so that the checks after this do not find them missing."""
    from predimem_interfaces.msg import Heartbeat
    from predimem_ros.channels import BEST_EFFORT
    from predimem_ros.domain import join_graph
    from predimem_ros.spin import spin_until

    awaited = {graph.EMULATOR, graph.EMULATED_CAMERAS}

    def hear(beat: Heartbeat) -> None:
        if beat.ready:
            awaited.discard(beat.node)

    with join_graph(setup.domain, "predimem_doctor", namespace=setup.namespace) as node:
        node.create_subscription(Heartbeat, names.HEARTBEAT, hear, BEST_EFFORT)
        spin_until(node, lambda: not awaited, STARTUP)
    if awaited:
        yield About("emulator").failed(f"{min(awaited)} did not start in {STARTUP:g} s", "mend any failure above")
    else:
        yield About("emulator").ok("the emulated arms and cameras are running")


EMULATOR = Check("emulator", _check_emulator, lambda setup: setup.emulated and setup.has_robot, deadline=STARTUP + 30)


@contextlib.contextmanager
def emulators(setup: RunSetup) -> Iterator[Callable[[], str]]:
    """Runs them, if the setup has any. Gives a function that says why one has ended, or gives an empty string."""
    refused = network.obstacle() and not network.opted_in()  # which the checks report
    if refused or not (setup.emulated and setup.has_robot):
        yield str
        return
    options = GraphOptions(profile=str(setup.path), world="emulated", epoch=time.time_ns() - time.monotonic_ns())
    nodes = [node_spec(name, options) for name in (graph.EMULATOR, graph.EMULATED_CAMERAS)]
    with (
        tempfile.TemporaryDirectory() as logs,
        GraphSession(nodes, Path(logs), setup.domain, setup.namespace) as session,
    ):

        def ended() -> str:
            try:
                session.tend(restart=False)
            except PrediMemError as error:
                return str(error).partition(f"; see {logs}")[0]  # which will be gone
            return ""

        yield ended
