"""The `motion` node's component: the only source of commands."""

import numpy as np

from predimem.messages import ActionChunk, Command, Episode, JointReading, Message, MotionState, Phase
from predimem.motion.chunks import ChunkJoiner, end_of, find_fault
from predimem.motion.limiter import Limiter
from predimem.profile import Profile
from predimem.runtime.component import Component, EpisodeTracker
from predimem.units import NEVER, to_ns

NO_CHUNK = "waiting for the policy"


class MotionController(Component):
    """Each `step` is one command period. A hold forgets its chunk, so only a fresh one moves the robot again."""

    inputs = (Episode, JointReading, ActionChunk)

    def __init__(self, profile: Profile) -> None:
        super().__init__()
        self._profile = profile
        self._low, self._high = profile.limit("min"), profile.limit("max")
        self._episode = EpisodeTracker()
        self._joints: JointReading | None = None
        self._joints_heard = -NEVER
        self._joiner = ChunkJoiner()
        self._limiter: Limiter | None = None
        self._last_stamp = -NEVER
        self._without_chunk = NO_CHUNK  # why there is no chunk to follow
        self._reported: tuple[str, str] | None = None

    @property
    def wake(self) -> int:
        return 0

    def receive(self, message: Message, now: int) -> None:
        if isinstance(message, JointReading):
            if message.positions.shape == self._low.shape and np.isfinite(message.positions).all():
                self._joints, self._joints_heard = message, now
            else:
                self.counters["malformed_joints"] += 1
        elif isinstance(message, Episode):
            if self._episode.update(message, now):
                self._limiter, self._last_stamp = None, message.started - 1
                self._drop_chunks(NO_CHUNK)
        elif isinstance(message, ActionChunk):
            self._take(message, now)

    def step(self, now: int) -> list[Message]:
        episode = self._episode.current
        if episode is None:
            return []
        sent: list[Message] = []
        hold = self._upstream_fault(episode, now) or self._chunk_fault(now)
        if not hold and self._joints:
            self._limiter = self._limiter or Limiter(self._profile, self._joints.positions)
            sent.append(Command(self._limiter.follow(self._joiner.target(now).clip(self._low, self._high))))
        else:
            self._drop_chunks(hold)
            # Once at rest the position controller keeps the target, and silence cannot disturb a reset.
            if self._limiter and not self._limiter.at_rest:
                sent.append(Command(self._limiter.brake()))
            elif self._limiter:
                self._limiter.brake()
        if self._reported != (episode.episode, hold):
            self._reported = (episode.episode, hold)
            self.counters["holds"] += bool(hold)
            sent.append(MotionState(episode.episode, now, hold))
        return sent

    def _take(self, chunk: ActionChunk, now: int) -> None:
        if not self._episode.owns(chunk.episode):
            self.counters["foreign_chunks"] += 1
        elif chunk.stamp < self._last_stamp or not 0 <= now - chunk.stamp <= to_ns(self._profile.timeouts.chunk):
            self.counters["late_chunks"] += 1
        elif fault := find_fault(chunk, self._profile):
            # A policy that sends one bad chunk makes its last one doubtful too.
            self.counters["malformed_chunks"] += 1
            self.warning = fault
            self._drop_chunks(fault)
        else:
            self._last_stamp, self.warning = chunk.stamp, ""
            if len(chunk.actions):
                self.counters["chunks"] += 1
                self._joiner.add(chunk, now)
            else:
                self._drop_chunks(f"the subtask is {chunk.subtask}" if chunk.subtask else "the subtask has expired")

    def _drop_chunks(self, reason: str) -> None:
        self._joiner.clear()
        self._without_chunk = reason

    def _upstream_fault(self, episode: Episode, now: int) -> str:
        timeouts = self._profile.timeouts
        if episode.phase != Phase.RUNNING:
            return "the episode has ended" if episode.phase == Phase.ENDED else "the episode is paused"
        if now - self._episode.heard > to_ns(timeouts.heartbeat):
            return "task_monitor is silent"
        fresh = now - self._joints_heard <= to_ns(timeouts.joints)
        if not (fresh and self._joints and self._joints.stamp >= episode.started):
            return "the joint states are stale"
        return ""

    def _chunk_fault(self, now: int) -> str:
        chunk = self._joiner.newest
        if chunk is None:
            return self._without_chunk
        if now > end_of(chunk) or not 0 <= now - chunk.stamp <= to_ns(self._profile.timeouts.chunk):
            return "the policy is silent"
        return ""
