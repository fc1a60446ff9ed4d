"""Which nodes are alive and ready, and what that means for the episode and for arming.

It runs on the wall's time under both clocks.
"""

from collections.abc import Collection, Iterable

from predimem.core.profile import Timeouts
from predimem.core.units import NEVER, to_ns, to_seconds
from predimem.monitor.monitor import Monitor
from predimem.monitor.status import Limit

MAX_RESTARTS = 3  # of one node in one episode
LINK = "robot_link"  # carries the other machine's heartbeats, whose last may be a little older than its own


class Liveness:
    """Pauses the episode while a node is away, and fails it, by that node's name, if it cannot go on.

    Args:
        nodes: Every node that must be heard from.
        resumable: Those that can take up an episode after a restart.
        lockstep: There the world waits for a slow node by itself, and a pause would let load change the episode.
    """

    def __init__(
        self, nodes: Collection[str], resumable: Collection[str], timeouts: Timeouts, *, lockstep: bool
    ) -> None:
        self._heard = dict.fromkeys(nodes, -NEVER)
        self._instances: dict[str, str] = {}
        self._restarts = dict.fromkeys(nodes, 0)
        self._resumable = resumable
        self._timeouts = timeouts
        self._lockstep = lockstep

    def beat(self, node: str, instance: str, wall: int, *, ready: bool = True) -> None:
        """`instance` differs for each start of a node's process. One that is not ready yet counts as silent."""
        if node in self._heard:
            self._heard[node] = wall if ready else min(self._heard[node], wall - to_ns(self._timeouts.heartbeat) - 1)
            self._restarts[node] += self._instances.get(node, instance) != instance
            self._instances[node] = instance

    def silent(self, wall: int, seconds: float | None = None) -> list[str]:
        """The nodes not heard for `seconds`, or for the heartbeat's timeout, the likeliest cause first."""
        limit = to_ns(self._timeouts.heartbeat if seconds is None else seconds)
        away = [node for node, heard in self._heard.items() if wall - heard > limit]
        if away and wall - self._heard.get(LINK, wall) > limit - to_ns(self._timeouts.heartbeat) // 2:
            return [LINK, *(node for node in away if node != LINK)]
        return sorted(away, key=self._heard.__getitem__)

    def limits(self, wall: int) -> list[Limit]:
        return [
            Limit(
                "the episode fails", self._timeouts.recovery - to_seconds(wall - self._heard[node]), f"{node} is back"
            )
            for node in self.silent(wall)[:1]
        ]

    def begin_episode(self) -> None:
        self._restarts = dict.fromkeys(self._restarts, 0)

    def enforce(self, monitor: Monitor, wall: int, now: int, obstacle: str = "") -> None:
        """`obstacle` is any other reason to stay paused."""
        for node, restarts in self._restarts.items():
            if restarts and node not in self._resumable:
                monitor.end("fault", f"{node} was restarted, and cannot take up a running episode", now)
            elif restarts > MAX_RESTARTS:
                monitor.end("fault", f"{node} was restarted {restarts} times in one episode; see its log", now)
        if lost := self.silent(wall, self._timeouts.recovery):
            monitor.end("fault", f"{lost[0]} was silent for {self._timeouts.recovery:g} s; see its log", now)
        elif not self._lockstep and (away := self.silent(wall)):
            monitor.pause(f"{away[0]} is silent", now)
        elif obstacle:
            monitor.pause(obstacle, now)
        else:
            monitor.resume(now)


class Readiness:
    """Whether every node is there and ready, without which the robot is not armed."""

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
                link_too = LINK in self._words and now - self._words[LINK][0] > self._timeout // 2
                return f"{LINK if link_too else node} is silent"
            if reason:
                return f"{node} is not ready: {reason}"
        return ""
