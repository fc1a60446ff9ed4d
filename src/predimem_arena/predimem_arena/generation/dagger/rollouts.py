"""Rollouts in which the expert labels every state that the driver comes to, under `eval`'s timing and referee."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from predimem.core.errors import InputError
from predimem.core.images import resize
from predimem.core.messages import DONE, WATCH, SimState
from predimem.core.profile import Profile, Rates
from predimem.core.protocols import Answer, Policy, PolicyRequest, Query
from predimem.core.settings import Settings
from predimem.core.units import Array, Image, to_ns, to_seconds
from predimem.policy.checkpoint import Senses
from predimem.policy.handover import Handover
from predimem.runtime.lockstep import run_episode
from predimem.training.policy.examples import Examples, Timestep
from predimem_arena.experts.oracle import OraclePlanner
from predimem_arena.generation.dagger.expert import DaggerExpert
from predimem_arena.generation.renderer import scene_digest, world_of
from predimem_arena.scoring.referee import ArenaReferee
from predimem_arena.sim import kinematics
from predimem_arena.snapshot import FACT, Snapshot
from predimem_arena.tasks.catalogue import get_task
from predimem_arena.world import ArenaWorld

PLANNER_LATENCIES = (0.2, 1.0)  # seconds
SLIPS = 0.025  # for each second, the chance of a wrong subtask
PATIENCE = to_ns(14)  # for one subtask, after which the rollout has nothing new to show
RUN_OUT = to_ns(0.6)  # after the last subtask
_STILL = "keep still"  # in place of `watch` and `done`, on which a policy is not called
_STRAY = (0.0025, 0.022)  # metres by which a noisy hand strays where it grips, and far from there
_FUMBLES = 0.06  # the share of chunks that stray three times as far
_BEAT = 0.28  # seconds between the policy's calls
_RATES = Rates(command=25, camera=1 / _BEAT, action=25)  # coarser than a robot's, which halves the work
_SUPERSAMPLING = 2  # pictures are drawn this much larger than the policy reads them


class _SlippingOracle:
    """The oracle, which now and then names a wrong subtask, and gives up on one that takes too long."""

    def __init__(self, wrong: Sequence[str], slips: float, rng: np.random.Generator) -> None:
        self._wrong, self._slips, self._rng = wrong, slips, rng
        self.reset()

    def reset(self) -> None:
        self._oracle = OraclePlanner()
        self._now = self._since = 0

    def observe(self, state: SimState) -> None:
        index = self._oracle.index
        self._oracle.observe(state)
        self._now, self._since = state.stamp, self._since if index == self._oracle.index else state.stamp

    def plan(self, query: Query) -> Answer:
        due = self._oracle.subtask
        if self._now - self._since > (RUN_OUT if due == DONE else PATIENCE):
            return Answer(DONE)
        if due in (WATCH, DONE):
            return Answer(_STILL)
        return Answer(
            self._wrong[int(self._rng.integers(len(self._wrong)))] if self._rng.random() < self._slips else due
        )


class _LabellingPolicy:
    """Notes the expert's label at each call. It then drives as the learner would, or without one as a noisy expert."""

    def __init__(
        self, profile: Profile, senses: Senses, learner: Policy | None, rng: np.random.Generator, *, instructed: bool
    ) -> None:
        self._handover = Handover(profile)
        self._senses, self._learner, self._rng, self._instructed = senses, learner, rng, instructed
        self._shake = rng.uniform(0.3, 1.3)
        self._expert, self._oracle = DaggerExpert(), OraclePlanner()
        self.moments: list[Timestep] = []
        self.states: list[Array] = []

    def reset(self) -> None:
        if self._learner:
            self._learner.reset()

    def observe(self, state: SimState) -> None:
        self._oracle.observe(state)
        self._state = state

    def act(self, request: PolicyRequest) -> Array:
        state, task, due = self._state, get_task(self._state.task), self._oracle.subtask
        now, instruction = Snapshot(task.scene, state.values), task.instruction(int(state.values[FACT]))
        said = WATCH if request.subtask == _STILL else request.subtask
        subtask = due if self._instructed else said
        label = self._expert.label(now, subtask, self._senses.times)
        joints, seconds = request.observation.joints, to_seconds(state.stamp)
        self.moments.append(Timestep(seconds, joints, label, instruction if self._instructed else subtask))
        self.states.append(state.values)
        if self._learner and (self._instructed or said != WATCH):
            images = dict(zip(self._senses.cameras, pictures(state.task, state.values, self._senses), strict=True))
            seen = replace(request.observation, images=images)
            return self._learner.act(replace(request, observation=seen, subtask=self.moments[-1].text))
        if not self._learner:
            label = np.hstack([self._shaken(arm, rows, request) for arm, rows in enumerate(np.hsplit(label, 2))])
        return self._handover.enter(request, label, self._senses.times)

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


def pictures(task: str, values: Array, senses: Senses) -> Iterator[Image]:
    width, height = senses.image.width, senses.image.height
    world = _drawing_world(_SUPERSAMPLING * width, _SUPERSAMPLING * height)
    for index, camera in enumerate(senses.cameras):
        if not index:
            world.restore(task, values)
        yield resize(world.render(camera), width, height)


_drawing_world = cache(ArenaWorld)  # apart from the world that a rollout runs in


@dataclass(frozen=True)
class ArenaDagger:
    """A `predimem.training.policy.dagger.DaggerSimulator`."""

    profile: Profile

    def identity(self, task: str) -> str:
        found = get_task(task)
        return repr((task, scene_digest(found.scene), [found.subtasks(fact) for fact in range(len(found.facts))]))

    def texts(self, task: str, *, instructed: bool) -> list[str]:
        found = get_task(task)
        if found.scene.person:
            raise InputError(f"DAgger's expert cannot do {task}, which has a person; train on its demonstrations")
        if instructed:
            return sorted({story.instruction for story in found.stories})
        return sorted({text for fact in range(len(found.facts)) for text in found.subtasks(fact)} - {WATCH, DONE})

    def roll_out(
        self, task: str, seeds: range, senses: Senses, learner: Policy | None, *, instructed: bool
    ) -> Examples:
        episodes, states, successes = [], [], 0
        for seed in seeds:
            rng = np.random.default_rng([zlib.crc32(task.encode()), seed])
            latency = rng.uniform(*PLANNER_LATENCIES)
            driver = _LabellingPolicy(self.profile, senses, learner, rng, instructed=instructed)
            result = run_episode(
                world_of(self.profile.image.width, self.profile.image.height),
                _SlippingOracle(self.texts(task, instructed=False), SLIPS * latency, rng),
                driver,
                ArenaReferee(),
                profile=self.profile.model_copy(update={"rates": _RATES}),
                task=task,
                seed=seed,
                settings=Settings(planner_latency=latency, policy_latency=_BEAT),
                planner_cameras=(),
                policy_cameras=(),
            )
            kept = [index for index, moment in enumerate(driver.moments) if moment.text != WATCH]
            episodes.append([driver.moments[index] for index in kept])
            states += [driver.states[index] for index in kept]
            successes += result.goal_reached
        return replace(Examples.of(episodes), states=np.array(states), successes=successes)

    def pictures(self, task: str, values: Array, senses: Senses) -> Iterator[Image]:
        return pictures(task, values, senses)
