"""Faults that show only across episodes. It keeps a few numbers for each robot and subtask, and none for an episode."""

from collections import Counter
from collections.abc import Hashable, Iterator
from itertools import combinations
from typing import Generic, TypeVar

import numpy as np

from predimem.core.messages import DONE, WATCH
from predimem.core.units import Array
from predimem.data.checks.signals import Finding
from predimem.data.checks.spelling import plain, slip_apart
from predimem.data.episode import EpisodeInfo, Signals
from predimem.data.labels.hand_motion import POSE, arms_of, despike

STILL_ANGLE = 0.02  # rad, and m/s or rad/s of a base
STILL_LENGTH = 0.003  # m
MAX_COMPARED = 500  # distinct subtasks, the commonest first

T = TypeVar("T", bound=Hashable)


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


class Census:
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

    def findings(self) -> Iterator[Finding]:
        for trait, tally in self._traits.items():
            if len(tally.counts) > 1:
                kinds = "; ".join(f"{value} {tally.where(value)}" for value, _ in tally.counts.most_common(4))
                yield Finding("mixed", f"the episodes differ in their {trait}: {kinds}")
        for names, (low, high) in self._ranges.items():
            yield from _constant(names, high - low)
        yield from self._spellings()

    def _spellings(self) -> Iterator[Finding]:
        tally = self._subtasks
        texts = [text for text, _ in tally.counts.most_common(MAX_COMPARED)]
        yield from (
            Finding("spelling", f"the subtask {text!r} {tally.where(text)} is not the built-in {plain(text)!r}")
            for text in texts
            if plain(text) in (WATCH, DONE) and plain(text) not in tally.counts
        )
        for usual, odd in combinations(texts, 2):
            alike = plain(usual) == plain(odd)
            if alike or slip_apart(usual, odd):
                cause = "only by letter case or punctuation" if alike else "by what may be a typo"
                both = f"{odd!r} {tally.where(odd)} differs from {usual!r} {tally.where(usual)}"
                yield Finding("spelling", f"the subtask {both} {cause}")


def _constant(names: tuple[str, ...], spread: Array) -> Iterator[Finding]:
    lengths = {column for _, fingers in arms_of(names) for column in fingers}
    limits = [STILL_LENGTH if at in lengths or name in POSE[:3] else STILL_ANGLE for at, name in enumerate(names)]
    joints, commands = spread < limits
    for what, still in (("", joints), (" in the commands", commands & ~joints)):
        if still.any():
            listed = ", ".join(name for name, constant in zip(names, still, strict=True) if constant)
            effect = "a policy's normalisation will magnify their noise"
            yield Finding("constant", f"near-constant{what} throughout the dataset: {listed}; {effect}")
