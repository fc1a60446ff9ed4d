"""How far a story has come. The world gives its parts in turn, and writes into each state which one stands."""

import math

from predimem.core.units import Array
from predimem_arena.scoring.events import EventTracker
from predimem_arena.sim.person import performance
from predimem_arena.sim.scene import Scene
from predimem_arena.snapshot import Snapshot, layout_of
from predimem_arena.tasks.steps import Pour
from predimem_arena.tasks.task import Part, Story

LOOK = 0.1  # seconds between the sequencer's looks; every stage stays achieved for longer


def events_after(part: Part, behind: int) -> EventTracker:
    """For a reader that joins when so many of the part's steps are behind."""
    events = EventTracker()
    events.pours.landed.update((step.item, step.target) for step in part.steps[:behind] if isinstance(step, Pour))
    return events


def goal_holds(part: Part, now: Snapshot, events: EventTracker) -> bool:
    return all(step.achieved(now, events) for step in part.goal) and all(map(now.released, now.scene.items))


class Sequencer:
    """Stands for the person who gives the instructions, and who waits until each has been carried out."""

    def __init__(self, story: Story, scene: Scene, values: Array) -> None:
        self._parts, self._scene, now = story.parts, scene, Snapshot(scene, values)
        self._index, self._behind = now.part, now.steps_behind
        self._events = events_after(self.part, self._behind)
        self._fulfilled: dict[int, float] = {}  # when, by part
        self.next_look = now.time

    @property
    def part(self) -> Part:
        return self._parts[self._index]

    def update(self, values: Array) -> bool:
        """Writes into the present state. Returns whether a part begins with it."""
        now, steps = Snapshot(self._scene, values), self.part.steps
        self.next_look = now.time + LOOK
        self._events.update(now)
        while self._behind < len(steps) and steps[self._behind].achieved(now, self._events):
            self._behind += 1
        if self._behind == len(steps) and goal_holds(self.part, now, self._events):
            self._fulfilled.setdefault(self._index, now.time)
        else:
            self._fulfilled.pop(self._index, None)
        if begins := now.time >= self._next_begins():
            self._index, self._behind, self._events = self._index + 1, 0, EventTracker()
            if self._scene.person:
                performance.schedule(self.part.show, self._scene, values)
        values[layout_of(self._scene).part] = self._index, self._behind
        return begins

    def _next_begins(self) -> float:
        if self._index not in self._fulfilled or self._index + 1 == len(self._parts):
            return math.inf
        following = self._parts[self._index + 1]
        earlier, seconds = following.since
        return max(self._fulfilled[self._index] + following.wait, self._fulfilled.get(earlier, 0.0) + seconds)
