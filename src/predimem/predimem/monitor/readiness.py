"""Whether every node is there and ready, without which the robot is not armed."""

from collections.abc import Iterable

from predimem.core.units import NEVER


class Readiness:
    def __init__(self, nodes: Iterable[str], timeout: int) -> None:
        self._timeout = timeout
        self._words = dict.fromkeys(nodes, (-NEVER, ""))  # when each was heard, and why it was not ready
        self._first: dict[str, str] = {}  # each one's instance

    def beat(self, node: str, instance: str, now: int, *, ready: bool, warning: str) -> None:
        if node in self._words:
            restarted = self._first.setdefault(node, instance) != instance
            loading = "it was restarted, and is loading" if restarted else "it is loading or warming up"
            self._words[node] = now, "" if ready else warning or loading

    def obstacle(self, now: int) -> str:
        for node, (heard, reason) in self._words.items():
            if now - heard > self._timeout:
                return f"{node} is silent"
            if reason:
                return f"{node} is not ready: {reason}"
        return ""
