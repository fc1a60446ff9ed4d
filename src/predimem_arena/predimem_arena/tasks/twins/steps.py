"""The steps that only the twins have."""

import math
from dataclasses import dataclass

from predimem_arena.scoring.events import EventTracker
from predimem_arena.snapshot import Snapshot
from predimem_arena.tasks.steps import HAND_CLEAR, ORDINALS, Pick, Step, arms_are_home
from predimem_arena.tasks.twins.things import SIDES

UNCOVERED = 0.06  # between a cup and what it hid, seen from above


@dataclass(frozen=True)
class Lift(Step):
    """Takes a cup off what it hides."""

    cup: str  # its own name, which no subtask may use
    side: str  # where it stands by then
    hidden: str

    @property
    def text(self) -> str:
        return f"lift the {self.side} cup"

    def achieved(self, now: Snapshot, events: EventTracker) -> bool:
        apart = math.dist(now.position(self.cup)[:2], now.position(self.hidden)[:2]) > UNCOVERED
        return now.person_done and apart and now.settled(self.cup)

    def shown(self, now: Snapshot, events: EventTracker) -> bool:
        cup = now.position(self.cup)
        return self.achieved(now, events) and all(math.dist(now.hand(arm)[0], cup) > HAND_CLEAR for arm in (0, 1))

    def violation(self, now: Snapshot, events: EventTracker) -> str:
        if not now.person_done:
            return ""
        moved = (side for side in SIDES if side != self.side and now.like_on("cup", f"{side} mat") is None)
        return next((f"moved the {side} cup, which hid nothing" for side in moved), "")


@dataclass(frozen=True)
class Brush(Step):
    plate: str  # its own name
    side: str  # where it stands by then
    number: int  # from 1
    last: bool

    @property
    def text(self) -> str:
        return f"brush the {self.side} plate {ORDINALS[self.number - 1]}"

    def achieved(self, now: Snapshot, events: EventTracker) -> bool:
        return events.strokes.ended[self.number - 1 : self.number] == [self.plate]

    def shown(self, now: Snapshot, events: EventTracker) -> bool:
        # `watch` may come next, and it stops an arm wherever it is.
        return self.achieved(now, events) and arms_are_home(now)

    def missing(self, now: Snapshot) -> Step | None:
        return Pick("brush") if now.settled("brush") else None

    def violation(self, now: Snapshot, events: EventTracker) -> str:
        begun = events.strokes.begun
        if len(begun) < self.number:
            return ""
        if begun[self.number - 1] != self.plate:
            return f"brushed the wrong plate {ORDINALS[self.number - 1]}"
        if self.number > 1 and not now.person_done:
            return "brushed on before the person had finished"
        return "brushed once too often" if self.last and len(begun) > self.number else ""
