"""Recognises brushing from the motion of the brush itself. Bristles are soft: they push nothing, and leave no trace."""

import math

from predimem.core.units import Array
from predimem_arena.sim.snapshot import Snapshot

SCRUBBED = 0.06  # how far the bristles must travel on an item
CLEAR = 0.06  # a brush this far above the table has left it


class Strokes:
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
