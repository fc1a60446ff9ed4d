"""PourTracker and brush strokes. They leave no trace, so they are known only by following an episode.

Each is told from the motion of the vessel or the brush itself, so that moving an empty hand counts for nothing.
"""

import math
from collections import Counter

from predimem.core.units import Array
from predimem_arena.snapshot import Snapshot

POURING = math.radians(60)
UPRIGHT = math.radians(15)
AIM = 0.05  # the spout's greatest distance from the target's centre, seen from above
SCRUBBED = 0.06  # how far the bristles must travel on an item
CLEAR = 0.06  # a brush this far above the table has left it


class PourTracker:
    """A pour begins when a held vessel tips past `POURING`, and ends when it is upright again."""

    def __init__(self) -> None:
        self.begun: Counter[str] = Counter()  # by vessel
        self.ended: dict[str, list[set[str]]] = {}  # by vessel: what each pour has been over
        self.landed: Counter[tuple[str, str]] = Counter()  # ended pours, by vessel and target
        self._tipped: dict[str, set[str]] = {}  # what each tipped vessel has been over

    def update(self, now: Snapshot) -> None:
        for name, item in now.scene.items.items():
            if not item.spout:
                continue
            tilt = now.tilt(name)
            if tilt > POURING and now.holder(name) is not None:
                if name not in self._tipped:
                    self.begun[name] += 1
                self._tipped.setdefault(name, set()).update(_under_spout(now, name))
            elif tilt < UPRIGHT and name in self._tipped:
                self.ended.setdefault(name, []).append(self._tipped[name])
                self.landed.update((name, target) for target in self._tipped.pop(name))


def _under_spout(now: Snapshot, vessel: str) -> list[str]:
    spout = now.position(vessel) + now.scene.items[vessel].spout * now.axis(vessel)
    names = [*(fixture.name for fixture in now.scene.fixtures), *(item for item in now.scene.items if item != vessel)]
    return [name for name in names if math.dist(now.position(name)[:2], spout[:2]) < AIM]


class StrokeTracker:
    """A brushing begins when a held brush's bristles meet an item, and ends when they leave it or meet another."""

    def __init__(self) -> None:
        self.begun: list[str] = []  # the items, in order
        self.ended: list[str] = []  # those that got enough of it
        self._last: Array | None = None  # where the bristles were, while one is under way
        self._travel = 0.0

    def update(self, now: Snapshot) -> None:
        for name in now.scene.brushes:
            tip, item = _tip(now, name), brushed(now, name)
            if self._last is not None and (tip[2] > CLEAR or item not in (None, self.begun[-1])):
                self._end()
            if item is None:
                continue
            if self._last is None:
                self.begun.append(item)
            else:
                self._travel += math.dist(tip[:2], self._last[:2])
            self._last = tip

    def _end(self) -> None:
        if self._travel >= SCRUBBED:
            self.ended.append(self.begun[-1])
        else:
            self.begun.pop()  # a mere touch
        self._last, self._travel = None, 0.0


def brushed(now: Snapshot, brush: str) -> str | None:
    """The item that the bristles of a held brush are on."""
    if now.holder(brush) is None:
        return None
    tip = _tip(now, brush)
    for name, item in now.scene.items.items():
        centre = now.position(name)
        if (
            name != brush
            and tip[2] <= centre[2] + item.half_height
            and math.dist(tip[:2], centre[:2]) < item.half_width
        ):
            return name
    return None


def _tip(now: Snapshot, brush: str) -> Array:
    item = now.scene.items[brush]
    return now.position(brush) - (item.half_height + item.bristles) * now.axis(brush)


class EventTracker:
    def __init__(self) -> None:
        self.pours, self.strokes = PourTracker(), StrokeTracker()

    def update(self, now: Snapshot) -> None:
        self.pours.update(now)
        self.strokes.update(now)
