"""The GPU's end: it keeps the robot's time, takes each frame once, and sends the answers back."""

import asyncio
import time
from collections.abc import Callable

from predimem.core.messages import (
    ActionChunk,
    Bank,
    DriverStatus,
    Episode,
    Frame,
    Observation,
    Phase,
    Problem,
    SimState,
    Subtask,
)
from predimem.core.profile import Profile
from predimem.core.units import to_ns
from predimem_robot.link import wire
from predimem_robot.link.clock import RobotClock
from predimem_robot.link.connection import LinkConnection, LinkError
from predimem_robot.link.end import TICK, LinkEnd
from predimem_robot.link.handshake import Handshake
from predimem_robot.link.wire import GPU_NODES, Cargo, KeepAlive, RelayedHeartbeat
from predimem_ros.options import GraphOptions

ACCEPTED = (KeepAlive, Episode, Observation, Frame, DriverStatus)
BUSY = "another robot is connected"
CLOCK_PERIOD = 0.02  # seconds, during an episode
EPISODES_KEPT = 64
LARGE = 4096  # bytes; a packet above this is decoded in a thread


class GpuEnd(LinkEnd):
    """`tell_time` is called with the robot's time, and always before a message that is stamped later than the last."""

    role = "gpu"

    def __init__(self, options: GraphOptions, profile: Profile, deliver: Callable[[Cargo], None]) -> None:
        super().__init__(options, profile, deliver)
        self.tell_time: Callable[[int], None] = lambda now: None
        self.wants_state: Callable[[], bool] = lambda: False
        self._accepted = (*ACCEPTED, SimState) if options.world == "emulated" else ACCEPTED
        self._clock = RobotClock()
        self._told = self._has_state = 0
        self._running = False
        self._newest: dict[str, int] = {}  # by episode, the last frame that was delivered

    def now(self) -> int:
        return self._clock.now(time.monotonic_ns())

    def offer(self, cargo: Cargo) -> None:
        if isinstance(cargo, Subtask | Bank | Problem):
            self._standing[type(cargo)] = cargo
            self._post(cargo)
        elif isinstance(cargo, ActionChunk) or (isinstance(cargo, RelayedHeartbeat) and cargo.node in GPU_NODES):
            self._post(cargo)

    async def keep_house(self) -> None:
        while True:
            if self._clock.known:
                self._tell()
            # Each word of the time wakes every node. At an episode's start its own messages bring the time.
            await asyncio.sleep(CLOCK_PERIOD if self._running and self.connected else TICK)

    def _tell(self) -> None:
        self._told = self.now()
        self.tell_time(self._told)

    def _begin(self, peer: Handshake, asked: int) -> None:
        if self.connected:
            raise LinkError(BUSY)
        self._clock.meet(peer.run, peer.time, asked, time.monotonic_ns())
        if self.peer and peer.run != self.peer.run:
            self._has_state = 0
        self._running = False
        self._tell()

    def _tick(self) -> KeepAlive:
        return KeepAlive(self._taken, SimState in self._accepted and self.wants_state(), self._has_state)

    async def _take(self, data: bytes, line: LinkConnection) -> None:
        arrived = time.monotonic_ns()
        if len(data) > LARGE:
            cargo, sent = await asyncio.to_thread(wire.unpack, data, self._accepted, self.profile)
        else:
            cargo, sent = wire.unpack(data, self._accepted, self.profile)
        self._clock.hear(sent, arrived)
        if isinstance(cargo, KeepAlive | RelayedHeartbeat):
            return
        if self._admit(cargo):
            if cargo.stamp > self._told:
                self._tell()
            self._deliver(cargo)
        if isinstance(cargo, Frame | Observation):
            self._taken = line.taken
            self._post(self._tick())  # which makes room for the next

    def _admit(self, cargo: Cargo) -> bool:
        if isinstance(cargo, Episode):
            self._running = cargo.phase != Phase.ENDED
        elif isinstance(cargo, SimState):
            self._has_state = cargo.stamp
        elif isinstance(cargo, Observation):
            limit = self.profile.timeouts.observation
            if self.now() - cargo.stamp > to_ns(limit):
                self._drop("late_packets", f"observations take over {limit:g} s to cross the link, and are dropped")
                return False
            self.counters["observations"] += 1
        elif isinstance(cargo, Frame):
            if cargo.number <= self._newest.get(cargo.episode, -1):
                self.counters["repeated_frames"] += 1
                return False
            self._newest[cargo.episode] = cargo.number
            if len(self._newest) > EPISODES_KEPT:
                del self._newest[next(iter(self._newest))]
            self.counters["frames"] += 1
        return True
