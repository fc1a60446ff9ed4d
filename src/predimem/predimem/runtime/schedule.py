"""The lockstep schedule, which the ROS graph and `run_episode` both follow.

On each tick the simulator steps first. Then each node in `ORDER` that `is_due` receives everything sent to it
since its last turn, sorted by `delivery_order`, and steps. The simulator reads its own inputs as the tick ends.
"""

from collections.abc import Callable, Iterable, Mapping

from predimem.core.component import Component
from predimem.core.messages import Message
from predimem.core.profile import Timeouts

SIMULATOR = "mujoco_bridge"
ORDER = ("task_monitor", "observation", "memory_bank", "predimem_s2", "predimem_s1", "motion")


def server_timeout(timeouts: Timeouts) -> float:
    """Seconds for a call to a server while the graph waits: half of a turn's deadline, so that the cause is told."""
    return 2 * timeouts.recovery


def is_due(wake: int, now: int, camera_tick: bool) -> bool:
    return camera_tick or wake <= now


def delivery_order(component: Component, messages: Iterable[Message]) -> list[Message]:
    """By kind, then as sent: a transport keeps the order only within a topic."""
    return sorted(messages, key=lambda message: component.inputs.index(type(message)))


class MessageBus:
    """Passes messages between components in one process, as topics would. `tap` sees each as it is sent."""

    def __init__(self, nodes: Mapping[str, Component], tap: Callable[[Message], None] | None = None) -> None:
        self._nodes, self._tap = nodes, tap
        self._inboxes: dict[str, list[Message]] = {name: [] for name in nodes}
        self._readers: dict[type, list[list[Message]]] = {}
        for name, node in nodes.items():
            for kind in node.inputs:
                self._readers.setdefault(kind, []).append(self._inboxes[name])

    def turn(self, name: str, now: int) -> None:
        node, inbox = self._nodes[name], self._inboxes[name]
        for message in delivery_order(node, inbox):
            node.receive(message, now)
        inbox.clear()
        for message in node.step(now):
            if self._tap:
                self._tap(message)
            for reader in self._readers.get(type(message), ()):
                reader.append(message)
