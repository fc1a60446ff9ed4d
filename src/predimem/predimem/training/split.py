"""Which episodes only validate."""

import json
import math
import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Literal, NamedTuple

import numpy as np

from predimem.data.episode import StoredEpisode

JOB = "training.json"
_NAMED = 8
JobVersion = Literal[1, 2]  # they differ only in the episodes that they hold out


class Candidate(NamedTuple):
    name: str
    source: Hashable
    teaches: frozenset[str]  # subtasks, or their words
    rollout: bool = False


def candidates(episodes: Sequence[StoredEpisode], teaches: Iterable[Iterable[str]]) -> list[Candidate]:
    """A source is a task's episodes that were made in one way: generated, or imported from one format and robot."""
    found = []
    for name, episode, texts in zip(episode_names(episodes), episodes, teaches, strict=True):
        info, origin = episode.info, episode.info.origin
        source = (info.task, info.seed is None, info.joints, origin and (origin.format, origin.robot, origin.rollout))
        found.append(Candidate(name, source, frozenset(texts) - {""}, bool(origin and origin.rollout)))
    return found


def episode_names(episodes: Sequence[StoredEpisode]) -> list[str]:
    """Their paths below the deepest folder that has them all."""
    paths = [episode.path.absolute() for episode in episodes]
    root = os.path.commonpath([path.parent for path in paths])
    return [str(path.relative_to(root)) for path in paths]


def describe(held_out: Sequence[str], unused: Sequence[str]) -> str:
    """For the end of a run."""

    def some(names: Sequence[str]) -> str:
        more = f" and {len(names) - _NAMED} more, listed in validation.json" if len(names) > _NAMED else ""
        return ", ".join(names[:_NAMED]) + more

    text = f"Held out: {some(held_out)}." if held_out else "Nothing was held out, so there is no held-out score."
    return text + (f"\nNot used, since they teach nothing: {some(unused)}." if unused else "")


def hold_out(episodes: Sequence[Candidate], share: float) -> list[int]:
    """The indices of that share of each source, rounded up, with the sources taking turns.

    A source's last episode stays in training, and so does the last that teaches something.
    """
    teachers = Counter(text for episode in episodes for text in episode.teaches)

    def draw(source: list[int]) -> list[int]:
        count, held = min(math.ceil(share * len(source)), len(source) - 1), []
        rng = np.random.default_rng(0)
        # One from each stretch of names, at random: a fixed stride could follow a pattern in the seeds.
        for stretch in np.array_split(source, count) if count else ():
            for index in rng.permutation(stretch).tolist():
                if all(teachers[text] > 1 for text in episodes[index].teaches):
                    teachers.subtract(episodes[index].teaches)
                    held.append(index)
                    break
        return held

    sources = _by([episode.source for episode in episodes])
    # Corrections are few and dear, so they are held out only where no demonstration is.
    return _in_turns(draw(source) for source in sources if not episodes[source[0]].rollout) or _in_turns(
        draw(source) for source in sources if episodes[source[0]].rollout
    )


def job_version(out: Path) -> JobVersion:
    """That of the run in `out`, which must go on with the episodes that it began with. A new run's is the latest."""
    try:
        return 1 if json.loads((out / JOB).read_bytes())["version"] == 1 else 2
    except (OSError, ValueError, LookupError, TypeError):
        return 2  # `resumable` names the damage


def last_of_each_task(tasks: Sequence[str], whole: Sequence[bool], share: float) -> list[int]:
    """What a planner's job of version 1 holds out."""
    ordered = (sorted(task, key=whole.__getitem__) for task in _by(tasks))
    return _in_turns(task[max(1, len(task) - math.ceil(share * len(task))) :] for task in ordered)


def every_nth(count: int, share: float) -> list[int]:
    """What a policy's job of version 1 holds out."""
    return list(range(1, count, round(1 / share)))[: min(math.ceil(share * count), count - 1)]


def _by(keys: Sequence[Hashable]) -> list[list[int]]:
    groups = defaultdict(list)
    for index, key in enumerate(keys):
        groups[key].append(index)
    return list(groups.values())


def _in_turns(groups: Iterable[list[int]]) -> list[int]:
    return [index for turn in zip_longest(*groups) for index in turn if index is not None]
