"""A learned policy in the skills' place, so that a planner's data has its timing and its slips."""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from predimem.core.messages import DONE, WATCH, SimState
from predimem.core.profile import Profile
from predimem.core.protocols import Policy, PolicyRequest
from predimem.core.units import Array, to_ns, to_seconds
from predimem.runtime import registry
from predimem_arena.generation.execution import GivenUpError, SkillExecutor
from predimem_arena.world import ArenaWorld

PATIENCE = to_ns(20)  # for one subtask

_drawing_world = cache(ArenaWorld)  # apart from the world that a rollout runs in


@cache
def _policy(spec: str, profile: Profile) -> Policy:
    return registry.find_policy(spec, profile).load()


@dataclass(frozen=True)
class DrivingPolicy:
    spec: str  # as `--policy`
    cameras: tuple[str, ...]


class PolicyExecutor(SkillExecutor):
    """The policy is given pictures and joints. The state only tells which subtask is due."""

    def __init__(self, policy: DrivingPolicy, profile: Profile, rng: np.random.Generator) -> None:
        self._policy, self._cameras = _policy(policy.spec, profile), policy.cameras
        self._drawing_world = _drawing_world(profile.image.width, profile.image.height, arms=profile.arms)
        super().__init__(None, [], rng)

    def reset(self) -> None:
        super().reset()
        self._policy.reset()

    def observe(self, state: SimState) -> None:
        index = self._checker.index
        self._checker.observe(state)
        self._state = state
        if index != self._checker.index or self.due in (WATCH, DONE):
            self._busy = max(self._busy, state.stamp)
        elif state.stamp - self._busy > PATIENCE:
            raise GivenUpError(f"the policy did not {self.due} in {to_seconds(PATIENCE):g} s")

    def act(self, request: PolicyRequest) -> Array:
        assert self._state  # noqa: S101 - a rollout observes before it acts
        self._drawing_world.restore(self._state.task, self._state.values)
        images = {camera: self._drawing_world.render(camera) for camera in self._cameras}
        seen = replace(request.observation, joints=self._drawing_world.joints(), images=images)
        return np.asarray(self._policy.act(replace(request, observation=seen)), np.float64)
