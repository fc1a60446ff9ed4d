"""Examples from a simulator that can label any state. They are made in parts, which a kill or another run keeps."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from predimem.core.jobs.pool import run_jobs
from predimem.core.profile import Profile
from predimem.core.protocols import Policy
from predimem.core.units import Array, Image
from predimem.policy.checkpoint import Senses
from predimem.policy.learned import LearnedPolicy
from predimem.policy.network import load_network
from predimem.training.corpus import Meter, cached_array, digest
from predimem.training.policy import examples
from predimem.training.policy.examples import Examples, Part
from predimem.training.split import Candidate

PART = 35  # episodes


class Coach(Protocol):
    """With `instructed`, the text is the task's instruction, and otherwise the subtask."""

    @property
    def profile(self) -> Profile: ...

    def identity(self, task: str) -> str:
        """Changes when the task's drills would."""

    def texts(self, task: str, *, instructed: bool) -> list[str]:
        """All that its examples may have. Raises `InputError` for a task that cannot be drilled."""

    def drill(self, task: str, seeds: range, senses: Senses, pupil: Policy | None, *, instructed: bool) -> Examples:
        """An episode for each seed, with its states. The pupil drives, or without one the coach does, shakily."""

    def pictures(self, task: str, values: Array, senses: Senses) -> Iterator[Image]:
        """A state in each camera."""


@lru_cache(1)
def _pupil(folder: Path, profile: Profile) -> Policy:
    return LearnedPolicy(load_network(folder), profile)


@dataclass(frozen=True)
class Drills:
    coach: Coach
    senses: Senses
    instructed: bool
    pupil: Path | None  # a checkpoint whose name stands for its weights
    cache: Path

    def gather(self, tasks: Sequence[str], seeds: range, workers: int | None, meter: Meter, phase: str) -> None:
        jobs = self._jobs(tasks, seeds)
        left = [job for job in jobs if not self._paths(job)[1].exists()]
        for done, _ in enumerate(run_jobs(self, left, workers), len(jobs) - len(left) + 1):
            meter(phase, done, len(jobs), "")

    def parts(self, tasks: Sequence[str], seeds: range, weight: float) -> list[Part]:
        """Those that have been gathered."""
        parts = []
        for task, own in self._jobs(tasks, seeds):
            table, pixels = self._paths((task, own))
            drilled = Examples.load(table)
            taught = zip(own, drilled.words(len(own)), strict=True)
            episodes = [Candidate(f"{task} seed {seed}", task, words) for seed, words in taught]
            parts.append(Part(drilled, np.load(pixels, mmap_mode="r"), episodes, weight))
        return parts

    def __call__(self, job: tuple[str, range]) -> None:
        (task, seeds), (table, pixels), senses = job, self._paths(job), self.senses
        if not table.exists():
            pupil = _pupil(self.pupil, self.coach.profile) if self.pupil else None
            self.coach.drill(task, seeds, senses, pupil, instructed=self.instructed).save(table)
        states = Examples.load(table).states

        def draw(array: NDArray[np.uint8]) -> None:
            for row, values in enumerate(states):
                for column, picture in enumerate(self.coach.pictures(task, values, senses)):
                    array[row, column] = picture

        shape = (len(states), len(senses.cameras), senses.image.height, senses.image.width, 3)
        cached_array(pixels, shape, np.uint8, draw)

    def _jobs(self, tasks: Sequence[str], seeds: range) -> list[tuple[str, range]]:
        return [(task, seeds[first : first + PART]) for first in range(0, len(seeds), PART) for task in tasks]

    def _paths(self, job: tuple[str, range]) -> tuple[Path, Path]:
        senses, driver = self.senses, self.pupil and self.pupil.name
        made = digest(
            examples.VERSION, self.coach.identity(job[0]), job, senses.rows, senses.period, self.instructed, driver
        )
        drawn = digest(made, senses.cameras, senses.image)
        return self.cache / f"drills-{made}.safetensors", self.cache / f"pixels-{drawn}.npy"
