"""Writes a story part by part, and keeps track of where that leaves the items."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import count

from predimem_arena.sim.person.visits import Act, Carry, visit
from predimem_arena.sim.scene import Scene
from predimem_arena.tasks.steps import Pick, Put, Step, WatchPerson
from predimem_arena.tasks.task import Notes, Part, Story

WAIT = 4.0  # seconds between parts at least: the arms go home, and the planner has time to say `done`


class StoryBuilder:
    def __init__(self, scene: Scene, starts: Mapping[str, tuple[str, int]]) -> None:
        self.scene, self._starts = scene, dict(starts)
        self.spots = dict(starts)  # of the items that are in a place
        self.parts: list[Part] = []

    def place_of(self, item: str) -> str:
        return self.spots[item][0] if item in self.spots else ""

    def add(  # noqa: PLR0913
        self,
        instruction: str,
        steps: Iterable[Step] = (),
        *,
        person: Sequence[Act] = (),
        notes: Notes | None = None,
        question: bool = False,
        wait: float = WAIT,
    ) -> None:
        """The person acts first. Meanwhile the robot watches, and that is the part's first step."""
        for act in person:
            if isinstance(act, Carry) and act.target != self.place_of(act.item):
                self._put(act.item, act.target)
        steps, starts = (*([WatchPerson()] if person else []), *steps), dict(self.spots)
        show = visit(self.scene, person) if person else None
        self.parts.append(Part(instruction, steps, starts, show, notes or {}, question, wait))
        for step in steps:
            if isinstance(step, Pick):
                self.spots.pop(step.item, None)
            elif isinstance(step, Put):
                self._put(step.item, step.place)

    def story(self, fact: str) -> Story:
        first, *later = self.parts
        return Story(
            fact, first.instruction, first.steps, self._starts, show=first.show, notes=first.notes, later=tuple(later)
        )

    def amend(self, index: int, **changes: object) -> None:
        self.parts[index] = replace(self.parts[index], **changes)  # type: ignore[arg-type]

    def _put(self, item: str, place: str) -> None:
        self.spots.pop(item, None)
        self.spots[item] = next((place, slot) for slot in count() if (place, slot) not in self.spots.values())
