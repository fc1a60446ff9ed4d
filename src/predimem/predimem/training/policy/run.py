"""`predimem train policy`: from demonstrations and DAgger to a checkpoint."""

import contextlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from pathlib import Path
from typing import Literal

import torch

from predimem.core.config import Config, read_json
from predimem.core.errors import InputError
from predimem.core.files import resumable, write_atomically
from predimem.core.seeds import gather_seeds, merge_seeds
from predimem.data.episode import StoredEpisode
from predimem.planner.weights import explain_out_of_memory
from predimem.policy import history_baselines
from predimem.policy.checkpoint import MANIFEST, PolicyManifest, read_manifest
from predimem.policy.network import PolicyNetwork, load_network
from predimem.training.corpus import Meter, digest
from predimem.training.devices import DeviceSetup, DistributedModule
from predimem.training.distributed import Ranks, join_ranks
from predimem.training.fit import Scores, fit
from predimem.training.policy.batches import ExampleSampler, PolicyLoss
from predimem.training.policy.dagger import DaggerRollouts, DaggerSimulator
from predimem.training.policy.demonstrations import Demonstrations
from predimem.training.policy.examples import ExampleShard
from predimem.training.policy.recipe import PolicyRecipe
from predimem.training.recipe import StageRecipe
from predimem.training.split import JOB, JobVersion, every_nth, hold_out, job_version

VALIDATION = "validation.json"
_ROUND = "round.json"


class PolicyJob(Config):
    """`training.json`."""

    version: JobVersion = 2
    recipe: PolicyRecipe
    dataset: str  # a fingerprint of its episodes, if there is one
    tasks: tuple[str, ...]  # that DAgger rolls out


class RoundReport(Config):
    examples: int  # that it trained on, with those of earlier rounds
    drills: int  # DAgger's rollouts
    successes: int  # of those, whose subtasks are now and then wrong
    scores: Scores


class PolicyValidation(Config):
    """`validation.json`."""

    version: Literal[1] = 1
    parameters: int
    rounds: tuple[RoundReport, ...]
    held_out: tuple[str, ...] = ()  # the names of those episodes and rollouts
    unused: tuple[str, ...] = ()  # of those that teach nothing


@dataclass(frozen=True)
class TrainingSources:
    episodes: Sequence[StoredEpisode] = ()
    tasks: tuple[str, ...] = ()
    simulator: DaggerSimulator | None = None  # for the tasks

    @property
    def firmware(self) -> tuple[str, ...]:
        """That of DAgger's arms, if any are rolled out."""
        return self.simulator.profile.firmware if self.simulator and self.tasks else ()


@dataclass(frozen=True)
class Resources:
    """None of these is part of the recipe, so a run may resume with others."""

    cache: Path | None = None  # runs that share it share their rollouts, pictures and common rounds
    device: str = "cpu"
    precision: Literal["fp32", "bf16"] = "fp32"
    workers: int | None = None  # for DAgger


def train_policy(
    sources: TrainingSources, out: Path, recipe: PolicyRecipe, meter: Meter, resources: Resources
) -> PolicyValidation:
    """Run again after a kill, it resumes. Under a launcher every process calls it, and only the first writes."""
    shown = Demonstrations(sources.episodes, recipe, sources.firmware) if sources.episodes else None
    manifest = _manifest(shown, sources, recipe)
    job = PolicyJob(
        version=job_version(out), recipe=recipe, dataset=shown.fingerprint if shown else "", tasks=sources.tasks
    )
    cache = resources.cache or out / "work"
    with (
        join_ranks(resources.device) as ranks,
        explain_out_of_memory(ranks.device, "training", "lower the recipe's batch"),
        contextlib.ExitStack() as holding,
    ):
        if recipe.batch % (ranks.size * history_baselines.TOKENS):
            raise InputError(
                f"for {ranks.size} processes, make batch a multiple of {ranks.size * history_baselines.TOKENS}"
            )
        ranks.on_main(lambda: holding.enter_context(resumable(out, JOB, job)))
        if (out / MANIFEST).exists() and read_manifest(out).version < manifest.version:
            # It is finished, and today's rounds would replace it with another policy.
            return read_json(PolicyValidation, out / VALIDATION, "the policy's validation")
        ranks.on_main(partial(cache.mkdir, parents=True, exist_ok=True))
        trainer = _Trainer(job, sources, manifest, resources, cache, ranks, meter if ranks.is_main else lambda *_: None)
        if shown:
            pixels = ranks.main_first(partial(shown.pixels, cache, trainer.meter))
            trainer.add([ExampleShard(shown.examples, pixels, shown.candidates, demonstrated=True)])
        reports = tuple(trainer.train_round(number) for number in range(len(recipe.rounds)))
        network = trainer.network()
        validation = PolicyValidation(
            parameters=sum(p.numel() for p in network.parameters()),
            rounds=reports,
            held_out=tuple(trainer.held_out),
            unused=tuple(e.name for part in trainer.parts for e in part.episodes if not e.teaches),
        )
        ranks.on_main(lambda: write_atomically(out / VALIDATION, validation.model_dump_json(indent=2).encode()))
        ranks.on_main(partial(network.save, out))
    return validation


def _manifest(shown: Demonstrations | None, sources: TrainingSources, recipe: PolicyRecipe) -> PolicyManifest:
    texts, seeds = set(shown.examples.texts if shown else ()), dict(shown.seeds if shown else {})
    joints, grippers, deltas = (shown.joints, shown.grippers, shown.deltas) if shown else ((), (), ())
    if simulator := sources.simulator if sources.tasks else None:
        profile = simulator.profile
        profile.require_cameras(recipe.senses.cameras, "the recipe")
        if shown and (deltas != simulator.deltas or not (deltas or joints == profile.joint_names)):
            raise InputError(f"the dataset has other joints than the simulator's {profile.name}; leave the tasks out")
        joints, grippers = profile.joint_names, tuple(joint.name for joint in profile.joints if joint.gripper)
        deltas = simulator.deltas
        for task in sources.tasks:
            texts |= set(simulator.texts(task, instructed=recipe.prompt == "instruction"))
        for number in range(len(recipe.rounds)):
            tasks, numbers = recipe.rollouts(number, sources.tasks)
            seeds = merge_seeds(seeds, gather_seeds(product(tasks, simulator.seeds(numbers))))
    if not (shown or (simulator and recipe.rounds[0].episodes)):
        raise InputError("there is nothing to learn from; give a dataset, or tasks and episodes for the first round")
    return PolicyManifest(
        senses=recipe.senses,
        shape=recipe.shape,
        joints=joints,
        grippers=grippers,
        deltas=deltas,
        prompt=recipe.prompt,
        texts=tuple(sorted(texts - {"", *recipe.withheld})),
        seeds=seeds,
        follow=shown.follow if shown else (),
        firmware=shown.firmware if shown else sources.firmware,
        simulated=shown.simulated if shown else True,
    )


@dataclass
class _Trainer:
    """Takes a policy through the rounds. Each leaves a checkpoint in the cache, named after all that led to it."""

    job: PolicyJob
    sources: TrainingSources
    manifest: PolicyManifest
    resources: Resources
    cache: Path
    ranks: Ranks
    meter: Meter

    def __post_init__(self) -> None:
        self.parts: list[ExampleShard] = []
        self.held_out: list[str] = []
        self._last: Path | None = None

    def add(self, parts: Sequence[ExampleShard]) -> None:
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

    def train_round(self, number: int) -> RoundReport:
        recipe, simulator, ranks = self.job.recipe, self.sources.simulator, self.ranks
        asked, name = recipe.rounds[number], f"round {number + 1}"
        (tasks, seeds), new = recipe.rollouts(number, self.job.tasks), []
        if simulator:
            seeds, learner = simulator.seeds(seeds), self._last if asked.driver == "policy" else None
            rollouts = DaggerRollouts(simulator, recipe, learner, self.cache)
            ranks.on_main(partial(rollouts.gather, tasks, seeds, self.resources.workers, self.meter, f"{name}: DAgger"))
            new = rollouts.parts(tasks, seeds, asked.weight)
        self.add(new)
        so_far = recipe.model_copy(update={"rounds": recipe.rounds[: number + 1]})
        inputs = [so_far, self.job.dataset, simulator and list(map(simulator.identity, self.job.tasks))]
        folder = self.cache / f"policy-{digest(*inputs, *([] if self.job.version == 1 else [self.held_out]))}"
        if not ranks.sum([ranks.is_main and (folder / MANIFEST).exists()])[0]:
            network = self.network()
            sampler, module = (
                ExampleSampler(self.parts, set(self.held_out), network, recipe, ranks),
                PolicyLoss(network, recipe.guess_weight),
            )
            if not number:
                sampler.calibrate()
            stage = StageRecipe(
                width=recipe.shape.width,
                depth=recipe.shape.depth,
                heads=1,
                steps=asked.steps,
                batch=recipe.batch,
                learning_rate=asked.learning_rate,
                warmup=recipe.warmup,
                weight_decay=recipe.weight_decay,
            )
            placed, state = (
                DistributedModule(module, ranks, DeviceSetup("ddp", self.resources.precision)),
                folder / "state.safetensors",
            )
            ranks.on_main(partial(folder.mkdir, exist_ok=True))
            seed = 1000 * recipe.seed + number
            objective = sampler.objective(name, module, augmented=asked.augment)
            scores = fit(objective, placed, stage, seed=seed, state=state, meter=self.meter)
            successes = sum(part.examples.successes for part in new)
            report = RoundReport(
                examples=sampler.examples, drills=len(seeds) * len(tasks), successes=successes, scores=scores
            )
            ranks.on_main(partial(write_atomically, folder / _ROUND, report.model_dump_json().encode()))
            ranks.on_main(partial(network.save, folder))
            ranks.on_main(state.unlink)
        self._last = folder
        return read_json(RoundReport, folder / _ROUND, "the round's file")
