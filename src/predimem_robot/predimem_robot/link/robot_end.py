"""The robot's end: it sends what the models need, and lets nothing stale in."""

import asyncio
import contextlib
import dataclasses
import math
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
    PlannerProblem,
    PolicyProblem,
    SimState,
    Subtask,
)
from predimem.core.profile import Profile
from predimem.core.units import to_ns
from predimem.memory.service import FRAME_HISTORY
from predimem_robot.link import wire
from predimem_robot.link.backlog import Backlog, PackedFrame, StateQueue
from predimem_robot.link.connection import LinkConnection
from predimem_robot.link.end import Job, LinkEnd
from predimem_robot.link.handshake import Handshake
from predimem_robot.link.wire import Cargo, KeepAlive, PacketError, RelayedHeartbeat
from predimem_ros.options import GraphOptions

ACCEPTED = (KeepAlive, Subtask, ActionChunk, Bank, RelayedHeartbeat, PlannerProblem, PolicyProblem)
CATCH_UP = 4  # how much faster than the grid a backlog is sent: a flood would overrun memory_bank's queue
STATE_SPACING = 0.01  # seconds, for the same reason
DRIVER_SPACING = to_ns(0.2)  # a policy needs only the arms' firmware of the driver's status


class RobotEnd(LinkEnd):
    role = "robot"

    def __init__(
        self,
        options: GraphOptions,
        profile: Profile,
        deliver: Callable[[Cargo], None],
        now: Callable[[], int],
    ) -> None:
        super().__init__(options, profile, deliver)
        # The episode ends anyway when the GPU's nodes have been silent for `recovery`.
        self.backlog = Backlog(math.ceil(2 * profile.timeouts.recovery / options.memory_period))
        self._now = now
        self._limit = wire.image_limit(profile)
        self._spacing = max(options.memory_period, 1 / profile.rates.camera) / CATCH_UP
        self._freshness = min(profile.timeouts.heartbeat, profile.timeouts.chunk) / 2
        self._episode: Episode | None = None
        self._unpacked: asyncio.Queue[Frame] = asyncio.Queue(2 * FRAME_HISTORY)
        self._observation: Observation | None = None
        self._states = StateQueue()
        self._caught_up = False
        self._driver_due = 0
        self._stirred = asyncio.Event()  # there may be an image to send, or room for one

    @property
    def ready(self) -> bool:
        """Not until the frames of a cut have crossed: a robot armed before that would wait, and then start unbidden."""
        return self.connected and self._caught_up

    @property
    def warning(self) -> str:
        behind = not self._caught_up or len(self.backlog) > self.options.memory_window
        return super().warning or ("frames wait to cross: the link is catching up, or is too slow" if behind else "")

    def now(self) -> int:
        return self._now()

    def offer(self, cargo: Cargo) -> None:
        if isinstance(cargo, Episode):
            self._follow(cargo)
        elif isinstance(cargo, Observation):
            self.counters["skipped_observations"] += self._observation is not None
            self._observation = cargo
            self._stirred.set()
        elif isinstance(cargo, Frame):
            try:
                self._unpacked.put_nowait(cargo)
            except asyncio.QueueFull:
                self._lose(cargo.episode, "this machine cannot compress frames as fast as they come")
        elif isinstance(cargo, SimState) and cargo.episode and self.options.world == "emulated":
            self._states.add(cargo)
        elif isinstance(cargo, DriverStatus) and self.now() >= self._driver_due:
            self._driver_due = self.now() + DRIVER_SPACING
            self._post(cargo)

    async def keep_house(self) -> None:
        while True:
            frame = await self._unpacked.get()
            if data := await self._compress(frame):
                for lost in self.backlog.add(PackedFrame(frame.episode, data)):
                    self._lose(lost.episode, "the link was down or too slow for longer than its backlog lasts")
                self._stirred.set()

    def _follow(self, word: Episode) -> None:
        if self._episode and self._episode.episode != word.episode:
            self.backlog.abandon(self._episode.episode)  # memory_bank holds one episode at a time
            self.fault = ""
        if word.phase == Phase.ENDED:
            self.fault = ""
        self._episode = self._standing[Episode] = word
        self._post(word)

    def _is_open(self, episode: str) -> bool:
        return self._episode is not None and self._episode.episode == episode and self._episode.phase != Phase.ENDED

    def _lose(self, episode: str, reason: str) -> None:
        self.counters["frames_lost"] += 1
        if self._is_open(episode):
            self.fault = f"memory has a gap: {reason}"

    def _describe(self) -> Handshake:
        return self._terms.model_copy(update={"time": self.now()})

    def _begin(self, peer: Handshake, asked: int) -> None:
        if self.peer and peer.run != self.peer.run and self._episode and self._is_open(self._episode.episode):
            self.fault = "the GPU's half was started anew, and no longer has this episode's memory"
        self._states.rewind()
        self.backlog.rewind()
        self._caught_up = not self.backlog

    def _jobs(self, line: LinkConnection) -> list[Job]:
        return [*super()._jobs(line), self._send_images(line), self._send_states(line)]

    async def _take(self, data: bytes, line: LinkConnection) -> None:
        cargo, sent = wire.unpack(data, ACCEPTED, self.profile)
        if isinstance(cargo, KeepAlive):
            self.backlog.acknowledge(cargo.taken)
            self._stirred.set()
            self._states.hear(cargo)
        # The GPU's idea of the time is never ahead, so this overstates the age, by the delay in the other direction.
        elif isinstance(cargo, RelayedHeartbeat | ActionChunk) and not 0 <= self.now() - sent <= to_ns(self._freshness):
            self._drop("late_packets", f"answers take over {self._freshness:g} s to cross the link, and are dropped")
        else:
            self._deliver(cargo)

    async def _send_states(self, line: LinkConnection) -> None:
        while True:
            state = await self._states.next()
            try:
                await self._send(line, wire.pack(state, self.now()))
            except PacketError as error:
                self._drop("malformed_messages", str(error))
            await asyncio.sleep(STATE_SPACING)

    async def _send_images(self, line: LinkConnection) -> None:
        next_frame = 0.0
        while True:
            self._stirred.clear()
            self._caught_up = self._caught_up or not self.backlog
            pause = next_frame - time.monotonic() if self.backlog.frame_may_go else None
            if pause is not None and pause <= 0:
                next_frame = time.monotonic() + self._spacing
                self.counters["frames"] += 1
                await self._send(line, self.backlog.send_frame(line.sent + 1))
            elif self._observation and self.backlog.observation_may_go:
                seen, self._observation = self._observation, None
                await self._send_observation(line, seen)
            else:
                with contextlib.suppress(asyncio.TimeoutError):
                    await asyncio.wait_for(self._stirred.wait(), pause)

    async def _send_observation(self, line: LinkConnection, seen: Observation) -> None:
        if self.now() - seen.stamp > to_ns(self.profile.timeouts.observation):
            self.counters["skipped_observations"] += 1
            return
        needed = self.peer.cameras if self.peer else ()
        images = {camera: image for camera, image in seen.images.items() if camera in needed}
        if data := await self._compress(dataclasses.replace(seen, images=images)):
            self.counters["observations"] += 1
            self.backlog.send_observation(line.sent + 1)
            await self._send(line, data)

    async def _compress(self, cargo: Frame | Observation) -> bytes | None:
        """In a thread: Pillow lets the others run while it encodes."""
        try:
            if not cargo.images:
                return wire.pack(cargo, self.now())
            return await asyncio.to_thread(wire.pack, cargo, self.now(), self._limit)
        except PacketError as error:
            self._drop("malformed_messages", str(error))
            return None
