"""A task is a scene and one story for each value of its hidden fact."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import accumulate, chain
from typing import Literal, NamedTuple, overload

from predimem.core.messages import DONE
from predimem_arena.sim.person.show import Show
from predimem_arena.sim.scene import Scene
from predimem_arena.tasks.steps import Close, Put, Step

Category = Literal["sequence", "occlusion", "counting", "transferring"]
Notes = Mapping[int, tuple[str, ...]]  # changes to the planner's notes, by how many of a part's steps are then behind


class Moment(NamedTuple):
    """The arms at rest in the story of `fact`, with the subtask at index `due` to do next."""

    fact: int
    due: int


class Flash(NamedTuple):
    """A lamp is lit between two times, in seconds."""

    lamp: str
    start: float
    end: float


@dataclass(frozen=True, eq=False)
class Part:
    """An instruction and what it calls for. The next part begins when this one is fulfilled, and its time has come."""

    instruction: str
    steps: tuple[Step, ...]
    starts: Mapping[str, tuple[str, int]]  # where the robot finds the items; in a later part, once the person has left
    show: Show | None = None
    notes: Notes = field(default_factory=dict)
    question: bool = False  # it takes an old fact to fulfil, and counts for `recall`
    wait: float = 0.0  # seconds for which the part before must have been fulfilled
    since: tuple[int, float] = (0, 0.0)  # an earlier part, and the least seconds since it was fulfilled

    @cached_property
    def stages(self) -> tuple[Step, ...]:
        return tuple(step for step in self.steps if step.scored)

    @cached_property
    def goal(self) -> tuple[Step, ...]:
        """What must still be true at the end: each item where it was last put, and each drawer shut."""
        puts = {step.item: step for step in self.steps if isinstance(step, Put)}
        closes = {step.drawer: step for step in self.steps if isinstance(step, Close)}
        return (*puts.values(), *closes.values())


@dataclass(frozen=True)
class Story:
    """Its own instruction and steps are its first part, and mostly its only one."""

    fact: str  # in words
    instruction: str
    steps: tuple[Step, ...]
    starts: Mapping[str, tuple[str, int]] = field(default_factory=dict)  # item: the place and slot that it starts in
    lamps: Mapping[str, float] = field(default_factory=dict)  # lamp: for how many seconds it is lit at the start
    flashes: tuple[Flash, ...] = ()
    absent: tuple[str, ...] = ()  # items of the scene that this story leaves out
    show: Show | None = None  # what the scene's person does
    notes: Notes = field(default_factory=dict)
    later: tuple[Part, ...] = ()

    def lit(self, lamp: str, time: float) -> bool:
        flashing = (flash.start <= time < flash.end for flash in self.flashes if flash.lamp == lamp)
        return time < self.lamps.get(lamp, 0.0) or any(flashing)

    @cached_property
    def parts(self) -> tuple[Part, ...]:
        return Part(self.instruction, self.steps, self.starts, self.show, self.notes), *self.later

    @cached_property
    def stages(self) -> tuple[Step, ...]:
        return tuple(stage for part in self.parts for stage in part.stages)

    @cached_property
    def subtasks(self) -> tuple[str, ...]:
        """The right answers in order. Each part ends with `done`."""
        return tuple(text for part in self.parts for text in (*(step.text for step in part.steps), DONE))

    @cached_property
    def offsets(self) -> tuple[int, ...]:
        """Where each part begins in `subtasks`."""
        return tuple(accumulate((len(part.steps) + 1 for part in self.parts[:-1]), initial=0))


class DrawnStories(Sequence[Story]):
    """Too many to list: each is made from its index. Seeds draw the even ones.

    Each odd one is the twin of the story before it. It has another answer to the same question, for the certificate.
    """

    def __init__(self, make: Callable[[int, bool], Story], sample: int) -> None:
        self._make = lru_cache(maxsize=2 * sample)(make)
        self.sample = sample  # this many stand for all, in listings and vocabularies

    def __len__(self) -> int:
        return 1 << 31

    @overload
    def __getitem__(self, index: int) -> Story: ...

    @overload
    def __getitem__(self, index: slice) -> Sequence[Story]: ...

    def __getitem__(self, index: int | slice) -> Story | Sequence[Story]:
        if isinstance(index, slice):
            return [self[each] for each in range(len(self))[index]]
        return self._make(index // 2, bool(index % 2))


@dataclass(frozen=True, eq=False)
class Task:
    name: str
    category: Category
    summary: str
    scene: Scene
    stories: Sequence[Story]
    time_limit: float  # seconds
    decisions: tuple[tuple[Moment, Moment], ...]  # moments that look alike and call for different subtasks
    drawn_as: str = ""  # a variant takes each seed's layout and fact from the task of this name
    ambiguous: frozenset[Moment] = frozenset()  # further such moments, where `decisions` are only a sample
    slip: bool = False  # its grasps slip as under `--slip`

    @property
    def drawn(self) -> bool:
        return isinstance(self.stories, DrawnStories)

    @property
    def listed(self) -> Sequence[Story]:
        """All its stories; or the first few, where they are drawn."""
        return self.stories[: self.stories.sample] if isinstance(self.stories, DrawnStories) else self.stories

    @property
    def facts(self) -> tuple[str, ...]:
        """The listed hidden facts in words. Everywhere else a fact is an index into `stories`."""
        return tuple(story.fact for story in self.listed)

    def instruction(self, fact: int) -> str:
        return self.stories[fact].instruction

    def subtasks(self, fact: int) -> tuple[str, ...]:
        """The right answers in order, ending with `done`."""
        return self.stories[fact].subtasks

    def memory_moments(self, fact: int) -> set[int]:
        """The indices of a story's subtasks that the recent frames cannot settle."""
        story = self.stories[fact]
        asked = (
            offset + index
            for offset, part in zip(story.offsets, story.parts, strict=True)
            for index in range(len(part.steps) * part.question)
        )
        return {*asked, *(moment.due for moment in chain(self.ambiguous, *self.decisions) if moment.fact == fact)}

    def needing_memory(self, fact: int) -> tuple[Step, ...]:
        """The stages among those."""
        moments, story = self.memory_moments(fact), self.stories[fact]
        return tuple(
            step
            for offset, part in zip(story.offsets, story.parts, strict=True)
            for due, step in enumerate(part.steps, offset)
            if step.scored and due in moments
        )
