"""A visit: the person comes in with one hand, works drawers and moves items, and leaves again."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from predimem.core.units import Array
from predimem_arena.sim.person.acts import AWAY
from predimem_arena.sim.person.show import Gesture, HandPose, Show
from predimem_arena.sim.scene import Scene
from predimem_arena.snapshot import Snapshot

BESIDE = math.radians(65)  # the `person_yaw` for a scene with drawers, whose cabinet is in the way from across

_LEFT_OF_THE_PICTURE = HandPose((0.4, 0.6, 0.25))
WIDE, _SQUEEZE = 0.074, 0.016  # the fingers pass a box however it has turned; and are this much narrower than an item
_HANDLE_OPENING, _HANDLE_GRIP = 0.04, 0.002
_ROOM = 0.05  # a slot this far from every item is free
_LIFT = 0.06
_UNDER_THE_HANDS, _BETWEEN_THE_HANDS = 0.122, 0.08  # the z and the y at which an item clears the robot's, at neutral
_FORWARD = 0.03  # out from under the handle of the drawer above


class Slide(NamedTuple):
    drawer: str
    out: bool


class Carry(NamedTuple):
    """With the same two places, the person lifts the item and sets it down again."""

    item: str
    source: str  # empty for the table
    target: str


Act = Slide | Carry


def away(scene: Scene) -> HandPose:
    return _LEFT_OF_THE_PICTURE if scene.person_yaw else AWAY[0]


def visit(scene: Scene, acts: Sequence[Act]) -> Show:
    script = partial(_script, scene, tuple(acts))
    return Show(
        (away(scene),),
        partial(script, None),
        leaves={act.item: act.target for act in acts if isinstance(act, Carry)},
        opens=tuple(dict.fromkeys(act.drawer for act in acts if isinstance(act, Slide))),
        fitted=script,
    )


def _script(scene: Scene, acts: Sequence[Act], now: Snapshot | None) -> Iterator[Gesture]:
    """With no state, only its times and labels are right."""
    table = _Table(scene, now)
    for act in acts:
        yield from _slide(table, act) if isinstance(act, Slide) else _carry(table, act)
    yield Gesture(0.9, (away(scene),))


class _Table:
    """Where things are as the visit goes on. The robot may have set an item down anywhere in its place."""

    def __init__(self, scene: Scene, now: Snapshot | None) -> None:
        self.scene, self._now = scene, now
        self.items = {item: now.position(item) if now else np.zeros(3) for item in scene.items}
        self._places = {item: now.place_of(item) if now else None for item in scene.items}
        self._pulled = dict.fromkeys(scene.drawers, 0.0)  # since the visit began

    def outwards(self, place: str) -> Array:
        return -self._now.frame(place)[1][:, 0] if self._now and place in self._pulled else np.zeros(3)

    def handle(self, drawer: str) -> Array:
        return self._now.handle(drawer) + self._shift(drawer) if self._now else np.zeros(3)

    def slide(self, drawer: str, opening: float) -> None:
        before = self._shift(drawer)
        self._pulled[drawer] = opening - (self._now.opening(drawer) if self._now else 0.0)
        for item in (item for item, place in self._places.items() if place == drawer):
            self.items[item] = self.items[item] + self._shift(drawer) - before

    def carry(self, item: str, place: str) -> None:
        """To the first free slot, as `skills` does."""
        if self._now and self._places[item] != place:
            count = len(self.scene.places[place].slots)
            slots = [self._now.slot(place, index) + self._shift(place) for index in range(count)]
            others = [self.items[other][:2] for other, own in self._places.items() if own == place]
            slot = max(slots, key=lambda slot: min([_ROOM, *(math.dist(slot[:2], other) for other in others)]))
            self.items[item], self._places[item] = slot + np.array([0, 0, self.scene.items[item].half_height]), place

    def _shift(self, place: str) -> Array:
        return self._pulled.get(place, 0.0) * self.outwards(place)


def _to(seconds: float, point: Array, opening: float, *labels: str) -> Gesture:
    x, y, z = point.tolist()
    return Gesture(seconds, (HandPose((x, y, z), opening=opening),), labels)


def _height(table: _Table, point: Array) -> Array:
    """The point above it at which the hand crosses the table: over open drawers, and the items in them."""
    return np.array([*point[:2], 0.27 if table.scene.drawers else 0.2])


def _slide(table: _Table, act: Slide) -> Iterator[Gesture]:
    """A shut drawer's handle is reached from the front, since the others are above it."""
    drawer, at = act.drawer, f"at {act.drawer}"
    start = table.handle(drawer)
    table.slide(drawer, table.scene.drawers[drawer].travel if act.out else -0.001)
    end, front = table.handle(drawer), 0.045 * table.outwards(drawer)
    near, clear = (start + front, end) if act.out else (start, end + front)
    yield _to(0.8, _height(table, near), _HANDLE_OPENING)
    yield _to(0.5, near, _HANDLE_OPENING, at)
    yield _to(0.2, start, _HANDLE_OPENING, at)
    yield _to(0.2, start, _HANDLE_GRIP, at)
    yield _to(0.8, end, _HANDLE_GRIP, at)
    yield _to(0.2, end, _HANDLE_OPENING, at)
    yield _to(0.2, clear, _HANDLE_OPENING, at)
    yield replace(_to(0.5, _height(table, clear), _HANDLE_OPENING), keep=0.9 if act.out else None)


def _way_out(table: _Table, point: Array, place: str) -> tuple[Array, Array, Array]:
    """From an item's centre: just above it, out from under the robot's resting hands, and up."""
    if place in table.scene.drawers:
        above = point + _FORWARD * table.outwards(place) + np.array([0, 0, _LIFT / 2])
        return above, above + np.array([0, 0, _LIFT / 2]), _height(table, above)
    above = np.array([*point[:2], min(point[2] + _LIFT, _UNDER_THE_HANDS)])
    between = above.clip((-1, -_BETWEEN_THE_HANDS, 0), (1, _BETWEEN_THE_HANDS, 1))
    return above, between, _height(table, between)


def _carry(table: _Table, act: Carry) -> Iterator[Gesture]:
    name, scene = act.item, table.scene
    grip, holds = 2 * scene.items[name].half_width - _SQUEEZE, f"holds {name}"
    source, at = table.items[name], f"at {act.source or 'table'}"
    above, between, high = _way_out(table, source, act.source)
    yield _to(0.8, high, WIDE)
    yield _to(0.5, above, WIDE, at)
    yield _to(0.3, source, WIDE, at)
    yield _to(0.3, source, grip, at, holds)
    yield _to(0.3, above, grip, at, holds)
    yield _to(0.3, between, grip, holds)
    note = f"{name}:" if act.source in scene.drawers else ""
    yield replace(_to(0.4, high, grip, holds), keep=0.5 if note else None, note=note)
    table.carry(name, act.target)
    target, at = table.items[name], f"at {act.target}"
    above, between, high = _way_out(table, target, act.target)
    yield _to(0.7, high, grip, holds)
    yield _to(0.4, between, grip, holds)
    yield _to(0.3, above, grip, at, holds)
    yield _to(0.4, target + np.array([0, 0, 0.001]), grip, at, holds)
    yield _to(0.3, target, WIDE, at)
    yield _to(0.3, above, WIDE, at)
    note = f"{name}: {act.target}" if act.target in scene.drawers else ""
    yield replace(_to(0.5, high, WIDE), keep=0.8, note=note)
