"""The job that `generate` hands to a worker: one success of one task."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import NamedTuple

from predimem.core.profile import Profile
from predimem.core.settings import MemorySpec
from predimem.data.episode_info import FailedRollout
from predimem_arena.experts.grasping import antipodal
from predimem_arena.experts.grasping.choice import GraspChooser
from predimem_arena.experts.grasping.proposals import load_sampler
from predimem_arena.generation.demonstrations import Demonstrator
from predimem_arena.generation.policy_executor import DrivingPolicy

# A seed that fails is replaced by the one this much higher. That depends on no other job and not on their number, so
# shards, clusters and a dataset that is extended later all agree.
STRIDE = 100_000
SEEDS = 8  # for one episode, at most
_WRAP = 900_000  # seeds from here up to the evaluation's are left for choosing models


def seeds_from(first: int) -> list[int]:
    return [first, *((first + step * STRIDE) % _WRAP for step in range(1, SEEDS))]


@cache
def chooser_of(grasps: str) -> GraspChooser | None:
    """`antipodal`, `skills`, or the path of a user's sampler."""
    if grasps in ("antipodal", "skills"):
        return GraspChooser(antipodal.propose) if grasps == "antipodal" else None
    # A learned sampler expects a depth camera's density, and the item's surroundings.
    return GraspChooser(load_sampler(Path(grasps)), field=0.3, pixels=200)


class GeneratedEpisode(NamedTuple):
    file: bytes | None
    lost: list[FailedRollout]


@dataclass(frozen=True)
class GenerateJob:
    profile: Profile
    cameras: tuple[str, ...]
    spec: MemorySpec
    grasps: str
    images: bool
    policy: DrivingPolicy | None = None
    slip: bool = False

    def demonstrator(self) -> Demonstrator:
        chooser = chooser_of(self.grasps)
        return Demonstrator(self.profile, self.cameras, self.spec, chooser, self.images, self.policy, self.slip)

    def __call__(self, trial: tuple[str, int]) -> GeneratedEpisode:
        return GeneratedEpisode(*self.demonstrator().make(trial[0], seeds_from(trial[1])))
