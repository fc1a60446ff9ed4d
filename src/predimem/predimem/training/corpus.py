"""A dataset as training reads it: frames numbered through all episodes, their labels, and a held-out part."""

import hashlib
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from predimem.core.errors import AnswerError, InputError, unknown
from predimem.core.files import replacing
from predimem.core.messages import clean_subtask
from predimem.core.seeds import FIRST_EVALUATION_SEED, gather_seeds
from predimem.data.episode import StoredEpisode
from predimem.data.episode_info import EpisodeInfo
from predimem.data.frame_grid import Grid, grid_of
from predimem.training import split
from predimem.training.pixels import cached_pixels, new_array
from predimem.training.recipe import Recipe

Meter = Callable[[str, int, int, str], None]  # phase, done, total, note
UNTAUGHT = -100  # for a subtask that nobody vouches for; torch's losses ignore it


@dataclass(frozen=True, eq=False)
class CorpusEpisode:
    """One episode's place in the corpus. Its frames are those on the memory grid, numbered from 0."""

    first: int
    instruction: str
    subtasks: NDArray[np.int64]  # for each frame, an index into `Corpus.subtasks`, or `UNTAUGHT`
    keyframes: tuple[int, ...]
    emphasis: float = 1.0
    instructions: tuple[tuple[int, str], ...] = ()  # the later ones, each with its first frame
    notes: tuple[tuple[int, str], ...] = ()  # each change with its frame, which is -1 for an earlier episode's
    failures: tuple[int, ...] = ()
    task: str = ""
    # Training with notes fills in the rest.
    successes: tuple[int, ...] = ()
    noted: NDArray[np.int64] | None = None  # for each frame, which change it shows the cause of, from 1; or 0
    crucial: tuple[tuple[int, ...], ...] = ()  # groups of frames at which a note is written, or memory decides

    @classmethod
    def of(cls, info: EpisodeInfo, grid: Grid, subtasks: NDArray[np.int64], first: int = 0) -> "CorpusEpisode":
        later = {grid.place(each.start): each.instruction for each in info.instructions}
        return cls(
            first,
            later.pop(0, info.instruction),
            subtasks,
            grid.keyframes(info),
            instructions=tuple(later.items()),
            notes=tuple((-1 if note.frame is None else grid.place(note.frame), note.text) for note in info.notes),
            failures=tuple(map(grid.place, info.failures)),
            task=info.task,
        )

    def __len__(self) -> int:
        return len(self.subtasks)

    @cached_property
    def spans(self) -> list[range]:
        """The frames of each instruction."""
        return [range(*ends) for ends in pairwise([0, *(start for start, _ in self.instructions), len(self)])]

    def span_at(self, frame: int) -> range:
        return self.spans[bisect_right(self.instructions, frame, key=lambda later: later[0])]

    def instruction_at(self, frame: int) -> str:
        return next((text for start, text in reversed(self.instructions) if start <= frame), self.instruction)

    @property
    def taught(self) -> NDArray[np.int64]:
        """The frames at which a call may end. The rest of a rollout only fills the bank and the window."""
        return np.flatnonzero(self.subtasks != UNTAUGHT)

    @cached_property
    def following(self) -> NDArray[np.int64]:
        """For each frame, the subtask after its own; or its own, if no other is known to follow."""
        starts = np.flatnonzero(np.diff(self.subtasks)) + 1
        later = self.subtasks[np.append(starts, len(self) - 1)[np.searchsorted(starts, np.arange(len(self)), "right")]]
        return np.where((self.subtasks == UNTAUGHT) | (later == UNTAUGHT), self.subtasks, later)


def digest(*parts: object) -> str:
    """Names a cached file after all that went into it."""
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


class Corpus:
    def __init__(self, episodes: Sequence[StoredEpisode], recipe: Recipe, version: split.JobVersion = 2) -> None:
        names = split.episode_names(episodes)
        grids = [grid_of(episode, recipe.spec.period) for episode in episodes]
        # A rollout in which nobody stepped in teaches nothing.
        useful = [index for index, grid in enumerate(grids) if grid.taught(episodes[index].info).any()]
        if not useful:
            raise InputError("every episode is a rollout with no correction or takeover; add demonstrations")
        self.unused_names = tuple(sorted(set(names) - {names[index] for index in useful}))
        episodes, grids = [episodes[index] for index in useful], [grids[index] for index in useful]
        for episode in episodes:
            _check(episode, recipe)
        self._episodes, self._grids = episodes, grids
        self._recipe, self.version = recipe, version
        self.fingerprint = digest([episode.fingerprint for episode in episodes], recipe.spec.period)
        self.pictures = digest(self.fingerprint, recipe.cameras, recipe.image, recipe.perturb)
        self.tasks = tuple(sorted({episode.info.task for episode in episodes}))
        self.cameras, self.period, self.looks = recipe.cameras, recipe.spec.period, recipe.looks
        for key, named in {"emphasis": set(recipe.emphasis), "retold": set(recipe.retold)}.items():
            for task in sorted(named - set(self.tasks)):
                raise unknown(f"task in the recipe's {key}", task, self.tasks)
        self.retold = _retold([episode.info for episode in episodes], recipe)
        self.seeds = gather_seeds((episode.info.task, episode.info.seed) for episode in episodes)
        self.follow = tuple(sorted({e.info.origin.follow for e in episodes if e.info.origin} - {""}))
        # Before version 3 the generator knew no latency near zero.
        self.least_latency = round(min(e.info.latency if e.info.version < 3 else 0 for e in episodes), 2)
        due = [
            [text if known else "" for text, known in zip(grid.subtasks(e.info), grid.taught(e.info), strict=True)]
            for e, grid in zip(episodes, grids, strict=True)
        ]
        self.subtasks = tuple(sorted({text for texts in due for text in texts} - {""}))
        indices = {text: index for index, text in enumerate(self.subtasks)} | {"": UNTAUGHT}
        self.clips: list[CorpusEpisode] = []
        self.frames = 0
        for episode, grid, texts in zip(episodes, grids, due, strict=True):
            info, labels = episode.info, np.array([indices[text] for text in texts])
            emphasis = recipe.emphasis.get(info.task, 1.0)
            info = info.model_copy(update={"instruction": recipe.retold.get(info.task, info.instruction)})
            self.clips.append(replace(CorpusEpisode.of(info, grid, labels, self.frames), emphasis=emphasis))
            self.frames += len(grid)
        if version == 1:
            whole = [len(clip.taught) == len(clip) for clip in self.clips]
            held = split.last_of_each_task([episode.info.task for episode in episodes], whole, recipe.held_out)
        else:
            held = split.hold_out(split.candidates(episodes, due), recipe.held_out)
        self.held_out = [self.clips[index] for index in held]
        self.held_out_names = tuple(names[useful[index]] for index in sorted(held))
        self.split = () if version == 1 else (held,)  # for the names of cached files
        kept = sorted(set(range(len(episodes))) - set(held))
        kept.sort(
            key=lambda index: (episodes[index].info.task, len(self.clips[index].taught) == len(self.clips[index]))
        )
        self.training = [self.clips[index] for index in kept]

    def looks_of(self, clip: CorpusEpisode) -> list[CorpusEpisode]:
        """With its frames numbered as `augmentation.Looks` has them."""
        return [replace(clip, first=look * self.frames + clip.first) for look in range(self._recipe.looks)]

    def pixels(self, cache: Path, meter: Meter) -> NDArray[np.uint8]:
        jobs = list(zip((clip.first for clip in self.clips), self._episodes, self._grids, strict=True))
        path = cache / f"pixels-{self.pictures}.npy"
        return cached_pixels(path, jobs, self._recipe, lambda done: meter("reading images", done, len(jobs), ""))

    def measurements(self) -> NDArray[np.float32]:
        """(frames, labels): the joints, then every fact that any episode has. A fact that one lacks is zero there.

        Nothing is measured of an episode without joints, so its rows are NaN.
        """
        names = sorted({name for episode in self._episodes for name in episode.info.facts})
        robot = next((episode for episode in self._episodes if episode.info.joints), self._episodes[0])
        joints = len(robot.info.joints)
        table = np.zeros((self.frames, joints + len(names)), np.float32)
        for clip, episode, grid in zip(self.clips, self._episodes, self._grids, strict=True):
            signals, rows = episode.signals(), slice(clip.first, clip.first + len(clip))
            if not (episode.info.joints or episode.info.facts):
                table[rows] = np.nan
                continue
            if episode.info.joints != robot.info.joints:
                raise InputError(f"{episode.path} has other joints than {robot.path}; train on one robot")
            samples = np.searchsorted(signals.times, grid.times - 1e-6).clip(max=len(signals.times) - 1)
            table[rows, :joints] = signals.joints[samples]
            table[rows, [joints + names.index(name) for name in episode.info.facts]] = signals.facts[grid.frames]
            if not np.isfinite(table[rows]).all():
                raise InputError(f"{episode.path} holds NaN or infinity; remove it or make it again")
        return table


def cached_array(path: Path, shape: tuple[int, ...], dtype: Any, fill: Callable[[NDArray[Any]], None]) -> NDArray[Any]:
    if not path.exists():
        with replacing(path) as scratch:
            array = new_array(scratch, shape, dtype)
            fill(array)
            array.flush()
    loaded: NDArray[Any] = np.load(path, mmap_mode="r")
    return loaded


def _retold(infos: Sequence[EpisodeInfo], recipe: Recipe) -> dict[str, str]:
    """By the data's instruction, the one that is taught in its place."""
    pairs = {(info.instruction, recipe.retold[info.task]) for info in infos if info.task in recipe.retold}
    several = any(info.instructions for info in infos if info.task in recipe.retold)
    if several or not len(dict(pairs)) == len(pairs) == len(recipe.retold):
        raise InputError("each task in the recipe's retold needs one instruction, which no other task has")
    return dict(sorted(pairs))


def _check(episode: StoredEpisode, recipe: Recipe) -> None:
    info, path = episode.info, episode.path
    if (info.seed or 0) >= FIRST_EVALUATION_SEED:
        raise InputError(f"{path} has the seed {info.seed}; seeds from {FIRST_EVALUATION_SEED:,} up are for evaluation")
    for kind, labels in (("subtasks", info.subtasks), ("keyframes", info.keyframes), ("instruction", info.instruction)):
        if not labels:
            raise InputError(f"{path} has no {kind}; run `predimem dataset label {path.parent}`, or remove it")
    if missing := [camera for camera in recipe.cameras if camera not in info.cameras]:
        raise InputError(f"{path} lacks the camera {missing[0]}; choose --camera from {', '.join(info.cameras)}")
    for span in info.subtasks:
        try:
            if clean_subtask(span.subtask) != span.subtask:
                raise InputError(f"{path}: the subtask {span.subtask!r} must be one line with single spaces")
        except AnswerError as error:
            raise InputError(f"{path}: {error}") from None
