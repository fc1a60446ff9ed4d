"""The job that `generate` hands to a worker: one success of one task."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

from predimem.core.profile import Profile
from predimem.core.settings import MemorySpec
from predimem.data.generated import GeneratedEpisode, seeds_from
from predimem_arena.experts.grasping import antipodal
from predimem_arena.experts.grasping.choice import GraspChooser
from predimem_arena.experts.grasping.proposals import load_sampler
from predimem_arena.generation.demonstrations import Demonstrator
from predimem_arena.generation.policy_executor import DrivingPolicy


@cache
def chooser_of(grasps: str) -> GraspChooser | None:
    """`antipodal`, `skills`, or the path of a user's sampler."""
    if grasps in ("antipodal", "skills"):
        return GraspChooser(antipodal.propose) if grasps == "antipodal" else None
    # A learned sampler expects a depth camera's density, and the item's surroundings.
    return GraspChooser(load_sampler(Path(grasps)), field=0.3, pixels=200)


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
