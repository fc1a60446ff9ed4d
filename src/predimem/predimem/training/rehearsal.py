"""Some of a small planner's episodes, as its frozen tower saw them. When it learns more it practises these as well."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, zip_longest
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
import torch
from numpy.typing import NDArray
from pydantic import NonNegativeInt, PositiveFloat, PositiveInt

from predimem.core.arrays import read_arrays, write_arrays
from predimem.core.config import Config
from predimem.core.errors import InputError
from predimem.core.notes import Change
from predimem.planner.network import Network
from predimem.training.corpus import UNTAUGHT, Corpus, CorpusEpisode
from predimem.training.features import Features

REHEARSAL = "rehearsal.npz"
MAX_VALUES = 16_000_000  # of features: seven hours of the default tower's
_STEP = 0.25  # of their RMS, to which features are rounded. That is less than the noise which training adds to them.

T = TypeVar("T")


class _Episode(Config):
    """As `CorpusEpisode`."""

    frames: PositiveInt
    task: str
    instruction: str
    keyframes: tuple[NonNegativeInt, ...]
    instructions: tuple[tuple[PositiveInt, str], ...]
    notes: tuple[tuple[int, Change], ...]
    failures: tuple[NonNegativeInt, ...]


class _About(Config):
    version: Literal[1] = 1
    step: PositiveFloat
    subtasks: tuple[str, ...]
    episodes: tuple[_Episode, ...]


_LABELS = _Episode.model_fields.keys() - {"frames"}


@dataclass(frozen=True)
class Rehearsal:
    """Its frames are numbered on from a corpus's, and its subtasks too."""

    subtasks: tuple[str, ...]  # the corpus's, and then its own others
    clips: Sequence[CorpusEpisode] = ()
    features: NDArray[np.float32] | None = None

    @classmethod
    def read(cls, path: Path, subtasks: Sequence[str], first: int) -> "Rehearsal":
        about, arrays = read_arrays(_About, path)
        starts = list(accumulate((episode.frames for episode in about.episodes), initial=0))
        due, changes = (arrays.get(name, np.zeros(0, np.int8)) for name in ("subtasks", "changes"))
        if not len(due) == len(changes) == starts[-1] > 0 or due.max() >= len(about.subtasks):
            raise InputError(f"{path} is damaged; copy it again, or remove it and train on the old episodes too")
        both = tuple(dict.fromkeys((*subtasks, *about.subtasks)))
        due = np.array([*map(both.index, about.subtasks), UNTAUGHT])[due.clip(min=-1)]
        clips = [
            CorpusEpisode(first + start, subtasks=due[start : start + each.frames], **each.model_dump(include=_LABELS))
            for start, each in zip(starts, about.episodes, strict=False)
        ]
        return cls(both, clips, np.cumsum(changes, 0, np.int8) * np.float32(about.step))

    def after(self, features: Features) -> Features:
        """The corpus's features, and then its own."""
        if (own := self.features) is None:
            return features

        def both(where: NDArray[np.int64]) -> torch.Tensor:
            old, first = where[0] >= self.clips[0].first, np.array([[self.clips[0].first], [0], [0]])
            found = features(np.where(old, 0, where))
            found[torch.from_numpy(old)] = torch.from_numpy(own[tuple(where[:, old] - first)]).to(found)
            return found

        return both

    def write(self, path: Path, network: Network, corpus: Corpus, features: Features) -> None:
        """As many of the corpus's episodes and its own as there is room for. Tasks and their stories take turns."""
        shape = (len(network.manifest.cameras), network.grid[0] * network.grid[1], network.levels, network.width)
        # Rollouts come last in a task, and their corrections are the dearest.
        new = [looks[number % len(looks)] for number, looks in enumerate(map(corpus.looks_of, corpus.training[::-1]))]
        tasks = _grouped((clip.task, clip) for clip in (*new, *self.clips))
        room, kept = MAX_VALUES // math.prod(shape), []
        for clip in _in_turns(_in_turns(_grouped((_story(clip), clip) for clip in task)) for task in tasks):
            if len(clip) <= room:
                kept.append(clip)
                room -= len(clip)
        if not kept:
            return
        frames = np.concatenate([clip.first + np.arange(len(clip)) for clip in kept])
        where = np.indices((len(frames), *shape[:2])).reshape(3, -1)
        where[0] = frames[where[0]]
        values = self.after(features)(where).float().cpu().numpy().reshape(-1, *shape)
        step = _STEP * max(float(np.sqrt(np.square(values).mean())), 1e-6)
        levels = (values / step).round().clip(-127, 127).astype(np.int8)
        told = (_Episode(frames=len(clip), **{key: getattr(clip, key) for key in _LABELS}) for clip in kept)
        arrays = {
            "subtasks": np.concatenate([clip.subtasks for clip in kept]).astype(np.int32),
            "changes": np.diff(levels, axis=0, prepend=np.int8(0)),  # mostly 0, so they compress well
        }
        write_arrays(path, _About(step=step, subtasks=self.subtasks, episodes=tuple(told)), arrays)


def _story(clip: CorpusEpisode) -> Hashable:
    order = clip.subtasks[np.flatnonzero(np.diff(clip.subtasks, prepend=-1))]
    return clip.instruction, *order.tolist()


def _grouped(pairs: Iterable[tuple[Hashable, T]]) -> list[list[T]]:
    groups = defaultdict(list)
    for key, each in pairs:
        groups[key].append(each)
    return list(groups.values())


def _in_turns(groups: Iterable[list[T]]) -> list[T]:
    return [each for turn in zip_longest(*groups) for each in turn if each is not None]
