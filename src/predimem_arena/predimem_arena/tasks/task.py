"""A task is a scene and one story for each value of its hidden fact."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import Literal, NamedTuple

from predimem.core.messages import DONE
from predimem_arena.sim.person.show import Show
from predimem_arena.sim.scene import Scene
from predimem_arena.tasks.steps import Close, Put, Step


class Moment(NamedTuple):
    """The arms at rest in the story of `fact`, with the subtask at index `due` to do next."""

    fact: int
    due: int


class Flash(NamedTuple):
    """A lamp is lit between two times, in seconds."""

    lamp: str
    start: float
    end: float


@dataclass(frozen=True)
class Story:
    fact: str  # in words
    instruction: str
    steps: tuple[Step, ...]
    starts: Mapping[str, tuple[str, int]] = field(default_factory=dict)  # item: the place and slot that it starts in
    lamps: Mapping[str, float] = field(default_factory=dict)  # lamp: for how many seconds it is lit at the start
    flashes: tuple[Flash, ...] = ()
    absent: tuple[str, ...] = ()  # items of the scene that this story leaves out
    show: Show | None = None  # what the scene's person does

    def lit(self, lamp: str, time: float) -> bool:
        flashing = (flash.start <= time < flash.end for flash in self.flashes if flash.lamp == lamp)
        return time < self.lamps.get(lamp, 0.0) or any(flashing)

    @cached_property
    def stages(self) -> tuple[Step, ...]:
        return tuple(step for step in self.steps if step.scored)

    @cached_property
    def goal(self) -> tuple[Step, ...]:
        """What must still be true at the end: each item where it was last put, and each drawer shut."""
        puts = {step.item: step for step in self.steps if isinstance(step, Put)}
        closes = {step.drawer: step for step in self.steps if isinstance(step, Close)}
        return (*puts.values(), *closes.values())


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    category: Literal["sequence", "occlusion", "counting", "transferring"]
    summary: str
    scene: Scene
    stories: tuple[Story, ...]
    time_limit: float  # seconds
    decisions: tuple[tuple[Moment, Moment], ...]  # moments that look alike and call for different subtasks
    drawn_as: str = ""  # a variant takes each seed's layout and fact from the task of this name
    ambiguous: frozenset[Moment] = frozenset()  # further such moments, where `decisions` are only a sample

    @property
    def facts(self) -> tuple[str, ...]:
        """The hidden facts in words. Everywhere else a fact is an index into these."""
        return tuple(story.fact for story in self.stories)

    def instruction(self, fact: int) -> str:
        return self.stories[fact].instruction

    def subtasks(self, fact: int) -> tuple[str, ...]:
        """The right answers in order, ending with `done`."""
        return (*(step.text for step in self.stories[fact].steps), DONE)

    def memory_moments(self, fact: int) -> set[int]:
        """The indices of a story's subtasks that the recent frames cannot settle."""
        return {moment.due for moment in chain(self.ambiguous, *self.decisions) if moment.fact == fact}

    def needing_memory(self, fact: int) -> tuple[Step, ...]:
        """The stages among those."""
        moments = self.memory_moments(fact)
        return tuple(step for due, step in enumerate(self.stories[fact].steps) if step.scored and due in moments)
