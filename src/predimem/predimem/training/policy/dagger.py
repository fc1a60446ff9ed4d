"""DAgger: an expert labels each state of a rollout. They are made in parts, which a kill or another run keeps."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from predimem.core.jobs.pool import run_jobs
from predimem.core.profile import Profile
from predimem.core.protocols import Policy
from predimem.policy.learned import policy_of
from predimem.policy.network import load_network
from predimem.training.corpus import Meter, cached_array, digest
from predimem.training.policy import examples
from predimem.training.policy.examples import Examples, ExampleShard
from predimem.training.policy.recipe import PolicyRecipe
from predimem.training.split import Candidate

PART = 5  # episodes


class DaggerSimulator(Protocol):
    """With `instructed`, the text is the task's instruction, and otherwise the subtask."""

    @property
    def profile(self) -> Profile: ...

    @property
    def deltas(self) -> tuple[str, ...]:
        """The names of a label's columns, unless it has joint targets."""

    def identity(self, task: str) -> str:
        """Changes when the task's rollouts would."""

    def seeds(self, numbers: range) -> range:
        """Those of the rollouts with these numbers."""

    def texts(self, task: str, *, instructed: bool) -> list[str]:
        """All that its examples may have. Raises `InputError` for a task that the expert cannot do."""

    def roll_out(
        self, task: str, seeds: range, recipe: PolicyRecipe, learner: Policy | None
    ) -> tuple[Examples, NDArray[np.uint8]]:
        """An episode for each seed, and its pictures. The learner drives, or without one the noisy expert."""


@lru_cache(1)
def _learner(folder: Path, profile: Profile) -> Policy:
    return policy_of(load_network(folder), profile, "regression")


@dataclass(frozen=True)
class DaggerRollouts:
    simulator: DaggerSimulator
    recipe: PolicyRecipe
    learner: Path | None  # a checkpoint whose name stands for its weights
    cache: Path

    def gather(self, tasks: Sequence[str], seeds: range, workers: int | None, meter: Meter, phase: str) -> None:
        jobs = self._jobs(tasks, seeds)
        left = [job for job in jobs if not self._paths(job)[1].exists()]
        for done, _ in enumerate(run_jobs(self, left, workers), len(jobs) - len(left) + 1):
            meter(phase, done, len(jobs), "")

    def parts(self, tasks: Sequence[str], seeds: range, weight: float) -> list[ExampleShard]:
        """Those that have been gathered."""
        parts = []
        for task, own in self._jobs(tasks, seeds):
            table, pixels = self._paths((task, own))
            rolled_out = Examples.load(table)
            taught = zip(own, rolled_out.words(len(own)), strict=True)
            episodes = [Candidate(f"{task} seed {seed}", task, words) for seed, words in taught]
            parts.append(ExampleShard(rolled_out, np.load(pixels, mmap_mode="r"), episodes, weight))
        return parts

    def __call__(self, job: tuple[str, range]) -> None:
        learner = _learner(self.learner, self.simulator.profile) if self.learner else None
        (table, path), (rolled_out, pixels) = self._paths(job), self.simulator.roll_out(*job, self.recipe, learner)
        rolled_out.save(table)
        cached_array(path, pixels.shape, np.uint8, lambda array: np.copyto(array, pixels))

    def _jobs(self, tasks: Sequence[str], seeds: range) -> list[tuple[str, range]]:
        return [(task, seeds[first : first + PART]) for first in range(0, len(seeds), PART) for task in tasks]

    def _paths(self, job: tuple[str, range]) -> tuple[Path, Path]:
        recipe, driver = self.recipe, self.learner and self.learner.name
        senses, task = recipe.senses, self.simulator.identity(job[0])
        seen = senses.cameras, senses.image, recipe.perturb
        made = digest(examples.VERSION, task, job, *seen, senses.rows, senses.period, recipe.prompt, driver)
        return self.cache / f"rollouts-{made}.safetensors", self.cache / f"pixels-{made}.npy"
