"""What the person does in a story. A show names places, so one script serves every layout."""

import bisect
import itertools
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from predimem_arena.sim.scene import Vector
from predimem_arena.snapshot import Snapshot

LOOSE = 0.05  # between the fingers of a hand that holds nothing


@dataclass(frozen=True)
class HandPose:
    """The point between a hand's fingertips, which close along the world's y."""

    at: Vector  # from the place or the fixture, or else from the world's origin
    where: str = ""
    slot: int = 0
    opening: float = LOOSE
    roll: float = 0.0  # about the world's x


@dataclass(frozen=True)
class Gesture:
    """All hands move at once, from rest to rest."""

    seconds: float
    hands: tuple[HandPose, ...]
    labels: tuple[str, ...] = ()  # what any one frame of it shows
    keep: float | None = None  # the share of it after which a frame is worth remembering
    circles: bool = False  # along half circles, so that two hands can change places
    note: str = ""  # a change to the planner's notes, which that frame shows


@dataclass(frozen=True, eq=False)
class Show:
    start: tuple[HandPose, ...]
    script: Callable[[], Iterable[Gesture]]  # called when first needed: every process imports hundreds of shows
    leaves: Mapping[str, str] = field(default_factory=dict)  # each item that it moves, and the place that it ends in
    cue: Callable[[Snapshot], bool] | None = None  # it begins once this has held and is over; without one, at once
    opens: tuple[str, ...] = ()  # the drawers that it opens and shuts again
    fitted: Callable[[Snapshot], Iterable[Gesture]] | None = None  # the script, for things as they stand when it begins

    @cached_property
    def gestures(self) -> tuple[Gesture, ...]:
        return tuple(self.script())

    @cached_property
    def times(self) -> tuple[float, ...]:
        """When each gesture begins, and then when the last one ends."""
        return (0.0, *itertools.accumulate(gesture.seconds for gesture in self.gestures))

    @property
    def seconds(self) -> float:
        return self.times[-1]

    @cached_property
    def sights(self) -> tuple[float, ...]:
        """The times at which it shows something that the robot will need."""
        starts = zip(self.times, self.gestures, strict=False)
        return tuple(start + gesture.keep * gesture.seconds for start, gesture in starts if gesture.keep is not None)

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What each of the sights changes in the notes, if anything."""
        return tuple(gesture.note for gesture in self.gestures if gesture.keep is not None)

    def sights_before(self, time: float) -> int:
        return bisect.bisect_right(self.sights, time)

    def labels(self, time: float) -> tuple[str, ...]:
        return self.gestures[bisect.bisect_right(self.times, time) - 1].labels if 0 <= time < self.seconds else ()
