"""What the marathon tasks share: facts, then a gap that is filled with other work, then questions."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

from predimem_arena.sim.scene import Scene
from predimem_arena.tasks.builder import WAIT, StoryBuilder
from predimem_arena.tasks.task import Category, DrawnStories, Story, Task

GAPS = (1, 5, 15, 60)  # minutes
SHORT_GAPS = (10.0, 90.0)  # seconds: the range of the tasks to make demonstrations of
SHORT_LIMIT = 295.0  # seconds, so that no demonstration lasts five minutes
DRILL_GAP = 120.0  # seconds
WATCH_THE_PERSON = "Watch the person."

_SECONDS_A_STAGE = 4.8  # with the oracle and the skills; a slower robot rests less, and then lengthens the gap
_RESTS = (0.0, 10.0)  # seconds between two chores

T = TypeVar("T")


class Draws:
    """From `random()` alone, whose sequence is the only one that Python promises to keep."""

    def __init__(self, *key: object) -> None:
        self._random = random.Random(repr(key))

    def chance(self, share: float) -> bool:
        return self._random.random() < share

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self._random.random()

    def one_of(self, choices: Sequence[T]) -> T:
        return choices[int(self.between(0, len(choices)))]

    def shuffled(self, things: Sequence[T]) -> list[T]:
        return sorted(things, key=lambda _: self._random.random())


class Gap:
    """It begins once the story so far is fulfilled. Parts that are added to it keep to a timetable."""

    def __init__(self, story: StoryBuilder, seconds: float, draws: Draws) -> None:
        self._story, self._seconds, self._draws = story, seconds, draws
        self._start = len(story.parts) - 1

    def chores(self, reserve: float) -> Iterator[None]:
        """Yields for each chore that is to be added, until only `reserve` seconds are left; and at least once."""
        parts, clock = self._story.parts, WAIT
        while True:
            first = len(parts)
            yield
            if len(parts) == first:
                continue
            self._story.amend(first, since=(self._start, clock))
            for part in parts[first:]:
                clock += _SECONDS_A_STAGE * len(part.stages) + (part.show.seconds if part.show else 0.0) + WAIT
            clock += self._draws.between(*_RESTS)
            if clock > self._seconds - reserve:
                return

    def finish(self, fact: str) -> Story:
        """No question comes before the gap is over, and the last instruction says that it is the last."""
        story = self._story
        for index in (index for index, part in enumerate(story.parts) if part.question):
            story.amend(index, since=(self._start, self._seconds))
        story.amend(-1, instruction=f"{story.parts[-1].instruction} That is the last job.")
        return story.story(fact)


@dataclass(frozen=True)
class Marathon:
    name: str
    category: Category
    summary: str
    scene: Scene
    write: Callable[[Draws, float, bool], Story]  # given the gap in seconds, and whether it is the twin
    slip: bool = False

    def task(self, minutes: int | None) -> Task:
        """With no gap, each story draws a short one."""
        name = f"marathon/{self.name}" + (f"-{minutes}" if minutes else "")
        stories = DrawnStories(partial(self._story, name, minutes), sample=4 if minutes and minutes > 1 else 48)
        gap = f"after {minutes} min" if minutes else "after up to {1:g} s".format(*SHORT_GAPS)
        limit = 360.0 + 120 * minutes if minutes else SHORT_LIMIT
        return Task(name, self.category, self.summary.format(gap), self.scene, stories, limit, (), slip=self.slip)

    def drill(self, write: Callable[[Draws, float], Story], summary: str) -> Task:
        """For training only, and with no twins: what an hour is sure to bring, but a short gap seldom does."""
        name = f"marathon/{self.name}-drill"
        stories = DrawnStories(lambda number, _: write(Draws(name, number), DRILL_GAP), sample=16)
        return replace(self.task(None), name=name, summary=summary, stories=stories)

    def _story(self, name: str, minutes: int | None, number: int, twin: bool) -> Story:
        draws = Draws(name, number)
        return self.write(draws, 60.0 * minutes if minutes else draws.between(*SHORT_GAPS), twin)
