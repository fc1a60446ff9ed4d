"""Rollouts in which the expert labels every state that a noisy driver or the learner comes to."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from predimem.core.errors import InputError
from predimem.core.messages import Observation
from predimem.core.profile import Profile
from predimem.core.protocols import Policy, PolicyRequest
from predimem.core.units import Array, Image
from predimem.data.exporters.rows import PANDA_ACTION
from predimem.policy.checkpoint import Senses
from predimem.training.policy.examples import Examples, Timestep
from predimem.training.policy.recipe import PolicyRecipe
from predimem_official.environment import Benchmark, Standing
from predimem_official.expert.solutions import SOLUTIONS
from predimem_official.expert.teacher import label
from predimem_official.generation.rollout import LAGS, roll_out
from predimem_official.generation.source import environment_of, scenes_digest
from predimem_official.protocols import EVALUATION_SEEDS, PAPER, RATE, STEP
from predimem_official.snapshot import Snapshot
from predimem_official.tasks import number_of, read_tasks

SLIPS = 0.01  # the share of calls with a wrong subtask
TAKEOVER = 8 * RATE  # steps into a subtask at which the expert drives, so that the learner comes to the later ones too
_SHAKE = 0.2 * np.array([1, 1, 1, 0.3, 0.3, 0.3])  # of an action, at full speed
_AT_REST = 0.25  # the share of that which is left when the hand is still
_FUMBLES = 0.04  # the share of chunks that stray three times as far
_WRONG_GRIPS = 0.015  # the share in which the fingers close too soon


def check_senses(senses: Senses) -> None:
    if senses.period != 1 / RATE or senses.rows < PAPER.chunk:
        raise InputError(
            f"a chunk of the Panda's needs {PAPER.chunk} or more rows, {1 / RATE} s apart; "
            "start from --recipe builtin-panda"
        )


@dataclass(frozen=True)
class PandaDagger:
    """A `predimem.training.policy.dagger.DaggerSimulator`."""

    profile: Profile
    benchmark: Benchmark

    deltas = PANDA_ACTION

    def seeds(self, numbers: range) -> range:
        return range(EVALUATION_SEEDS.stop + numbers.start, EVALUATION_SEEDS.stop + numbers.stop)

    def identity(self, task: str) -> str:
        return repr((task, scenes_digest(self.benchmark), self.texts(task, instructed=False)))

    def texts(self, task: str, *, instructed: bool) -> list[str]:
        if instructed:
            return [read_tasks(self.benchmark.checkout.root)[task].instruction]
        return sorted({skill.text for skill in SOLUTIONS[number_of(task)]})

    def roll_out(
        self, task: str, seeds: range, recipe: PolicyRecipe, learner: Policy | None
    ) -> tuple[Examples, NDArray[np.uint8]]:
        instruction = self.texts(task, instructed=True)[0] if recipe.prompt == "instruction" else ""
        number, drivers, successes = number_of(task), list[LabellingDriver](), 0
        for seed in seeds:
            drivers.append(LabellingDriver(self.benchmark, (number, seed), recipe.senses, learner, instruction))
            # A policy with no planner could not tell that it is to wait.
            rollout = roll_out(environment_of(self.benchmark), number, seed, drivers[-1], (0,) if instruction else LAGS)
            successes += not (rollout.failure or drivers[-1].helped)
        pixels, size = [pictures for driver in drivers for pictures in driver.pixels], recipe.senses.image
        shape = (len(pixels), len(recipe.senses.cameras), size.height, size.width, 3)
        examples = replace(Examples.of([driver.moments for driver in drivers]), successes=successes)
        return examples, np.array(pixels, np.uint8).reshape(shape)


class LabellingDriver:
    """For one episode. Notes the expert's label at each call, and then drives as the learner or as a noisy expert."""

    def __init__(
        self,
        benchmark: Benchmark,
        trial: tuple[int, int],
        senses: Senses,
        learner: Policy | None,
        instruction: str = "",
    ) -> None:
        self._benchmark, self._task, self._senses = benchmark, trial[0], senses
        self._learner, self._instruction, self._rng = learner, instruction, np.random.default_rng(trial)
        self._shake = self._rng.uniform(0.3, 1.3) * _SHAKE
        self._subtask, self._since = "", 0
        self.helped = False  # the expert has taken over from the learner
        self.moments: list[Timestep] = []
        self.pixels: list[list[Image]] = []

    def __call__(self, standing: Standing, subtask: str, step: int) -> Array:
        if subtask != self._subtask:
            self._subtask, self._since = subtask, step
        if self._rng.random() < SLIPS and not self._instruction:
            subtask = str(self._rng.choice([skill.text for skill in SOLUTIONS[self._task]]))
        rows, text = label(Snapshot(standing.values), subtask, self._senses.rows), self._instruction or subtask
        began = not self.moments or self.moments[-1].text != text
        self.moments.append(Timestep(step / RATE, standing.state, rows, text, began))
        draw, cameras = environment_of(self._benchmark).draw, self._senses.cameras
        self.pixels.append([draw(self._task, standing.configuration, name, self._senses.image) for name in cameras])
        if not self._learner:
            return self._shaken(rows[: PAPER.chunk].copy())
        if step - self._since >= TAKEOVER:
            self.helped = True
            return rows[: PAPER.chunk]
        if not step:
            self._learner.reset()
        seen = Observation("", step * STEP, standing.state, dict(zip(cameras, self.pixels[-1], strict=True)))
        return self._learner.act(PolicyRequest(seen, text, STEP, 0))[: PAPER.chunk]

    def _shaken(self, rows: Array) -> Array:
        size = (_AT_REST + np.abs(rows[:, :3]).max()) * (3 if self._rng.random() < _FUMBLES else 1)
        rows[:, :6] += size * self._shake * self._rng.normal(size=6)
        rows[:, 6] = 1 if self._rng.random() < _WRONG_GRIPS else rows[:, 6]
        return rows.clip(-1, 1)
