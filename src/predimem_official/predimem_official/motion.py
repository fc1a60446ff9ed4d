"""The `motion` node's component for a robot that takes deltas."""

from collections import deque

import numpy as np

from predimem.core.component import Component, EpisodeTracker
from predimem.core.messages import ActionChunk, Command, Episode, Message, MotionState, Phase
from predimem.core.units import Array
from predimem_official.environment import ACTION_VALUES

OPEN = -1.0  # the gripper's command while the scene settles
NO_CHUNK = "waiting for the policy"


def still(grip: float = OPEN) -> Array:
    return np.array([0.0] * (ACTION_VALUES - 1) + [grip])


class DeltaMotion(Component):
    """One command in each step: the first `chunk` rows of each chunk as they are, neither blended nor limited.

    With no row to send it holds: no shift, no turn, and the gripper's last command.
    """

    inputs = (Episode, ActionChunk)

    def __init__(self, chunk: int) -> None:
        super().__init__()
        self._chunk = chunk
        self._episode = EpisodeTracker()
        self._rows: deque[Array] = deque()
        self._grip, self._without_rows = OPEN, NO_CHUNK
        self._reported: tuple[str, str] | None = None

    @property
    def wake(self) -> int:
        return 0

    def receive(self, message: Message, now: int) -> None:
        if isinstance(message, Episode) and self._episode.update(message, now):
            self._rows.clear()
            self._grip, self._without_rows = OPEN, NO_CHUNK
        elif isinstance(message, ActionChunk):
            self._take(message, now)

    def step(self, now: int) -> list[Message]:
        episode = self._episode.open
        if episode is None:
            return []
        if episode.phase == Phase.PAUSED:
            self._rows.clear()
        hold = "" if self._rows else self._without_rows
        action = self._rows.popleft() if self._rows else still(self._grip)
        self._grip = float(action[-1])
        sent: list[Message] = [Command(action)]
        if self._reported != (episode.episode, hold):
            self._reported = episode.episode, hold
            self.counters["holds"] += bool(hold)
            sent.append(MotionState(episode.episode, now, hold))
        return sent

    def _take(self, chunk: ActionChunk, now: int) -> None:
        actions = chunk.actions
        if not self._episode.owns(chunk.episode):
            self.counters["foreign_chunks"] += 1
        elif chunk.stamp != now:  # a delta is from the pose that the policy saw
            self.counters["late_chunks"] += 1
        elif actions.ndim == 2 and not len(actions):
            self._rows.clear()
            self._without_rows = f"the subtask is {chunk.subtask}" if chunk.subtask else "the subtask has expired"
        elif actions.shape[1:] != (ACTION_VALUES,) or not np.isfinite(actions).all():
            self.counters["malformed_chunks"] += 1
            self._rows.clear()
            self.warning = self._without_rows = (
                f"the policy sent actions of shape {actions.shape}, and the robot needs finite (steps, {ACTION_VALUES})"
            )
        else:
            self.counters["chunks"] += 1
            self._rows = deque(actions[: self._chunk])
            self.warning, self._without_rows = "", NO_CHUNK
