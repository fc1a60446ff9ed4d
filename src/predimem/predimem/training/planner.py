"""`predimem train planner`: from a folder of demonstrations to a checkpoint."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import torch

from predimem.config import Config
from predimem.episodes.store import StoredEpisode
from predimem.errors import InputError
from predimem.files import resumable, write_atomically
from predimem.planner.checkpoint import Manifest
from predimem.training.corpus import Corpus, Meter
from predimem.training.fit import Scores
from predimem.training.fresh import fresh_network
from predimem.training.language import train_language
from predimem.training.recipe import Recipe
from predimem.training.tower import train_tower


class TrainingJob(Config):
    """`training.json`."""

    version: Literal[1] = 1
    recipe: Recipe
    dataset: str  # a fingerprint of its episodes


class Validation(Config):
    """`validation.json`."""

    version: Literal[1] = 1
    training_episodes: int
    held_out_episodes: int
    frames: int
    parameters: int
    vision: Scores
    language: Scores


def train_planner(  # noqa: PLR0913
    episodes: Sequence[StoredEpisode],
    out: Path,
    recipe: Recipe,
    meter: Meter,
    *,
    cache: Path | None = None,
    device: str = "cpu",
) -> Validation:
    """Run again after a kill, it resumes.

    Args:
        cache: Keeps resized images, the trained tower and its features. Runs that share it share that work.
    """
    corpus = Corpus(episodes, recipe)
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("torch finds no CUDA device; use --device cpu")
    manifest = Manifest(
        spec=recipe.spec,
        cameras=recipe.cameras,
        image=recipe.image,
        prompt=recipe.prompt,
        subtasks=corpus.subtasks,
        trained_with=recipe.memory,
        tasks=corpus.tasks,
    )
    torch.manual_seed(recipe.seed)
    network = fresh_network(recipe, manifest, (clip.instruction for clip in corpus.training))
    network.model.to(device)
    with resumable(out, "training.json", TrainingJob(recipe=recipe, dataset=corpus.fingerprint)):
        work = out / "work"
        cache = cache or work
        for folder in (work, cache):
            folder.mkdir(parents=True, exist_ok=True)
        features, vision = train_tower(network, corpus, recipe, cache, meter)
        language = train_language(network, corpus, features, recipe, state=work / "language.safetensors", meter=meter)
        validation = Validation(
            training_episodes=len(corpus.training),
            held_out_episodes=len(corpus.held_out),
            frames=corpus.frames,
            parameters=network.model.num_parameters(),
            vision=vision,
            language=language,
        )
        write_atomically(out / "validation.json", validation.model_dump_json(indent=2).encode())
        network.save(out)
    return validation
