"""What every export shares: the episodes that it may use, and its log of what it did with them."""

import hashlib
from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeVar

from predimem.core.config import Config
from predimem.core.errors import InputError
from predimem.core.seeds import FIRST_EVALUATION_SEED, TrainingSeeds
from predimem.data.episode import StoredEpisode, episode_paths

JOB = "export.json"
SEEDS = "meta/seeds.json"

Format = Literal["lerobot-v2.1", "lerobot-v3", "qwen-vl"]
Prompt = Literal["subtask", "instruction", "executed"]
Progress = Callable[[str, int, int], None]  # phase, done, total
T = TypeVar("T", bound=Hashable)


class ExportJob(Config):
    """`export.json`. The episodes are not part of it, so that an export can follow its dataset."""

    version: Literal[1] = 1
    format: Format
    source: str
    prompt: Prompt = "subtask"


class ExportedSeeds(Config):
    """`meta/seeds.json`, which the openpi add-on hands on to the model."""

    version: Literal[1] = 1
    seeds: TrainingSeeds


@dataclass
class ExportLog:
    """Episodes go by their paths in the dataset."""

    skipped: dict[str, str] = field(default_factory=dict)  # why each episode is left out
    warnings: list[str] = field(default_factory=list)

    def require_some(self, left: int) -> None:
        if not left:
            reason, count = Counter(self.skipped.values()).most_common(1)[0]
            name = next(name for name, why in self.skipped.items() if why == reason)
            others = f" (and {count - 1} more)" if count > 1 else ""
            raise InputError(f"no episode can be exported; {name}{others}: {reason}")


def open_sources(folder: Path, out: Path, log: ExportLog) -> dict[str, StoredEpisode]:
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder; give the --out folder of `dataset import` or of `generate`")
    if out.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{out} lies in the dataset {folder}, which is never changed; choose another --out")
    episodes = {}
    for path in episode_paths(folder):
        name = path.relative_to(folder).as_posix()
        try:
            episode = StoredEpisode(path)
        except InputError as error:
            log.skipped[name] = str(error)
            continue
        if (episode.info.seed or 0) >= FIRST_EVALUATION_SEED:
            log.skipped[name] = f"seeds from {FIRST_EVALUATION_SEED:,} up are for evaluation, and never train"
        else:
            episodes[name] = episode
    log.require_some(len(episodes))
    return episodes


def commonest(values: Iterable[T]) -> T:
    """So that one stray episode is the one that is left out, wherever it sorts."""
    return Counter(values).most_common(1)[0][0]


def key_of(*parts: object) -> str:
    """Names finished work after all that went into it."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:20]
