"""Where items are put. Lengths are metres from the origin of a place's body, along the world's axes."""

import math
from dataclasses import dataclass

import numpy as np

from predimem.core.units import Array
from predimem_official.expert import motion
from predimem_official.expert.motion import TABLE, Field, Pose, hand_rotation
from predimem_official.snapshot import ITEMS, Snapshot, rotation_of

DRAWER_HEIGHTS = {"top drawer": 0.184, "middle drawer": 0.115, "bottom drawer": 0.045}  # of their handles
_DROP = 0.005


@dataclass(frozen=True)
class Place:
    """An item counts as there if its centre is within `half` of `middle`, and it is not far above the floor."""

    preposition: str
    name: str  # a body's, or the table, whose origin is the world's
    middle: tuple[float, float]
    half: tuple[float, float]
    floor: float
    spots: tuple[tuple[float, float], ...] = ((0, 0),)  # from the middle; the first that is free is taken
    rim: float = -math.inf  # the fingertips stay above this, since the hand does not fit in
    turned: tuple[float, float, float] | None = None  # for `hand_rotation`, if it cannot simply point down
    slack: float = 0.014  # how far from its goal the hand may let go
    depth: float = 0.035  # how far above the floor an item may rest

    def holds(self, now: Snapshot, item: str) -> bool:
        return self.reached(now, item) and now[item].bottom - self._origin(now)[2] - self.floor < self.depth

    def reached(self, now: Snapshot, item: str) -> bool:
        """Also while it falls into the place."""
        body, origin = now[item], self._origin(now)
        within = np.abs(body.centre[:2] - origin[:2] - self.middle) < self.half
        height = body.bottom - origin[2]
        return bool(within.all()) and self.floor - 0.015 < height < max(self.floor + self.depth, self.rim)

    def release(self, now: Snapshot, item: str) -> Pose:
        """The hand's pose at which it lets go of the item that it holds."""
        body, origin = now[item], self._origin(now)
        rotation = self._rotation(now, item)
        turn = rotation @ now.rotation.T
        offset, extent = turn @ (body.centre - now.hand), np.abs(turn @ body.rotation) @ body.half
        floor, spots = origin[2] + self.floor, origin[:2] + self.middle + np.array(self.spots)
        others = [now[name] for name in ITEMS if name in now.bodies and name != item]
        lying = [other for other in others if -0.015 < other.bottom - floor < self.depth]

        def beneath(spot: Array) -> float:
            near = (other for other in lying if (np.abs(other.centre[:2] - spot) < other.extent[:2] + 0.012).all())
            return max((other.top for other in near), default=floor)

        spot = min(spots, key=beneath)
        height = max(beneath(spot) + _DROP + extent[2] - offset[2], origin[2] + self.rim)
        return Pose(np.append(spot - offset[:2], height), rotation)

    def approach(self, now: Snapshot, goal: Pose) -> Field:
        return motion.from_above(now, goal, 0.04, self.slack / 2)

    def _rotation(self, now: Snapshot, item: str) -> Array:
        if self.turned:
            return hand_rotation(*self.turned)
        if not now[item].standing:
            return motion.reaching(self._origin(now) + np.append(self.middle, self.floor))
        # However it sits between the fingers, it must come down upright.
        x, y, _ = hand_rotation() @ now.rotation.T @ now[item].axis
        return np.asarray(rotation_of(np.array([y, -x, 0])) @ hand_rotation())

    def _origin(self, now: Snapshot) -> Array:
        return np.zeros(3) if self.name == "table" else now[self.name].origin


class _Cavity(Place):
    """The hand is as wide as the microwave's opening, so it goes in aslant, and an item tips in from its fingers."""

    def release(self, now: Snapshot, item: str) -> Pose:
        return Pose(self._origin(now) + np.array([-0.007, -0.045, 0.091]), hand_rotation(math.pi / 2, 1.17, -0.38))

    def approach(self, now: Snapshot, goal: Pose) -> Field:
        return motion.from_the_front(now, goal)


class _TableTop(Place):
    """A bottle that is put down must stand."""

    def holds(self, now: Snapshot, item: str) -> bool:
        return super().holds(now, item) and now[item].standing


def drawer(name: str) -> Place:
    """The hand turns, to pass the handles above, and leans, since the drawer is at the end of its reach."""
    handle, spots = DRAWER_HEIGHTS[name], ((-0.045, -0.015), (0.022, -0.015))
    return Place(
        "in", name, (0.003, 0.011), (0.1, 0.075), handle - 0.025, spots, handle + 0.028, (math.pi / 2, 0.65, -0.15)
    )


def table(x: float, y: float) -> Place:
    return _TableTop("on", "table", (x, y), (0.1, 0.1), TABLE, depth=0.01)


BASKET = Place("in", "basket", (0, 0), (0.065, 0.07), 0.022, rim=0.145, slack=0.025, depth=0.07)
DRAINER = Place(
    "in", "drainer", (-0.003, -0.006), (0.085, 0.1), 0.01, ((0, -0.052),), rim=0.15, slack=0.018, depth=0.06
)
PAN = Place("in", "pan", (0, 0), (0.065, 0.065), 0.013, slack=0.02)
LEFT_PLATE = Place("on", "left plate", (0, 0), (0.04, 0.044), 0.012, ((0, 0.025), (0, -0.025)), rim=0.04)
LEFT_CABINET = Place(
    "on", "left cabinet", (-0.004, -0.016), (0.115, 0.08), 0.223, ((0.08, 0), (-0.005, 0), (-0.085, 0))
)
MICROWAVE = _Cavity("in", "microwave", (-0.04, 0), (0.1, 0.075), 0.025, depth=0.05)
