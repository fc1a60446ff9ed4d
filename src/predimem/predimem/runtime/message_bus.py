"""Components that pass messages in one process, as their nodes would over topics."""

from collections.abc import Callable, Mapping

from predimem.core.component import Component
from predimem.core.messages import Message
from predimem.runtime import schedule


class Circuit:
    """`tap` sees every message as it is sent."""

    def __init__(self, nodes: Mapping[str, Component], tap: Callable[[Message], None] | None = None) -> None:
        self._nodes, self._tap = nodes, tap
        self._inboxes: dict[str, list[Message]] = {name: [] for name in nodes}
        self._readers: dict[type, list[list[Message]]] = {}
        for name, node in nodes.items():
            for kind in node.inputs:
                self._readers.setdefault(kind, []).append(self._inboxes[name])

    def turn(self, name: str, now: int) -> None:
        node, inbox = self._nodes[name], self._inboxes[name]
        for message in schedule.delivery_order(node, inbox):
            node.receive(message, now)
        inbox.clear()
        for message in node.step(now):
            if self._tap:
                self._tap(message)
            for reader in self._readers.get(type(message), ()):
                reader.append(message)
