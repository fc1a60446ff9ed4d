"""Times a policy's calls during an episode, so that each has real pictures and a chunk to continue."""

import time
from typing import Literal

import numpy as np

from predimem.core.config import Config
from predimem.core.errors import PrediMemError
from predimem.core.identity import ModelInfo
from predimem.core.jobs.shards import Trial
from predimem.core.profile import Profile
from predimem.core.protocols import Policy, PolicyRequest
from predimem.core.units import Array
from predimem.runtime import registry
from predimem.runtime.lockstep import run_episode
from predimem.runtime.warm_up import warm_up_policy
from predimem_arena.experts.oracle import OraclePlanner
from predimem_arena.scoring.referee import ArenaReferee
from predimem_arena.world import ArenaWorld


class PolicyBench(Config):
    version: Literal[1] = 1
    policy: ModelInfo
    chunks: int
    median_ms: float
    p99_ms: float
    max_ms: float


class _Timed:
    def __init__(self, policy: Policy) -> None:
        self._policy = policy
        self.seconds: list[float] = []
        self.refusal = ""

    def reset(self) -> None:
        self._policy.reset()

    def act(self, request: PolicyRequest) -> Array:
        began = time.perf_counter()
        try:
            rows = self._policy.act(request)
        except PrediMemError as error:
            self.refusal = str(error)
            raise
        self.seconds.append(time.perf_counter() - began)
        return rows


def measure(spec: str, info: ModelInfo, profile: Profile, trial: Trial) -> PolicyBench:
    policy = registry.find_policy(spec, profile).load()
    warm_up_policy(policy, profile, info.cameras)
    timed = _Timed(policy)
    run_episode(
        ArenaWorld(profile.image.width, profile.image.height, arms=profile.arms),
        OraclePlanner(),
        timed,
        ArenaReferee(),
        profile=profile,
        task=trial[0],
        seed=trial[1],
        planner_cameras=(),
        policy_cameras=info.cameras,
    )
    if not timed.seconds:
        raise PrediMemError(f"no chunk was made, since {timed.refusal or 'the task never called for one'}")
    median, p99, most = np.round(1000 * np.percentile(timed.seconds, (50, 99, 100)), 1).tolist()
    return PolicyBench(policy=info, chunks=len(timed.seconds), median_ms=median, p99_ms=p99, max_ms=most)
