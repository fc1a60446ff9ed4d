"""A study's demonstrations, and the pictures of them that its arms share."""

import contextlib
import json
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby, islice
from pathlib import Path

from aloha_bringup import profiles
from predimem.core.config import read_bytes
from predimem.core.errors import InputError
from predimem.data.episode import SUFFIX, StoredEpisode, open_dataset
from predimem.evaluation.experiments.definition import FIRST_SEED, Study
from predimem.training.corpus import Corpus, Meter
from predimem.training.recipe import Recipe
from predimem_cli import options
from predimem_cli.commands.generate import generate


def make(study: Study, tasks: Sequence[str], cameras: Iterable[str], folder: Path, workers: int | None) -> None:
    names = (options.trial_name(task, seed) for task in tasks for seed in range(study.demonstrations))
    if not all((folder / f"{name}{SUFFIX}").exists() for name in names):
        with contextlib.redirect_stdout(sys.stderr):
            generate(
                task=list(tasks),
                trials=study.demonstrations,
                camera=sorted(cameras),
                workers=workers,
                profile=study.profile or profiles.DEFAULT,
                out=folder,
            )


def choose(study: Study, tasks: Sequence[str], folder: Path) -> list[StoredEpisode]:
    """Each task's first ones, from a dataset that may have more."""
    episodes, chosen = open_dataset(folder), []
    for task in tasks:
        own = [episode for episode in episodes if episode.info.task == task]
        if len(own) < study.demonstrations:
            raise InputError(
                f"{folder} has {len(own)} episodes of {task}, and the study takes {study.demonstrations}; "
                "generate more, or leave --data out"
            )
        chosen += own[: study.demonstrations]
    for episode in chosen:
        if (episode.info.seed or 0) >= (first := FIRST_SEED["validation"]):
            raise InputError(
                f"{episode.path} has the seed {episode.info.seed}; a study is scored on those from {first:,}"
            )
    return chosen


def first(episodes: Sequence[StoredEpisode], count: int | None) -> list[StoredEpisode]:
    """Of each task in what `choose` gave."""
    return [each for _, own in groupby(episodes, lambda each: each.info.task) for each in islice(own, count)]


def prepare(
    episodes: Sequence[StoredEpisode],
    wanted: Iterable[Recipe],
    trained: Mapping[Path, Recipe],
    cache: Path,
    meter: Meter,
) -> None:
    """Checks that the planners which are there had this data, and fills the cache of pictures with all cores."""
    for planner, recipe in trained.items():
        job = json.loads(read_bytes(planner / "training.json", "the file"))
        if job["dataset"] != Corpus(episodes, recipe).fingerprint:
            raise InputError(f"{planner} was trained on other demonstrations; give the same --data, or another --out")
    cache.mkdir(exist_ok=True)
    for corpus in {corpus.pictures: corpus for corpus in (Corpus(episodes, recipe) for recipe in wanted)}.values():
        corpus.pixels(cache, meter)
