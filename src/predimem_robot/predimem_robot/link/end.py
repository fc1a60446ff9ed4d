"""What the two ends share. All of it runs in one event loop; other threads only read its state."""

import abc
import asyncio
import contextlib
import time
from collections import Counter
from collections.abc import Callable, Coroutine
from typing import Any, ClassVar

from websockets.asyncio.connection import Connection

from predimem.core.profile import Profile
from predimem_robot.link import wire
from predimem_robot.link.connection import LinkConnection
from predimem_robot.link.handshake import Handshake, handshake_of
from predimem_robot.link.wire import Cargo, KeepAlive, PacketError, RelayedHeartbeat
from predimem_ros.options import GraphOptions

TICK = 0.25  # seconds between signs of life
MIN_PATIENCE = 2.0  # seconds of silence before a connection is given up
LINGER = 5.0  # seconds for which a dropped packet is reported

Job = Coroutine[Any, Any, None]


async def until_one_ends(*jobs: Job) -> None:
    """Runs the jobs side by side, and raises what the first to end raises."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        done.pop().result()
    finally:
        ended = asyncio.gather(*tasks, return_exceptions=True)
        # Again and again: before Python 3.12, `wait_for` swallows a cancellation that coincides with its result.
        while not ended.done():
            for task in tasks:
                task.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await asyncio.wait([ended], timeout=TICK)


class LinkEnd(abc.ABC):
    """`offer` takes this machine's messages, and `deliver` is called with the other's."""

    role: ClassVar[str]

    def __init__(self, options: GraphOptions, profile: Profile, deliver: Callable[[Cargo], None]) -> None:
        self.options = options
        self.profile = profile
        self.patience = max(MIN_PATIENCE, profile.timeouts.heartbeat)
        self.counters: Counter[str] = Counter()
        self.peer: Handshake | None = None  # of the last connection
        self.absence = f"looking for {options.peer}"  # why there is no connection
        self.fault = ""  # why the episode cannot go on
        self._terms = handshake_of(options, profile)
        self._deliver = deliver
        self._line: LinkConnection | None = None
        self._taken = 0  # trails the line's count until a packet has been delivered
        self._trouble = ("", 0.0)
        self._small: dict[object, bytes] = {}  # only the newest of each kind waits
        self._standing: dict[type, Cargo] = {}  # said again on each new connection
        self._posted = asyncio.Event()

    @property
    def connected(self) -> bool:
        return self._line is not None

    @property
    def ready(self) -> bool:
        return self.connected

    @property
    def warning(self) -> str:
        trouble, until = self._trouble
        return self.absence if not self.connected else trouble if time.monotonic() < until else ""

    @abc.abstractmethod
    def now(self) -> int:
        """The robot's time."""

    @abc.abstractmethod
    def offer(self, cargo: Cargo) -> None: ...

    @abc.abstractmethod
    async def keep_house(self) -> None:
        """The work that goes on with or without a connection."""

    async def converse(self, socket: Connection) -> None:
        """Ends only by an exception, which says why the connection is over."""
        line, asked = LinkConnection(socket, self.patience), time.monotonic_ns()
        peer = await line.compare_terms(self.role, self._describe)
        self._begin(peer, asked)
        self.peer, self._line, self._taken = peer, line, line.taken
        self.counters["connections"] += 1
        self._small.clear()
        for cargo in self._standing.values():
            self._post(cargo)
        try:
            await until_one_ends(*self._jobs(line))
        finally:
            self._line, self.absence = None, f"the connection to {self.options.peer} is lost"

    @abc.abstractmethod
    def _begin(self, peer: Handshake, asked: int) -> None:
        """A handshake has succeeded, which began at `asked` on this machine's steady clock."""

    @abc.abstractmethod
    async def _take(self, data: bytes, line: LinkConnection) -> None: ...

    def _describe(self) -> Handshake:
        return self._terms

    def _jobs(self, line: LinkConnection) -> list[Job]:
        return [self._read(line), self._write(line), self._show_life()]

    def _tick(self) -> KeepAlive:
        return KeepAlive(self._taken)

    def _drop(self, counter: str, reason: str) -> None:
        self.counters[counter] += 1
        self._trouble = (reason, time.monotonic() + LINGER)

    def _post(self, cargo: Cargo) -> None:
        """Stamps it now, so that its age includes any wait. With no connection it is not kept."""
        if not self.connected:
            return
        slot = cargo.node if isinstance(cargo, RelayedHeartbeat) else type(cargo)
        try:
            self._small[slot] = wire.pack(cargo, self.now())
        except PacketError as error:
            self._drop("malformed_messages", str(error))
        self._posted.set()

    async def _send(self, line: LinkConnection, data: bytes) -> None:
        self.counters["bytes_sent"] += len(data)
        await line.send(data)

    async def _read(self, line: LinkConnection) -> None:
        while True:
            data = await line.receive()
            self.counters["bytes_received"] += len(data)
            try:
                await self._take(data, line)
            except PacketError as error:
                self._drop("malformed_packets", str(error))
            self._taken = line.taken

    async def _write(self, line: LinkConnection) -> None:
        while True:
            while self._small:
                await self._send(line, self._small.pop(next(iter(self._small))))
            self._posted.clear()
            await self._posted.wait()

    async def _show_life(self) -> None:
        while True:
            self._post(self._tick())
            await asyncio.sleep(TICK)
