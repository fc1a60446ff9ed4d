"""The `predimem_s1` node's component."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from predimem.core.errors import AnswerError, ModelError, PrediMemError
from predimem.core.messages import (
    DONE,
    WATCH,
    ActionChunk,
    Episode,
    Message,
    Observation,
    Phase,
    PolicyProblem,
    SimState,
    Subtask,
    clean_subtask,
)
from predimem.core.profile import Profile
from predimem.core.protocols import Policy, PolicyRequest
from predimem.core.units import NEVER, to_ns, to_seconds
from predimem.motion.chunks import find_fault
from predimem.runtime.callers import Caller
from predimem.runtime.model_loop import ModelLoop

JUST_ARRIVED = to_ns(0.005)
OVERSHOOTS = 2  # refused chunks in a row, after a good one, that are the model's slip and not its units


class _ChunkError(PrediMemError):
    """A failed call that still sends a chunk, to stop the arms: one of no rows, or a bad one for `motion` to refuse."""

    def __init__(self, message: str, chunk: ActionChunk) -> None:
        super().__init__(message)
        self.chunk = chunk


class _MistakeError(_ChunkError, ModelError):
    pass


class PolicyLoop(ModelLoop[ActionChunk]):
    """Turns the newest observation and the newest subtask into a chunk. It never waits for the planner.

    The operator's correction stands in for the planner's subtask, and expires as that does.
    With no subtask that the policy can act on it sends a chunk of no rows, so that the robot holds at once.

    Args:
        prompt: A call that is due waits for the next observation, so that the newest is not a camera period old.
    """

    inputs = (Episode, SimState, Observation, Subtask)
    problem = PolicyProblem

    def __init__(
        self, policy: Policy, profile: Profile, caller: Caller[ActionChunk | None], *, prompt: bool = False
    ) -> None:
        super().__init__(policy, caller)
        self._policy = policy
        self._profile = profile
        self._observation: Observation | None = None
        self._subtask: Subtask | None = None
        self._patience = JUST_ARRIVED if prompt else NEVER
        self._arrived = 0
        self._overshoots_left = 0

    def receive(self, message: Message, now: int) -> None:
        if isinstance(message, Observation):
            self._observation, self._arrived = message, now
        elif isinstance(message, Subtask):
            self._take(message, now)
        else:
            super().receive(message, now)

    def _take(self, subtask: Subtask, now: int) -> None:
        last = self._subtask
        if not self._episode.owns(subtask.episode):
            self.counters["foreign_subtasks"] += 1
        elif last and last.episode == subtask.episode and subtask.stamp <= last.stamp:
            self.counters["late_subtasks"] += 1
        elif subtask.stamp > now or not _is_clean(subtask.text):
            self.counters["malformed_subtasks"] += 1
        else:
            self._subtask = subtask

    def _next_call(self, episode: Episode, now: int) -> Callable[[], ActionChunk] | None:
        observation, subtask, timeouts = self._observation, self._subtask, self._profile.timeouts
        if episode.correction:
            subtask = Subtask(episode.episode, episode.stamp, 0, episode.correction)
        if episode.phase != Phase.RUNNING or observation is None or subtask is None:
            return None
        if {observation.episode, subtask.episode} != {episode.episode} or not _is_clean(subtask.text):
            return None
        if now - observation.stamp > to_ns(timeouts.observation):
            self.warning = "the newest observation is stale"
            return None
        if now - self._arrived > self._patience:
            return None
        # The stamp is the planner's newest frame, so a backlog expires a subtask just as silence does.
        text = subtask.text if now - subtask.stamp <= to_ns(timeouts.subtask) else ""
        delay = now - observation.stamp + self._caller.latency + self._profile.command_period
        return partial(self._act, PolicyRequest(observation, text, self._profile.action_period, delay))

    def _begin(self, episode: Episode) -> None:
        super()._begin(episode)
        self._overshoots_left = 0

    def _act(self, request: PolicyRequest) -> ActionChunk:
        seen, rows = request.observation, np.empty((0, len(self._profile.joints)))
        hold = ActionChunk(seen.episode, seen.stamp, request.period, rows, request.subtask)
        if request.subtask in ("", WATCH, DONE):
            return hold
        try:
            chunk = replace(hold, actions=np.asarray(self._policy.act(request), np.float64))
        except ModelError as error:
            raise _MistakeError(str(error), hold) from error
        if fault := self._find_fault(chunk):
            self._overshoots_left -= 1
            raise (_ChunkError if self._overshoots_left < 0 else _MistakeError)(fault, chunk)
        self._overshoots_left = OVERSHOOTS
        return chunk

    def _find_fault(self, chunk: ActionChunk) -> str:
        return find_fault(chunk, self._profile)

    def _check_age(self, message: ActionChunk | None, now: int) -> None:
        limit = self._profile.timeouts.chunk
        if message and len(message.actions) and (age := now - message.stamp) > to_ns(limit):
            raise PrediMemError(
                f"the policy's chunk came {to_seconds(age):.2f} s after its observation, and timeouts.chunk allows "
                f"{limit:g} s; use a faster policy or machine"
            )

    def _failed(self, error: PrediMemError) -> list[Message]:
        sent = super()._failed(error)
        return [*sent, error.chunk] if isinstance(error, _ChunkError) else sent


def _is_clean(text: str) -> bool:
    try:
        return clean_subtask(text) == text
    except AnswerError:
        return False
