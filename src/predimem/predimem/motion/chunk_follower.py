"""From the episode, the joints and the policy's chunks to a target, or to the reason why there is none."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from predimem.core.component import EpisodeTracker
from predimem.core.messages import DONE, WATCH, ActionChunk, Episode, JointReading, Message, Phase
from predimem.core.profile import Profile
from predimem.core.units import NEVER, Array, to_ns, to_seconds
from predimem.motion import chunks
from predimem.motion.chunks import ChunkJoiner, action_width, end_of, find_fault
from predimem.motion.limiter import Limiter

NO_CHUNK = "waiting for the policy"
UNREAD = "the policy has no move for the subtask"
PAUSED = "the episode is paused"
STALE_JOINTS = "the joint states are stale"


@dataclass(frozen=True)
class Hold:
    reason: str
    routine: bool = False  # nothing is wrong: the robot waits, or the planner wants it still


_WAITING = Hold(NO_CHUNK, routine=True)


class ChunkFollower:
    """A hold forgets its chunk, so only a fresh one moves the robot again."""

    def __init__(self, profile: Profile, counters: Counter[str]) -> None:
        self.episode = EpisodeTracker()
        self.joints: JointReading | None = None
        self.refusal = ""  # why the last chunk was refused, if it was
        self.served = False  # the policy has acted on a subtask since `restart`
        self._profile = profile
        self._counters = counters
        self._low, self._high = profile.limit("min"), profile.limit("max")
        self._joints_heard = self._commanded = -NEVER
        self._joiner = ChunkJoiner(profile)
        self._last_stamp = -NEVER
        self._without_chunk = _WAITING
        self._held = (-NEVER, NEVER)  # when the last hold began and ended

    def restart(self, since: int) -> None:
        """Takes only chunks from observations made after `since`."""
        self._joiner.clear()
        self._last_stamp, self._without_chunk, self._held = since - 1, _WAITING, (-NEVER, NEVER)
        self.refusal, self.served = "", False

    def fall_behind(self) -> None:
        """The arms have not kept up with the chunks so far, so the next is entered as after a hold."""
        self._drop_chunks(_WAITING, -NEVER)

    def receive(self, message: Message, now: int, limiter: Limiter | None) -> bool:
        """Returns whether the message opens a new episode."""
        if isinstance(message, JointReading):
            if message.positions.shape == self._low.shape and np.isfinite(message.positions).all():
                self.joints, self._joints_heard = message, min(now, message.stamp)
            else:
                self._counters["malformed_joints"] += 1
        elif isinstance(message, Episode) and self.episode.update(message, now):
            self.restart(message.started)
            return True
        elif isinstance(message, ActionChunk):
            self._take(message, now, limiter)
        return False

    def abandon_silent_episode(self, now: int) -> None:
        """It has died with its monitor. One that was only stalled will speak of it again."""
        if (episode := self.episode.open) and now - self.episode.heard > to_ns(self._profile.timeouts.heartbeat):
            self.episode.current = replace(episode, phase=Phase.ENDED)

    def has_joints(self, now: int) -> bool:
        return now - self._joints_heard <= to_ns(self._profile.timeouts.joints)

    def target(self, now: int) -> Array | Hold:
        """Joint targets within their ranges, and after them the base's two speeds if the robot has a base."""
        if hold := self._upstream_hold(now) or self._chunk_hold(now):
            self._drop_chunks(hold, now)
            return hold
        self._commanded = now
        target, joints = self._joiner.target(now), len(self._low)
        return np.concatenate([target[:joints].clip(self._low, self._high), target[joints:]])

    def _take(self, chunk: ActionChunk, now: int, limiter: Limiter | None) -> None:
        if not self.episode.owns(chunk.episode):
            self._counters["foreign_chunks"] += 1
        elif chunk.stamp < self._last_stamp or not 0 <= now - chunk.stamp <= to_ns(self._profile.timeouts.chunk):
            self._counters["late_chunks"] += 1
        elif fault := find_fault(chunk, self._profile):
            # A policy that sends one bad chunk makes its last one doubtful too.
            self._counters["malformed_chunks"] += 1
            self.refusal = fault
            self._drop_chunks(Hold(fault), now)
        else:
            self._last_stamp, self.refusal = chunk.stamp, ""
            self.served = self.served or bool(chunk.subtask)
            if len(chunk.actions):
                self._counters["chunks"] += 1
                self._joiner.add(self._fitted(chunk, now, limiter), now)
            elif chunk.subtask:
                why = f"the subtask is {chunk.subtask}" if chunk.subtask in (WATCH, DONE) else UNREAD
                self._drop_chunks(Hold(why, routine=True), now)
            else:
                self._drop_chunks(Hold("the subtask has expired"), now)

    def _fitted(self, chunk: ActionChunk, now: int, limiter: Limiter | None) -> ActionChunk:
        """The chunk with a column for everything that moves, and shifted in time to where the robot is."""
        self._held = began, ended = self._held[0], min(self._held[1], now)
        elapsed = start = now - chunk.stamp
        held = ended - max(began, chunk.stamp)
        if held > 0 and self.joints:
            position = limiter.position if limiter else self.joints.positions
            start = chunks.after_hold(chunk, elapsed, held, position, self._profile)
        elif limiter:
            # Where it was one period ago. Taking a fresher command for that would skip ahead at every chunk.
            fresher = to_seconds(max(0, self._commanded + self._profile.command_period - now))
            position = limiter.position - limiter.velocity * fresher
            start = chunks.while_moving(chunk, elapsed, position, limiter.velocity, self._profile)
        parked = np.zeros((len(chunk.actions), action_width(self._profile) - chunk.actions.shape[1]))
        return replace(chunk, stamp=now - start, actions=np.hstack([chunk.actions, parked]))

    def _drop_chunks(self, hold: Hold, now: int) -> None:
        self._joiner.clear()
        self._without_chunk = hold
        if self._held[1] != NEVER:
            self._held = (now, NEVER)

    def _upstream_hold(self, now: int) -> Hold | None:
        episode = self.episode.current
        if episode is None or episode.phase == Phase.ENDED:
            return Hold("the episode has ended" if episode else "no episode has begun", routine=True)
        if episode.phase == Phase.PAUSED:
            return Hold(PAUSED)
        if now - self.episode.heard > to_ns(self._profile.timeouts.heartbeat):
            return Hold("task_monitor is silent")
        if not (self.has_joints(now) and self.joints and self.joints.stamp >= episode.started):
            return Hold(STALE_JOINTS)
        return None

    def _chunk_hold(self, now: int) -> Hold | None:
        chunk = self._joiner.newest
        if chunk is None and not (self._without_chunk.routine and self.served):
            return self._without_chunk
        if not 0 <= now - self._last_stamp <= to_ns(self._profile.timeouts.chunk):
            return Hold("the policy is silent")
        if chunk is None:
            return self._without_chunk
        return _WAITING if now > end_of(chunk) else None
