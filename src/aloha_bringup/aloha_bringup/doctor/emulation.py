"""`--emulate`: emulated arms and cameras, with nothing that could drive them."""

import contextlib
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from aloha_bringup.doctor.check import Rig
from aloha_bringup.nodes import node_spec
from predimem.core.errors import PrediMemError
from predimem_ros import graph, network
from predimem_ros.options import GraphOptions
from predimem_ros.session import GraphSession


@contextlib.contextmanager
def emulators(rig: Rig) -> Iterator[Callable[[], str]]:
    """Runs them, if the rig has any. Gives a function that says why one has ended, or gives an empty string."""
    refused = network.obstacle() and not network.opted_in()  # which the checks report
    if refused or not (rig.emulated and rig.has_robot):
        yield str
        return
    options = GraphOptions(profile=str(rig.path), world="emulated", epoch=time.time_ns() - time.monotonic_ns())
    nodes = [node_spec(name, options) for name in (graph.EMULATOR, graph.EMULATED_CAMERAS)]
    with tempfile.TemporaryDirectory() as logs, GraphSession(nodes, Path(logs), rig.domain) as session:

        def ended() -> str:
            try:
                session.tend(restart=False)
            except PrediMemError as error:
                return str(error).partition(f"; see {logs}")[0]  # which will be gone
            return ""

        yield ended
