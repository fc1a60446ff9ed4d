"""The Panda's action space: a shift and a turn of the hand and the gripper's sign, on the benchmark's schedule."""

from collections import deque
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from predimem.core.component import Component, EpisodeTracker
from predimem.core.messages import ActionChunk, Command, Episode, Message, MotionState, Phase, Subtask
from predimem.core.profile import Profile
from predimem.core.protocols import Policy
from predimem.core.robot_model import RobotModel
from predimem.core.settings import Settings
from predimem.core.source import HAND_DELTAS
from predimem.core.units import Array, to_ns
from predimem.motion.command_source import NO_LEADER, Leading
from predimem.policy.loading import PolicySource
from predimem.runtime.action_space import ActionSpace
from predimem.runtime.model_loop import M, ModelLoop
from predimem.runtime.planner_loop import PlannerLoop
from predimem.runtime.policy_loop import PolicyLoop
from predimem.runtime.warm_up import warm_up_policy
from predimem_official.environment import ACTION_VALUES
from predimem_official.policies import OPEN, PandaSource, still
from predimem_official.protocols import RATE, STEP

NO_CHUNK = "waiting for the policy"
PLANNER_STEPS = 5  # between calls, as upstream has it


class _OnTheBeat(ModelLoop[M]):
    """The world waits, so an answer acts in the step that asked for it. A call's latency is the time between calls."""

    def step(self, now: int) -> list[Message]:
        episode, beat = self._episode.open, self._caller.period
        if episode is None or (now - episode.started) % beat:
            return []
        return super().step(now) + self._collect(now + beat)


class WaitedPlannerLoop(_OnTheBeat[Subtask], PlannerLoop):
    pass


class WaitedPolicyLoop(_OnTheBeat[ActionChunk], PolicyLoop):
    def _check_age(self, message: ActionChunk | None, now: int) -> None:
        """The world has waited for it."""

    def _find_fault(self, chunk: ActionChunk) -> str:
        return delta_fault(chunk.actions)


@dataclass(frozen=True)
class HandDeltas(ActionSpace):
    chunk: int  # actions executed of each reply

    name = HAND_DELTAS
    synchronous = True
    planner_loop = WaitedPlannerLoop
    policy_loop = WaitedPolicyLoop

    def motion(self, profile: Profile, model: RobotModel | None, leading: Leading = NO_LEADER) -> Component:
        return DeltaMotion(self.chunk)

    def pace(self, settings: Settings) -> Settings:
        # A planner with a shorter window is called more often, or it would fall behind.
        beat = min(PLANNER_STEPS, max(1, settings.spec.window * to_ns(settings.spec.period) // STEP))
        return settings.model_copy(update={"planner_latency": beat / RATE, "policy_latency": self.chunk / RATE})

    def own_policy(self, spec: str, profile: Profile, timeout: float | None) -> PolicySource:
        return PandaSource(spec, profile, self.chunk)

    def warm_up(self, policy: Policy, profile: Profile, cameras: Collection[str] | None) -> None:
        warm_up_policy(policy, profile, cameras, lambda chunk: delta_fault(chunk.actions))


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
        elif fault := delta_fault(actions):
            self.counters["malformed_chunks"] += 1
            self._rows.clear()
            self.warning = self._without_rows = fault
        else:
            self.counters["chunks"] += 1
            self._rows = deque(actions[: self._chunk])
            self.warning, self._without_rows = "", NO_CHUNK


def delta_fault(actions: Array) -> str:
    if actions.shape[1:] == (ACTION_VALUES,) and np.isfinite(actions).all():
        return ""
    return f"the policy sent actions of shape {actions.shape}, and the robot needs finite (steps, {ACTION_VALUES})"
