"""Where the fingers take an item: from above, across a side that fits between them, and clear of its neighbours."""

import itertools
import math

import numpy as np

from predimem.core.units import Array
from predimem_official.expert.motion import BASE, TABLE, Pose, reaching
from predimem_official.snapshot import ITEMS, Body, Snapshot

_ROUND = ("tomato sauce", "wine")
_CARTONS = ("milk", "orange juice")  # a finger sticks in the gable, so they are best taken across their own z
_WIDEST = 0.036  # half of what the fingers go around
_DEPTH = 0.025  # below the item's top; the palm is 0.031 above the fingertips' middle
_REACH = 0.88  # from the base
_LEAST_YAW = -0.9  # from here for half a turn, the last joint stays within its range
_OFFSETS = np.array(list(itertools.product((0, -0.5, 0.5, -1, 1), (0, 0.5, 1))))  # shares of the room: across, and up
# Points of the open fingers and of the palm, in the hand's frame.
_OUTLINE = np.array(
    [
        (x * depth, side * y, z)
        for x, side in itertools.product((-1, 0, 1), (-1, 1))
        for depth, y, z in (
            (0.009, 0.05, 0.008),
            (0.01, 0.062, -0.02),
            (0.02, 0.04, -0.033),
            (0.02, 0.07, -0.033),
            (0.02, 0.1, -0.033),
        )
    ]
)


def within_reach(body: Body) -> bool:
    return body.top > TABLE and math.dist(body.centre[:2], BASE) < _REACH


def grasp_of(now: Snapshot, item: str) -> Pose:
    body = now[item]
    middle = np.append(body.centre[:2], max(body.top - _DEPTH, body.bottom + 0.012))
    neighbours = [
        other
        for name, other in now.bodies.items()
        if name != item and (name in ITEMS or name.endswith("cabinet")) and other.top > body.bottom + 0.005
        if (np.abs(other.centre - middle) < other.extent + 0.13).all()
    ]
    found = []
    for yaw in _yaws(item, body):
        rotation = reaching(middle, yaw)
        across = np.abs(rotation[:, 1] @ body.rotation)
        # Beside a neighbour the fingers may come down off centre, or less deep.
        room = max(0.0, _WIDEST - 0.003 - (min(body.half) if item in _ROUND else across @ body.half))
        offsets = _OFFSETS * (min(room, 0.012), max(0.0, min(body.top - 0.004 - middle[2], 0.012)))
        positions = middle + offsets[:, :1] * rotation[:, 1] + offsets[:, 1:] * (0, 0, 1)
        points = positions[:, None] + _OUTLINE @ rotation.T
        costs = sum((_overlaps(points, other) for other in neighbours), 0.3 * np.abs(offsets).sum(axis=1))
        costs += 0.004 * abs(yaw) + 0.015 * (item in _CARTONS and across[0] > 0.7)
        found.append((costs.min(), Pose(positions[costs.argmin()], rotation)))
    return min(found, key=lambda pair: pair[0])[1]


def _yaws(item: str, body: Body) -> list[float]:
    if item in _ROUND and body.standing:
        return [step * math.pi / 8 for step in range(-2, 6)]
    level = np.argsort(np.abs(body.rotation[2]))[:2]
    fitting = [axis for axis in level if body.half[axis] < _WIDEST] or [level[body.half[level].argmin()]]
    headings = (math.atan2(body.rotation[1, axis], body.rotation[0, axis]) - math.pi / 2 for axis in fitting)
    return [(heading - _LEAST_YAW) % math.pi + _LEAST_YAW for heading in headings]


def _overlaps(points: Array, body: Body) -> Array:
    depths = body.half + 0.004 - np.abs((points - body.centre) @ body.rotation)
    return np.asarray(depths.min(axis=-1).clip(min=0).sum(axis=-1))
