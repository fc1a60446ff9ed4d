"""Recognises pours from the motion of the vessel itself, so that tilting an empty hand counts for nothing."""

import math
from collections import Counter

from predimem_arena.sim.snapshot import Snapshot

POURING = math.radians(60)
UPRIGHT = math.radians(15)
AIM = 0.05  # the spout's greatest distance from the target's centre, seen from above


class Pours:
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
