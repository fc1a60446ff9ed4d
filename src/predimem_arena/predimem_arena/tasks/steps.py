"""The steps that tasks are written in. Each is a subtask for the planner and a stage for the referee."""

import abc
import math
from dataclasses import dataclass

from predimem.core.messages import WATCH
from predimem_arena.scoring.events import UPRIGHT, EventTracker
from predimem_arena.sim import kinematics
from predimem_arena.snapshot import Snapshot

ORDINALS = ("first", "second", "third", "fourth")
LIFTED = 0.05  # between an item's underside and the table
NEAR_NEUTRAL = 0.05
HAND_CLEAR = 0.05  # a hand nearer to an item than this looks as if it still held it


class Step(abc.ABC):
    scored = True

    @property
    @abc.abstractmethod
    def text(self) -> str: ...

    @abc.abstractmethod
    def achieved(self, now: Snapshot, events: EventTracker) -> bool:
        """The referee's test."""

    def shown(self, now: Snapshot, events: EventTracker) -> bool:
        """Whether the effect is plain to `cam_high`, which is when the oracle moves on."""
        return self.achieved(now, events)

    def missing(self, now: Snapshot) -> "Step | None":
        """An earlier step that has come undone, and has to be repeated before this one."""
        return None

    def violation(self, now: Snapshot, events: EventTracker) -> str:
        """What has happened that this step forbids, whether or not it is due."""
        return ""


@dataclass(frozen=True)
class Watch(Step):
    seconds: float
    scored = False  # or doing nothing would earn a stage

    @property
    def text(self) -> str:
        return WATCH

    def achieved(self, now: Snapshot, events: EventTracker) -> bool:
        return now.time >= self.seconds


@dataclass(frozen=True)
class WatchPerson(Step):
    scored = False

    @property
    def text(self) -> str:
        return WATCH

    def achieved(self, now: Snapshot, events: EventTracker) -> bool:
        return now.person_done


@dataclass(frozen=True)
class Open(Step):
    drawer: str

    @property
    def text(self) -> str:
        return f"open the {self.drawer}"

    def achieved(self, now: Snapshot, events: EventTracker) -> bool:
        return now.is_open(self.drawer) and now.released(self.drawer)


@dataclass(frozen=True)
class Close(Step):
    drawer: str

    @property
    def text(self) -> str:
        return f"close the {self.drawer}"

    def achieved(self, now: Snapshot, events: EventTracker) -> bool:
        return now.is_shut(self.drawer) and now.released(self.drawer)


@dataclass(frozen=True)
class Pick(Step):
    item: str

    @property
    def text(self) -> str:
        return f"pick up the {self.item}"

    def achieved(self, now: Snapshot, events: EventTracker) -> bool:
        clearance = now.position(self.item)[2] - now.scene.items[self.item].half_height
        return now.holder(self.item) is not None and bool(clearance > LIFTED) and now.place_of(self.item) is None

    def shown(self, now: Snapshot, events: EventTracker) -> bool:
        arm = now.holder(self.item)
        return arm is not None and math.dist(now.hand(arm)[0], kinematics.neutral(arm)[:3]) < NEAR_NEUTRAL

    def missing(self, now: Snapshot) -> Step | None:
        place = now.place_of(self.item)
        return Open(place) if place and place in now.scene.drawers and not now.is_open(place) else None


@dataclass(frozen=True)
class Put(Step):
    item: str
    preposition: str
    place: str

    @property
    def text(self) -> str:
        return f"put the {self.item} {self.preposition} the {self.place}"

    def achieved(self, now: Snapshot, events: EventTracker) -> bool:
        return now.settled(self.item) and self._stands(now)

    def shown(self, now: Snapshot, events: EventTracker) -> bool:
        return (
            self.achieved(now, events)
            and all(math.dist(now.hand(arm)[0], now.position(self.item)) > HAND_CLEAR for arm in (0, 1))
            # An earlier item that this one has jostled would otherwise seem to need putting again.
            and all(now.settled(other) for other in now.scene.items if now.inside(other, self.place))
        )

    def missing(self, now: Snapshot) -> Step | None:
        if self.place in now.scene.drawers and not now.is_open(self.place):
            return Open(self.place)
        return Pick(self.item) if now.settled(self.item) and not self._stands(now) else None

    def _stands(self, now: Snapshot) -> bool:
        toppled = self.preposition == "on" and now.tilt(self.item) > UPRIGHT
        return now.inside(self.item, self.place) and not toppled


@dataclass(frozen=True)
class Pour(Step):
    item: str
    target: str
    number: int  # from 1, for each target
    preposition: str = "into"  # a fixture, or "onto" an item

    @property
    def text(self) -> str:
        return f"pour {self.preposition} the {self.target} for the {ORDINALS[self.number - 1]} time"

    def achieved(self, now: Snapshot, events: EventTracker) -> bool:
        return events.pours.landed[self.item, self.target] >= self.number

    def missing(self, now: Snapshot) -> Step | None:
        return Pick(self.item) if now.settled(self.item) else None


def arms_are_home(now: Snapshot) -> bool:
    stowed = math.dist(now.joints(kinematics.LEFT)[:6], kinematics.STOWED) < 0.01
    arms = kinematics.driven(1 if stowed else 2)
    return all(math.dist(now.hand(arm)[0], kinematics.neutral(arm)[:3]) < NEAR_NEUTRAL for arm in arms)


def move(item: str, preposition: str, place: str) -> tuple[Step, Step]:
    return Pick(item), Put(item, preposition, place)


def look_into(drawer: str) -> tuple[Step, Step]:
    return Open(drawer), Close(drawer)
