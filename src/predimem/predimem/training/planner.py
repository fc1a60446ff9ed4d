"""`predimem train planner`: from a folder of demonstrations to a checkpoint."""

import contextlib
import secrets
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Literal

import torch
from pydantic import Field

from predimem.core.config import Config, read_json
from predimem.core.errors import InputError
from predimem.core.files import resumable, write_atomically
from predimem.data.episode import StoredEpisode
from predimem.planner import eager_attention
from predimem.planner.checkpoint import MANIFEST, READER, Checkpoint
from predimem.planner.instruction_reader import InstructionReader, digest_of, find_reader
from predimem.planner.manifest import Manifest
from predimem.planner.network import Network
from predimem.planner.weights import avoid_cudnn_attention, explain_out_of_memory
from predimem.training.calibration import write_calibration
from predimem.training.corpus import Corpus, Meter
from predimem.training.devices import REMEDY, DeviceSetup, DistributedModule, move
from predimem.training.distributed import Ranks, join_ranks
from predimem.training.features import frozen_features, stored
from predimem.training.fit import Objective, Scores, fit, score
from predimem.training.instruction_training import train_reader
from predimem.training.language_model import CallSampler, LanguageWithHeads
from predimem.training.note_calls import note_format
from predimem.training.paraphrases import taught_instructions
from predimem.training.pretrained import Pretrained, find_model, gather
from predimem.training.recipe import Recipe, StoredRecipe, is_small_planner
from predimem.training.rehearsal import REHEARSAL, Rehearsal
from predimem.training.scratch_model import scratch_network
from predimem.training.split import JOB, JobVersion, job_version
from predimem.training.vision_tower import train_tower


class TrainingJob(Config):
    """`training.json`."""

    version: JobVersion = 2
    recipe: StoredRecipe
    dataset: str  # a fingerprint of its episodes
    base: str = ""  # a fingerprint of the pretrained model


class Validation(Config):
    """`validation.json`."""

    version: Literal[1] = 1
    training_episodes: int
    held_out_episodes: int
    frames: int
    parameters: int
    vision: Scores  # none for a pretrained tower
    language: Scores
    before: Scores = Field(default_factory=dict)  # a pretrained model's, before its first step
    calls: int = 0  # behind the language model's scores
    baseline: float = 0  # the share of them that each instruction's commonest subtask gets right
    held_out: tuple[str, ...] = ()  # the names of those episodes
    unused: tuple[str, ...] = ()  # of the rollouts that teach nothing
    kept_subtasks: tuple[str, ...] = ()  # those of the pretrained planner that the data lacks
    rehearsed: int = 0  # how many of that planner's own episodes it practised


class _Before(Config):
    scores: Scores


def train_planner(  # noqa: PLR0913
    episodes: Sequence[StoredEpisode],
    out: Path,
    recipe: Recipe,
    meter: Meter,
    *,
    cache: Path | None = None,
    device: str | None = None,
    setup: DeviceSetup | None = None,
) -> Validation:
    """Run again after a kill, it resumes. Under a launcher every process calls it, and only the first writes.

    Args:
        cache: Keeps resized images, the trained tower and its features. Runs that share it share that work.
        device: By default, CUDA for a pretrained model if there is one.
    """
    corpus = Corpus(episodes, recipe, job_version(out))
    avoid_cudnn_attention()
    device = device or ("cuda" if recipe.model and torch.cuda.is_available() else "cpu")
    with join_ranks(device) as ranks, explain_out_of_memory(ranks.device, "training", REMEDY):
        told = meter if ranks.is_main else lambda *_: None
        return _train(corpus, out, recipe, told, cache, ranks, setup or DeviceSetup())


def _train(  # noqa: PLR0913, PLR0917
    corpus: Corpus, out: Path, recipe: Recipe, meter: Meter, cache: Path | None, ranks: Ranks, setup: DeviceSetup
) -> Validation:
    torch.manual_seed(recipe.seed)
    base, found = None, ranks.main_first(partial(find_model, recipe.model)) if recipe.model else None
    small = not found or is_small_planner(found[0].model)
    setup = setup.settled(recipe.model_copy(update={"model": None}) if small else recipe, ranks)
    rehearsal = _rehearsal_of(found[0], corpus, recipe) if found else Rehearsal(corpus.subtasks)
    instructions = [clip.instruction_at(span.start) for clip in corpus.training for span in clip.spans]
    manifest = _manifest(corpus, rehearsal, recipe, found[0].manifest if found else None)
    if found:
        base = Pretrained(*found, manifest, recipe.lora, instructions)
        network = base.network
    else:
        network = fresh = scratch_network(recipe, manifest, instructions)
    job = TrainingJob(
        version=corpus.version, recipe=recipe, dataset=corpus.fingerprint, base=base.fingerprint if base else ""
    )
    work = out / "work"
    cache = cache or work
    with contextlib.ExitStack() as holding:
        ranks.on_main(lambda: holding.enter_context(resumable(out, JOB, job)))
        _share_folders(ranks, work, cache)
        ranks.on_main(partial(_train_reader, out / READER, corpus, recipe, manifest, found and found[0], meter))
        vision: Scores = {}
        if base:
            for part in network.tower:
                move(part, ranks.device, setup.dtype)
            name = f"{base.fingerprint} {setup.precision}"
            features = ranks.main_first(partial(frozen_features, network, corpus, recipe.looks, name, cache, meter))
        else:
            network.model.to(ranks.device)
            array, vision = ranks.main_first(partial(train_tower, fresh, corpus, recipe, setup, cache, meter))
            features = stored(array)
        if small:
            network.language.config._attn_implementation = eager_attention.NAME
        if setup.recompute:
            network.language.activation_checkpointing_enable()
        for layer in network.language.layers if setup.compiled else ():
            layer.compile(dynamic=False)
        spec = recipe.spec.capped(base.capacity if base else None)
        sampler = CallSampler(network, corpus, features, recipe.model_copy(update={"spec": spec}), ranks, rehearsal)
        module = LanguageWithHeads(network, recipe, len(rehearsal.subtasks))
        placed = DistributedModule(module, ranks, setup, network.language.layers)
        objective = sampler.objective(module, setup.micro_batch or 1, padded=setup.compiled)
        before = _score_once(objective, placed, work / "before.json") if base else {}
        language = fit(
            objective, placed, sampler.stage(), seed=recipe.seed, state=work / "language.safetensors", meter=meter
        )
        validation = Validation(
            training_episodes=len(corpus.training),
            held_out_episodes=len(corpus.held_out),
            frames=corpus.frames,
            parameters=network.model.num_parameters(),
            vision=vision,
            language=language,
            before=before,
            calls=sampler.calls,
            baseline=sampler.baseline(),
            held_out=corpus.held_out_names,
            unused=corpus.unused_names,
            kept_subtasks=tuple(text for text in manifest.subtasks if text not in corpus.subtasks),
            rehearsed=len(rehearsal.clips),
        )
        ranks.on_main(lambda: (out / MANIFEST).unlink(missing_ok=True))
        ranks.on_main(lambda: write_atomically(out / "validation.json", validation.model_dump_json(indent=2).encode()))
        if small and not recipe.lora:
            ranks.on_main(lambda: rehearsal.write(out / REHEARSAL, network, corpus, features))
        ranks.on_main(lambda: write_calibration(out, corpus, cache, meter, base=found[0] if found else None))
        _save(base, network, out, ranks, setup)
    return validation


def _save(base: Pretrained | None, network: Network, out: Path, ranks: Ranks, setup: DeviceSetup) -> None:
    if base:
        base.save(out, ranks)
    else:
        gather(network.model, ranks, setup.dtype)
        ranks.on_main(lambda: network.save(out))


def _manifest(corpus: Corpus, rehearsal: Rehearsal, recipe: Recipe, base: Manifest | None) -> Manifest:
    manifest = Manifest(
        spec=recipe.spec,
        cameras=recipe.cameras,
        image=recipe.image,
        prompt=recipe.prompt,
        subtasks=corpus.subtasks,
        own_words=recipe.own_words,
        trained_with=recipe.memory,
        tasks=corpus.tasks,
        seeds=corpus.seeds,
        follow=corpus.follow,
        least_latency=corpus.least_latency,
    )
    if recipe.memory == "notes":
        notes = note_format([*corpus.clips, *rehearsal.clips], recipe.notes, base.notes if base else None)
        manifest = manifest.model_copy(update={"notes": notes})
    return manifest.trained_on_from(base) if base else manifest


def _rehearsal_of(base: Checkpoint, corpus: Corpus, recipe: Recipe) -> Rehearsal:
    """A planner that is to read other pictures has no use for its old ones."""
    old, path = base.manifest, base.model / REHEARSAL
    if path.is_file() and (old.cameras, old.image, old.spec.period) == (
        recipe.cameras,
        recipe.image,
        recipe.spec.period,
    ):
        return Rehearsal.read(path, corpus.subtasks, recipe.looks * corpus.frames)
    return Rehearsal(corpus.subtasks)


def _train_reader(  # noqa: PLR0913, PLR0917
    path: Path, corpus: Corpus, recipe: Recipe, manifest: Manifest, base: Checkpoint | None, meter: Meter
) -> None:
    # Of an older base nobody knows the instructions, and a reader could take one of them for a new one.
    unknown = base and not base.reader and set(base.manifest.tasks) - set(corpus.tasks)
    if not (unknown or path.exists()):
        taught = taught_instructions(corpus.clips, recipe.paraphrases)
        known, steps = find_reader(base) if base else None, recipe.language.steps
        reader = train_reader(taught, manifest.subtasks, meter, base=known, most_steps=steps)
        retold = (known.taught.retold if known else {}) | {digest_of(old): new for old, new in corpus.retold.items()}
        InstructionReader(reader.taught.model_copy(update={"retold": retold}), reader.network).save(path)


def _share_folders(ranks: Ranks, *folders: Path) -> None:
    """The first process makes them. One that sees only a folder of the same name would train apart from the rest."""
    for folder in folders:
        ranks.on_main(partial(folder.mkdir, parents=True, exist_ok=True))
        if ranks.size > 1:
            (mark,) = ranks.sum([secrets.randbits(48) if ranks.is_main else 0])
            probe = folder / f"probe-{mark:.0f}"
            ranks.on_main(probe.touch)
            (blind,) = ranks.sum([not probe.exists()])
            ranks.on_main(probe.unlink)
            if blind:
                raise InputError(f"not every machine sees {folder}; put --out and --cache on a shared file system")


def _score_once(objective: Objective, placed: DistributedModule, path: Path) -> Scores:
    if placed.ranks.sum([placed.ranks.is_main and path.exists()])[0]:
        return read_json(_Before, path, "the file").scores
    before = _Before(scores=score(objective, placed))
    placed.ranks.on_main(lambda: write_atomically(path, before.model_dump_json().encode()))
    return before.scores
