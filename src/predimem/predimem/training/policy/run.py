"""`predimem train policy`: from demonstrations and drills to a checkpoint."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import torch

from predimem.core.config import Config, read_config
from predimem.core.errors import InputError
from predimem.core.files import resumable, write_atomically
from predimem.core.seeds import gather_seeds, merge_seeds
from predimem.data.episode import StoredEpisode
from predimem.planner.weights import explain_out_of_memory
from predimem.policy import history_baselines
from predimem.policy.checkpoint import MANIFEST, PolicyManifest
from predimem.policy.network import PolicyNetwork, load_network
from predimem.training.corpus import Meter, digest
from predimem.training.devices import Placed, Setup
from predimem.training.distributed import Team, join_team
from predimem.training.fit import Scores, fit
from predimem.training.policy.batches import Course, Trainee
from predimem.training.policy.dagger import Coach, Drills
from predimem.training.policy.demonstrations import Demonstrations
from predimem.training.policy.examples import Part
from predimem.training.policy.recipe import PolicyRecipe
from predimem.training.recipe import Stage
from predimem.training.split import JOB, JobVersion, every_nth, hold_out, job_version

VALIDATION = "validation.json"
_ROUND = "round.json"


class PolicyJob(Config):
    """`training.json`."""

    version: JobVersion = 2
    recipe: PolicyRecipe
    dataset: str  # a fingerprint of its episodes, if there is one
    tasks: tuple[str, ...]  # that are drilled


class RoundReport(Config):
    examples: int  # that it trained on, with those of earlier rounds
    drills: int
    successes: int  # of those drills, whose subtasks are now and then wrong
    scores: Scores


class PolicyValidation(Config):
    """`validation.json`."""

    version: Literal[1] = 1
    parameters: int
    rounds: tuple[RoundReport, ...]
    held_out: tuple[str, ...] = ()  # the names of those episodes and drills
    unused: tuple[str, ...] = ()  # of those that teach nothing


@dataclass(frozen=True)
class Sources:
    episodes: Sequence[StoredEpisode] = ()
    tasks: tuple[str, ...] = ()
    coach: Coach | None = None  # for the tasks


@dataclass(frozen=True)
class Means:
    """None of these is part of the recipe, so a run may resume with others."""

    cache: Path | None = (
        None  # runs that share it share their drills, their pictures and the rounds they have in common
    )
    device: str = "cpu"
    precision: Literal["fp32", "bf16"] = "fp32"
    workers: int | None = None  # for drills


def train_policy(sources: Sources, out: Path, recipe: PolicyRecipe, meter: Meter, means: Means) -> PolicyValidation:
    """Run again after a kill, it resumes. Under a launcher every process calls it, and only the first writes."""
    shown = Demonstrations(sources.episodes, recipe) if sources.episodes else None
    manifest = _manifest(shown, sources, recipe)
    job = PolicyJob(
        version=job_version(out), recipe=recipe, dataset=shown.fingerprint if shown else "", tasks=sources.tasks
    )
    cache = means.cache or out / "work"
    with (
        join_team(means.device) as team,
        explain_out_of_memory(team.device, "training", "lower the recipe's batch"),
        contextlib.ExitStack() as holding,
    ):
        if recipe.batch % (team.size * history_baselines.TOKENS):
            raise InputError(
                f"for {team.size} processes, make batch a multiple of {team.size * history_baselines.TOKENS}"
            )
        team.lead(lambda: holding.enter_context(resumable(out, JOB, job)))
        team.lead(partial(cache.mkdir, parents=True, exist_ok=True))
        school = _School(job, sources, manifest, means, cache, team, meter if team.leads else lambda *_: None)
        if shown:
            pixels = team.lead_then_follow(partial(shown.pixels, cache, school.meter))
            school.add([Part(shown.examples, pixels, shown.candidates)])
        reports = tuple(school.teach(number) for number in range(len(recipe.rounds)))
        network = school.network()
        validation = PolicyValidation(
            parameters=sum(p.numel() for p in network.parameters()),
            rounds=reports,
            held_out=tuple(school.held_out),
            unused=tuple(e.name for part in school.parts for e in part.episodes if not e.teaches),
        )
        team.lead(lambda: write_atomically(out / VALIDATION, validation.model_dump_json(indent=2).encode()))
        team.lead(partial(network.save, out))
    return validation


def _manifest(shown: Demonstrations | None, sources: Sources, recipe: PolicyRecipe) -> PolicyManifest:
    texts, seeds = set(shown.examples.texts if shown else ()), dict(shown.seeds if shown else {})
    joints, grippers = (shown.joints, shown.grippers) if shown else ((), ())
    if coach := sources.coach if sources.tasks else None:
        profile = coach.profile
        profile.require_cameras(recipe.senses.cameras, "the recipe")
        if shown and joints != profile.joint_names:
            raise InputError(f"the dataset has other joints than the simulator's {profile.name}; leave the tasks out")
        joints, grippers = profile.joint_names, tuple(joint.name for joint in profile.joints if joint.gripper)
        drilled = range(sum(each.episodes for each in recipe.rounds))
        for task in sources.tasks:
            texts |= set(coach.texts(task, instructed=recipe.prompt == "instruction"))
            seeds = merge_seeds(seeds, gather_seeds((task, seed) for seed in drilled))
    if not (shown or (coach and recipe.rounds[0].episodes)):
        raise InputError("there is nothing to learn from; give a dataset, or tasks and episodes for the first round")
    return PolicyManifest(
        senses=recipe.senses,
        shape=recipe.shape,
        joints=joints,
        grippers=grippers,
        prompt=recipe.prompt,
        texts=tuple(sorted(texts - {""})),
        seeds=seeds,
        follow=shown.follow if shown else (),
    )


@dataclass
class _School:
    """Takes a policy through the rounds. Each leaves a checkpoint in the cache, named after all that led to it."""

    job: PolicyJob
    sources: Sources
    manifest: PolicyManifest
    means: Means
    cache: Path
    team: Team
    meter: Meter

    def __post_init__(self) -> None:
        self.parts: list[Part] = []
        self.held_out: list[str] = []
        self._last: Path | None = None

    def add(self, parts: Sequence[Part]) -> None:
        """What is held out stays so in later rounds."""
        self.parts += parts
        share = self.job.recipe.held_out
        if self.job.version == 1:
            useful = [episode for part in self.parts for episode in part.episodes if episode.teaches]
            self.held_out = [useful[index].name for index in every_nth(len(useful), share)]
        else:
            useful = [episode for part in parts for episode in part.episodes if episode.teaches]
            self.held_out += [useful[index].name for index in sorted(hold_out(useful, share))]

    def network(self) -> PolicyNetwork:
        """As the last round left it."""
        torch.manual_seed(self.job.recipe.seed)
        network = PolicyNetwork(self.manifest)
        if self._last:
            network.load_state_dict(load_network(self._last).state_dict())
        return network

    def teach(self, number: int) -> RoundReport:
        recipe, coach, team = self.job.recipe, self.sources.coach, self.team
        asked, name = recipe.rounds[number], f"round {number + 1}"
        first = sum(each.episodes for each in recipe.rounds[:number])
        seeds, tasks, new = range(first, first + asked.episodes), self.job.tasks, []
        if coach:
            pupil = self._last if asked.driver == "policy" else None
            drills = Drills(coach, recipe.senses, recipe.prompt == "instruction", pupil, self.cache)
            team.lead(partial(drills.gather, tasks, seeds, self.means.workers, self.meter, f"{name}: drills"))
            new = drills.parts(tasks, seeds, asked.weight)
        self.add(new)
        so_far = recipe.model_copy(update={"rounds": recipe.rounds[: number + 1]})
        inputs = [so_far, self.job.dataset, coach and list(map(coach.identity, tasks))]
        folder = self.cache / f"policy-{digest(*inputs, *([] if self.job.version == 1 else [self.held_out]))}"
        if not team.sum([team.leads and (folder / MANIFEST).exists()])[0]:
            network = self.network()
            course, trainee = (
                Course(self.parts, set(self.held_out), network, recipe, team),
                Trainee(network, recipe.guess_weight),
            )
            if not number:
                course.calibrate()
            stage = Stage(
                width=recipe.shape.width,
                depth=recipe.shape.depth,
                heads=1,
                steps=asked.steps,
                batch=recipe.batch,
                learning_rate=asked.learning_rate,
                warmup=recipe.warmup,
                weight_decay=recipe.weight_decay,
            )
            placed, state = Placed(trainee, team, Setup("ddp", self.means.precision)), folder / "state.safetensors"
            team.lead(partial(folder.mkdir, exist_ok=True))
            seed = 1000 * recipe.seed + number
            scores = fit(course.lesson(name, trainee), placed, stage, seed=seed, state=state, meter=self.meter)
            successes = sum(part.examples.successes for part in new)
            report = RoundReport(
                examples=course.examples, drills=len(seeds) * len(tasks), successes=successes, scores=scores
            )
            team.lead(partial(write_atomically, folder / _ROUND, report.model_dump_json().encode()))
            team.lead(partial(network.save, folder))
            team.lead(state.unlink)
        self._last = folder
        return read_config(RoundReport, folder / _ROUND, "the round's file")
