"""What a policy learns from: moments, each with the chunk that should follow it."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from predimem.core.errors import InputError
from predimem.core.files import write_atomically
from predimem.core.units import Array
from predimem.policy.checkpoint import words
from predimem.training.split import Candidate

VERSION = 2  # of a cached file. It is part of the file's name, so another release makes its own.
_ARRAYS = ("episodes", "times", "joints", "actions", "said", "began")


class Timestep(NamedTuple):
    seconds: float
    joints: Array
    actions: Array  # (rows, joints), absolute
    text: str  # empty if the moment teaches nothing, and is only part of a later one's past
    began: bool  # the policy has just been given its subtask


@dataclass(frozen=True, eq=False)
class Examples:
    """Whole episodes, one after the other. Pictures are kept apart."""

    episodes: NDArray[np.int64]  # the number of each moment's
    times: Array
    joints: NDArray[np.float32]
    actions: NDArray[np.float32]
    said: NDArray[np.int64]  # an index into `texts`
    began: NDArray[np.bool_]
    texts: tuple[str, ...]
    successes: int = 0  # episodes that reached their goal, if that was judged

    def __len__(self) -> int:
        return len(self.times)

    @staticmethod
    def of(episodes: Sequence[Sequence[Timestep]]) -> "Examples":
        moments = [moment for episode in episodes for moment in episode]
        texts = {text: index for index, text in enumerate(sorted({moment.text for moment in moments}))}
        return Examples(
            episodes=np.repeat(np.arange(len(episodes)), [len(episode) for episode in episodes]),
            times=np.array([moment.seconds for moment in moments]),
            joints=np.array([moment.joints for moment in moments], np.float32),
            actions=np.array([moment.actions for moment in moments], np.float32),
            said=np.array([texts[moment.text] for moment in moments]),
            began=np.array([moment.began for moment in moments]),
            texts=tuple(texts),
        )

    def words(self, count: int) -> list[frozenset[str]]:
        """Those that each of the `count` episodes teaches. A policy refuses any other."""
        bounds = np.searchsorted(self.episodes, np.arange(count + 1))
        texts = (" ".join(self.texts[index] for index in np.unique(self.said[a:b])) for a, b in pairwise(bounds))
        return [frozenset(words(text)) for text in texts]

    def save(self, path: Path) -> None:
        notes = {"notes": json.dumps({"texts": self.texts, "successes": self.successes})}
        write_atomically(path, safetensors.numpy.save({name: getattr(self, name) for name in _ARRAYS}, notes))

    @staticmethod
    def load(path: Path) -> "Examples":
        try:
            with safetensors.safe_open(path, "numpy") as file:
                notes, arrays = json.loads(file.metadata()["notes"]), {name: file.get_tensor(name) for name in _ARRAYS}
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
            raise InputError(f"{path} is damaged; delete it, and run the same command again") from None
        return Examples(**arrays, texts=tuple(notes["texts"]), successes=notes["successes"])


class ExampleShard(NamedTuple):
    examples: Examples
    pixels: NDArray[np.uint8]  # (moments, cameras, height, width, 3)
    episodes: Sequence[Candidate]
    weight: float = 1.0
    demonstrated: bool = False  # and not labelled by DAgger's expert
