"""Faults that show only across episodes. It keeps a few numbers for each robot and subtask, and none for an episode."""

import re
from collections import Counter
from collections.abc import Hashable, Iterator
from functools import lru_cache
from itertools import combinations
from typing import Generic, TypeVar

import numpy as np

from predimem.core.messages import DONE, WATCH
from predimem.core.units import Array
from predimem.data.checks.signals import DataProblem
from predimem.data.episode_info import EpisodeInfo, Signals
from predimem.data.labels.hand_motion import POSE, arms_of, despike

STILL_ANGLE = 0.02  # rad, and m/s or rad/s of a base
STILL_LENGTH = 0.003  # m
MAX_COMPARED = 500  # distinct subtasks, the commonest first

T = TypeVar("T", bound=Hashable)
SHORTEST_WORD = 5  # letters: one wrong letter in a shorter word often makes another word, as cup and cap


class Tally(Generic[T]):
    """How many episodes have each value, and the first that does."""

    def __init__(self) -> None:
        self.counts: Counter[T] = Counter()
        self._first: dict[T, str] = {}

    def add(self, value: T, episode: str) -> None:
        self.counts[value] += 1
        self._first.setdefault(value, episode)

    def where(self, value: T) -> str:
        more = self.counts[value] - 1
        return f"in {self._first[value]}" + (f" and {more} more" if more else "")


class DatasetChecks:
    def __init__(self) -> None:
        self._ranges: dict[tuple[str, ...], Array] = {}  # (lowest and highest, joints and commands, columns)
        self._subtasks: Tally[str] = Tally()
        self._traits: dict[str, Tally[str]] = {trait: Tally() for trait in ("follow mode", "joints", "cameras")}

    def add(self, name: str, info: EpisodeInfo, signals: Signals) -> None:
        tables = np.stack([signals.joints, signals.commands], axis=1)
        if (tables := despike(tables[np.isfinite(tables).all(axis=(1, 2))])).size:
            low, high = tables.min(axis=0), tables.max(axis=0)
            before = self._ranges.get(info.joints, np.array([low, high]))
            self._ranges[info.joints] = np.array([np.minimum(before[0], low), np.maximum(before[1], high)])
        for text in dict.fromkeys(span.subtask for span in info.subtasks):
            self._subtasks.add(text, name)
        follow = info.origin.follow if info.origin else ""
        values = (follow, " ".join(info.joints), " ".join(sorted(info.cameras)))
        for tally, value in zip(self._traits.values(), values, strict=True):
            if value:
                tally.add(value, name)

    def findings(self) -> Iterator[DataProblem]:
        for trait, tally in self._traits.items():
            if len(tally.counts) > 1:
                kinds = "; ".join(f"{value} {tally.where(value)}" for value, _ in tally.counts.most_common(4))
                yield DataProblem("mixed", f"the episodes differ in their {trait}: {kinds}")
        for names, (low, high) in self._ranges.items():
            yield from _constant(names, high - low)
        yield from self._spellings()

    def _spellings(self) -> Iterator[DataProblem]:
        tally = self._subtasks
        texts = [text for text, _ in tally.counts.most_common(MAX_COMPARED)]
        yield from (
            DataProblem("spelling", f"the subtask {text!r} {tally.where(text)} is not the built-in {plain(text)!r}")
            for text in texts
            if plain(text) in (WATCH, DONE) and plain(text) not in tally.counts
        )
        for usual, odd in combinations(texts, 2):
            alike = plain(usual) == plain(odd)
            if alike or differ_by_typo(usual, odd):
                cause = "only by letter case or punctuation" if alike else "by what may be a typo"
                both = f"{odd!r} {tally.where(odd)} differs from {usual!r} {tally.where(usual)}"
                yield DataProblem("spelling", f"the subtask {both} {cause}")


def _constant(names: tuple[str, ...], spread: Array) -> Iterator[DataProblem]:
    lengths = {column for _, fingers in arms_of(names) for column in fingers}
    limits = [STILL_LENGTH if at in lengths or name in POSE[:3] else STILL_ANGLE for at, name in enumerate(names)]
    joints, commands = spread < limits
    for what, still in (("", joints), (" in the commands", commands & ~joints)):
        if still.any():
            listed = ", ".join(name for name, constant in zip(names, still, strict=True) if constant)
            effect = "a policy's normalisation will magnify their noise"
            yield DataProblem("constant", f"near-constant{what} throughout the dataset: {listed}; {effect}")


@lru_cache(maxsize=1024)
def plain(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.casefold()))


def differ_by_typo(first: str, second: str) -> bool:
    """Whether two subtasks are one, typed twice. Most differ by little on purpose: the top drawer, the third cup.

    A typo is a space, or in one word a letter added, dropped or changed, or two swapped. Digits are never one.
    """
    ours, theirs = plain(first).split(), plain(second).split()
    if "".join(ours) == "".join(theirs):
        return True
    differing = [(a, b) for a, b in zip(ours, theirs, strict=False) if a != b]
    if len(ours) != len(theirs) or len(differing) != 1:
        return False
    short, long = sorted(differing[0], key=len)
    if not (short + long).isalpha() or not (short + long).isascii() or len(long) < 3:
        return False
    at = next((at for at, (a, b) in enumerate(zip(short, long, strict=False)) if a != b), len(short))
    if len(short) < len(long):
        return short[at:] == long[at + 1 :]
    swapped = short[at : at + 2] == long[at : at + 2][::-1] and short[at + 2 :] == long[at + 2 :]
    return swapped or (len(long) >= SHORTEST_WORD and short[at + 1 :] == long[at + 1 :])
