"""Conducts the lockstep schedule of `predimem.runtime.schedule` across processes."""

from collections.abc import Callable, Iterator, Sequence

from predimem.runtime import schedule
from predimem.runtime.simulator import Simulator
from predimem_interfaces.msg import Ack, Tick


class Conductor:
    """Gives one node at a time its turn, and the next one its turn when that is acknowledged.

    Args:
        send: Takes a tick to the named node.
        deadline: Seconds of the wall's time that one turn may take.
        order: The nodes that follow the simulator.
    """

    def __init__(
        self,
        simulator: Simulator,
        period: int,
        send: Callable[[str, Tick], None],
        deadline: float,
        order: Sequence[str] = schedule.ORDER,
    ) -> None:
        self.now = 0
        self.fault = ""
        self._simulator = simulator
        self._period = period
        self._send = send
        self._deadline = deadline
        self._order = order
        self._episode = ""
        self._turns: Iterator[str] = iter(())
        self._turn: str | None = None
        self._waited: float | None = None
        self._wake: dict[str, int] = {}
        self._owed: dict[str, dict[str, tuple[int, str]]] = {}  # by reader and topic: the newest stamp, and its sender
        self._instances: dict[str, str] = {}

    def start(self, episode: str) -> int:
        """Begins with a simulator that was just reset. Returns the time of the first tick."""
        self.now += self._period if self._episode else 0
        self._episode, self.fault = episode, ""
        self._wake = dict.fromkeys((schedule.SIMULATOR, *self._order), 0)
        self._owed = {node: {} for node in self._wake}
        self._turns = self._schedule()
        started = self.now
        self._advance()
        return started

    def acknowledge(self, ack: Ack) -> None:
        if (ack.node, ack.episode, ack.time) != (self._turn, self._episode, self.now):
            return
        self._wake[ack.node] = ack.wake
        self._owed[ack.node].clear()
        sent = {topic: (stamp, ack.node) for topic, stamp in zip(ack.topics, ack.stamps, strict=False)}
        for owed in self._owed.values():
            owed.update(sent)
        self._advance()

    def hear(self, node: str, instance: str) -> None:
        """A node's heartbeat. What a dead process sent can never be sent again, so nobody may wait for it."""
        if self._instances.setdefault(node, instance) != instance:
            self._instances[node] = instance
            for reader, owed in self._owed.items():
                self._owed[reader] = {topic: mark for topic, mark in owed.items() if mark[1] != node}

    def remind(self, seconds: float) -> None:
        """To be called every `seconds`. Repeats a tick that was open at the last call too, up to the deadline."""
        if self._turn is None:
            return
        self._waited = 0.0 if self._waited is None else self._waited + seconds
        if self._waited >= self._deadline:
            self.fault = f"{self._turn} did not finish its turn within {self._deadline:g} s; see its log"
            self._turn = None
        elif self._waited:
            self._tick(self._turn)

    def _schedule(self) -> Iterator[str]:
        while self._simulator.active(self.now):
            yield schedule.SIMULATOR
            for node in self._order:
                if schedule.is_due(self._wake[node], self.now, self._simulator.camera_tick):
                    yield node
            self.now += self._period

    def _advance(self) -> None:
        self._turn, self._waited = next(self._turns, None), None
        if self._turn:
            self._tick(self._turn)

    def _tick(self, node: str) -> None:
        owed = self._owed[node]
        stamps = [stamp for stamp, _ in owed.values()]
        self._send(node, Tick(episode=self._episode, time=self.now, topics=list(owed), stamps=stamps))
