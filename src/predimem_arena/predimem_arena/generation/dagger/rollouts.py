"""Rollouts in which the expert labels every state that the driver comes to, under `eval`'s timing and referee."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from piper_driver.geometry import zero_offsets
from predimem.core.images import resize
from predimem.core.messages import DONE, WATCH, SimState
from predimem.core.profile import Profile, Rates
from predimem.core.protocols import Answer, Policy, PolicyRequest, Query
from predimem.core.settings import Settings
from predimem.core.units import Array, Image, to_ns, to_seconds
from predimem.policy.handover import Handover
from predimem.runtime.lockstep import run_episode
from predimem.training.policy.examples import Examples, Timestep
from predimem.training.policy.recipe import PolicyRecipe
from predimem_arena.experts.oracle import OraclePlanner
from predimem_arena.generation.dagger.expert import DaggerExpert
from predimem_arena.generation.renderer import scene_digest, world_of
from predimem_arena.scoring.referee import ArenaReferee
from predimem_arena.sim import kinematics
from predimem_arena.sim.randomization import Randomization, draw_randomization
from predimem_arena.snapshot import FACT, Snapshot
from predimem_arena.tasks.catalogue import get_task
from predimem_arena.world import ArenaWorld

PLANNER_LATENCIES = (0.1, 1.0)  # seconds
SLIPS = 0.025  # for each second, the chance of a wrong subtask
TAKEOVER = to_ns(10)  # into one step, the expert drives, so that the learner comes to the later ones too
PATIENCE = to_ns(18)  # for one subtask, after which the rollout has nothing new to show
RUN_OUT = to_ns(0.6)  # after the last subtask
_STILL = "keep still"  # in place of `watch` and `done`, on which a policy is not called
_STRAY = (0.0025, 0.022)  # metres by which a noisy hand strays where it grips, and far from there
_FUMBLES = 0.06  # the share of chunks that stray three times as far
_BEAT = 0.28  # seconds between the policy's calls
_RATES = Rates(command=25, camera=1 / _BEAT, action=25)  # coarser than a robot's, which halves the work
_REDRAW = 8  # calls after which the domain randomisation is drawn again
_SUPERSAMPLING = 2  # pictures are drawn this much larger than the policy reads them


class _TimedOracle(OraclePlanner):
    def reset(self) -> None:
        super().reset()
        self._since = self.waited = 0  # nanoseconds that the step has been due

    def observe(self, state: SimState) -> None:
        index = self.index
        super().observe(state)
        if index != self.index or self.subtask == WATCH:
            self._since = state.stamp
        self.waited = state.stamp - self._since


class _SlippingOracle(_TimedOracle):
    """Now and then it names a wrong subtask, and it gives up on one that takes too long."""

    def __init__(self, wrong: Sequence[str], slips: float, rng: np.random.Generator, *, instructed: bool) -> None:
        super().__init__()
        self._wrong, self._slips, self._rng, self._instructed = wrong, slips, rng, instructed

    def plan(self, query: Query) -> Answer:
        due = self.subtask
        if self.waited > (RUN_OUT if due == DONE else PATIENCE):
            return Answer(DONE)
        if due in (WATCH, DONE):
            return Answer(_STILL if self._instructed else due)
        return Answer(
            self._wrong[int(self._rng.integers(len(self._wrong)))] if self._rng.random() < self._slips else due
        )


class _LabellingPolicy:
    """Notes the expert's label at each call. It then drives as the learner would, or without one as a noisy expert."""

    def __init__(
        self, profile: Profile, recipe: PolicyRecipe, learner: Policy | None, seed: int, rng: np.random.Generator
    ) -> None:
        self._handover, self._expert, self._oracle = Handover(profile), DaggerExpert(), _TimedOracle()
        self._recipe, self._senses, self._learner = recipe, recipe.senses, learner
        self._seed, self._rng, self._shake = seed, rng, rng.uniform(0.3, 1.3)
        self._offsets = zero_offsets(profile.arms)  # the expert has the state's zeros
        self._randomization: Randomization | None = None
        self.helped = False  # the expert has driven
        self.moments: list[Timestep] = []
        self.pixels: list[list[Image]] = []

    def reset(self) -> None:
        if self._learner:
            self._learner.reset()

    def observe(self, state: SimState) -> None:
        self._oracle.observe(state)
        self._state = state

    def act(self, request: PolicyRequest) -> Array:
        state, times = self._state, self._senses.times
        task, instructed = get_task(state.task), self._recipe.prompt == "instruction"
        subtask = self._oracle.subtask if instructed else request.subtask
        text = task.instruction(int(state.values[FACT])) if instructed else subtask
        label = self._expert.label(Snapshot(task.scene, state.values), subtask, times)
        self.pixels.append(self._pictures(state))
        joints, began = request.observation.joints, not self.moments or self.moments[-1].text != text
        self.moments.append(Timestep(to_seconds(state.stamp), joints, label - self._offsets, text, began))
        if not self._learner:
            label = np.hstack([self._shaken(arm, rows, request) for arm, rows in enumerate(np.hsplit(label, 2))])
        elif self._oracle.waited < TAKEOVER:
            seen = replace(request.observation, images=dict(zip(self._senses.cameras, self.pixels[-1], strict=True)))
            return self._learner.act(replace(request, observation=seen, subtask=text))
        self.helped = True
        return self._handover.enter(request, label - self._offsets, times)

    def _pictures(self, state: SimState) -> list[Image]:
        if not self._senses.cameras:
            return []
        if not len(self.moments) % _REDRAW:
            task, perturbed = get_task(state.task), self._rng.random() < self._recipe.perturb
            self._randomization = draw_randomization(task, self._seed, len(self.moments)) if perturbed else None
        width, height = self._senses.image.width, self._senses.image.height
        world = _drawing_world(_SUPERSAMPLING * width, _SUPERSAMPLING * height)
        world.restore(state.task, state.values)
        world.randomization = self._randomization
        return [resize(world.render(camera), width, height) for camera in self._senses.cameras]

    def _shaken(self, arm: int, rows: Array, request: PolicyRequest) -> Array:
        """The chunk, shifted by less the nearer the hand comes to what it grips."""
        rng, route = self._rng, self._expert.routes[arm]
        room = route.to_gate(1.5 * to_seconds(request.delay))
        size = min(_STRAY[0] + 0.15 * room, _STRAY[1]) * self._shake * (3 if rng.random() < _FUMBLES else 1)
        size *= 1 if len(route.moves) > 1 else 0.4 * rng.random()  # a resting arm
        pose = kinematics.pose_of(arm, rows[len(rows) // 3])
        shifted = pose + size * rng.normal(size=5) * (1, 1, 0.7, 3, 3)
        shift = np.diff(kinematics.inverse(arm, np.array([pose, shifted])), axis=0)[0]
        shift[3] = size * rng.normal()
        fading_in = np.minimum(self._senses.times / 0.25, 1)[:, None]
        return np.asarray(rows + fading_in * np.append(shift, 0.001 * rng.normal()))


_drawing_world = cache(ArenaWorld)  # apart from the world that a rollout runs in


@dataclass(frozen=True)
class ArenaDagger:
    """A `predimem.training.policy.dagger.DaggerSimulator`."""

    profile: Profile

    deltas = ()

    def seeds(self, numbers: range) -> range:
        return numbers

    def identity(self, task: str) -> str:
        found = get_task(task)
        return repr((task, scene_digest(found.scene), [found.subtasks(fact) for fact in range(len(found.facts))]))

    def texts(self, task: str, *, instructed: bool) -> list[str]:
        found = get_task(task)
        if instructed:
            return sorted({story.instruction for story in found.stories})
        return sorted({text for fact in range(len(found.facts)) for text in found.subtasks(fact)} - {WATCH, DONE})

    def roll_out(
        self, task: str, seeds: range, recipe: PolicyRecipe, learner: Policy | None
    ) -> tuple[Examples, NDArray[np.uint8]]:
        episodes, pixels, successes = [], [], 0
        for seed in seeds:
            rng = np.random.default_rng([zlib.crc32(task.encode()), seed])
            latency = rng.uniform(*PLANNER_LATENCIES)
            wrong = self.texts(task, instructed=False)
            planner = _SlippingOracle(wrong, SLIPS * latency, rng, instructed=recipe.prompt == "instruction")
            driver = _LabellingPolicy(self.profile, recipe, learner, seed, rng)
            result = run_episode(
                world_of(self.profile.image.width, self.profile.image.height, arms=self.profile.arms),
                planner,
                driver,
                ArenaReferee(),
                profile=self.profile.model_copy(update={"rates": _RATES}),
                task=task,
                seed=seed,
                settings=Settings(planner_latency=latency, policy_latency=_BEAT),
                planner_cameras=(),
                policy_cameras=(),
            )
            episodes.append(driver.moments)
            pixels += driver.pixels
            successes += result.goal_reached and not (learner and driver.helped)
        size = recipe.senses.image
        shape = (len(pixels), len(recipe.senses.cameras), size.height, size.width, 3)
        return replace(Examples.of(episodes), successes=successes), np.array(pixels, np.uint8).reshape(shape)
