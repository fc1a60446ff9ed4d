"""How the hand gets to a pose. Where it heads depends only on where it is, so that any state has a label."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from predimem.core.units import Array
from predimem_official.snapshot import Snapshot, rotation_of, turn_between

OPEN, CLOSE = -1.0, 1.0
SHIFT, TURN = 0.05, 0.5  # metres and radians that an action of 1 asks for
TABLE = 0.424  # its height
BASE = (-0.51, 0.0)  # the robot's
UP, INWARDS = 2, 1  # the axes along which the hand comes to a thing: from above, and from in front of the furniture
_FOLLOWED = 0.26  # the share of what an action asks for that the controller achieves in a step
_GAIN = 1.35  # with it, five steps close nine tenths of a small gap
_FASTEST_TURN = 0.3  # radians asked for
_LEVER = 0.06  # metres that a radian counts as
_ALIGNED = 0.007  # metres off the line of approach that do not matter
_FUNNEL = 0.03  # further off by this, the hand stays out
_FINGERTIPS = 0.012  # metres below the point between them
_HAND_RADIUS, _HEADROOM = 0.11, 0.035
_ROOM_TO_TURN = (0.1, 0.1)  # a level hand comes upright on its way here; nearer the base the wrist would lock


class Pose(NamedTuple):
    position: Array
    rotation: Array

    def distance(self, other: "Pose") -> float:
        return math.dist(self.position, other.position) + _LEVER * angle_between(self.rotation, other.rotation)


Field = Callable[[Pose], Pose]  # from where the hand is to where it heads


class Motion(NamedTuple):
    field: Field
    grip: float
    speed: float = 1.0  # the share of the fastest


def hand_rotation(yaw: float = 0.0, lean: float = 0.0, heading: float = 0.0) -> Array:
    """Pointing down and turned by `yaw`; then leant, so that it points towards +y; then turned by `heading`."""
    leant = rotation_of(np.array([lean, 0, 0])) @ rotation_of(np.array([0, 0, yaw])) @ np.diag([1.0, -1, -1])
    return np.asarray(rotation_of(np.array([0, 0, heading])) @ leant)


def reaching(point: Array, yaw: float = 0.0) -> Array:
    """Pointing down, but leant to keep the arm from stretching out far from its base, and from folding up near it."""
    x, y = point[:2] - BASE
    lean = float(np.interp(math.hypot(x, y), (0.33, 0.44, 0.54, 0.62, 0.8), (-0.55, -0.45, 0, 0, 0.35)))
    lean = max(lean, min(0, 2.5 * (point[2] - 0.65)))  # higher up it does not fold
    # Only about the line between the fingers, which stay level with each other.
    return np.asarray(hand_rotation(yaw) @ rotation_of(np.array([0, lean * math.cos(math.atan2(y, x) - yaw), 0])))


def angle_between(first: Array, second: Array) -> float:
    return math.acos(_clip((float(np.vdot(first, second)) - 1) / 2, -1, 1))


def lean_of(rotation: Array) -> float:
    """Radians from pointing down."""
    return math.acos(_clip(-rotation[2, 2], -1, 1))


def pose_of(now: Snapshot) -> Pose:
    return Pose(now.hand, now.rotation)


def stay(grip: float) -> Motion:
    return Motion(lambda hand: hand, grip)


def straight(goal: Pose) -> Field:
    return lambda hand: goal


def funnel(goal: Pose, axis: int, outside: float, aligned: float = _ALIGNED) -> Field:
    """Comes in along `axis` as far as the hand is lined up, and backs out to `outside` before it moves across."""
    across, depth = np.arange(3) != axis, outside - goal.position[axis]

    def field(hand: Pose) -> Pose:
        turn = _swing_and_twist(hand.rotation, goal.rotation)
        gap = goal.position - hand.position
        off = math.hypot(*gap[across]) + _LEVER * math.hypot(*turn)
        wanted = goal.position[axis] + depth * _clip((off - aligned) / _FUNNEL, 0, 1)
        too_deep = (wanted - hand.position[axis]) * np.sign(depth)
        share = _clip((0.045 - too_deep) / 0.03, 0, 1)
        position = hand.position + share * gap * min(1, 0.06 / max(math.hypot(*gap[across]), 1e-9))
        position[axis] = wanted
        return Pose(position, rotation_of(share * turn * min(1, 0.4 / max(math.hypot(*turn), 1e-9))) @ hand.rotation)

    return field


def from_above(now: Snapshot, goal: Pose, rise: float = 0.06, aligned: float = _ALIGNED) -> Field:
    """Over whatever stands in the way, and at least `rise` above the goal."""
    hanging = max(_FINGERTIPS, now.hand[2] - now[now.held].bottom if now.held else 0)
    way = np.linspace(now.hand[:2], goal.position[:2], 12)
    tops = [
        body.top
        for name, body in now.bodies.items()
        if name != now.held
        if (np.abs(way - body.centre[:2]) < body.extent[:2] + _HAND_RADIUS).all(axis=1).any()
    ]
    level = max(goal.position[2] + rise, max(tops, default=TABLE) + hanging + _HEADROOM)
    over = funnel(goal, UP, level, aligned)
    aside = funnel(Pose(np.append(_ROOM_TO_TURN, level), goal.rotation), UP, level)

    def field(hand: Pose) -> Pose:
        return aside(hand) if lean_of(hand.rotation) > lean_of(goal.rotation) + 0.7 else over(hand)

    return _after_backing_out(now, field)


def from_the_front(now: Snapshot, goal: Pose) -> Field:
    """To a drawer's handle, or into the microwave."""
    outside = min(front_of(now), goal.position[1] - 0.03)
    if angle_between(now.rotation, goal.rotation) < 0.5 and abs(now.hand[0] - goal.position[0]) < 0.07:
        return funnel(goal, INWARDS, outside)
    return from_above(now, Pose(np.array([goal.position[0], outside, goal.position[2]]), goal.rotation), 0.03)


def front_of(now: Snapshot) -> float:
    """The y at which a hand that points at the furniture is clear of it."""
    if "microwave" in now.bodies:
        return float(now["microwave"].origin[1]) - 0.16
    fronts = [body.centre[1] - body.extent[1] for name, body in now.bodies.items() if name.endswith("drawer")]
    return float(min(fronts, default=math.inf)) - 0.04


def _after_backing_out(now: Snapshot, then: Field) -> Field:
    """A hand that is between the handles or in the microwave cannot rise."""
    furniture = now.bodies.get("microwave") or now.bodies.get("cabinet")
    if furniture is None:
        return then
    front = front_of(now)

    def field(hand: Pose) -> Pose:
        x, y, z = hand.position
        if hand.rotation[1, 2] > 0.75 and y > front + 0.015 and z < furniture.top + 0.02:
            return Pose(np.array([x, front - 0.02, z]), hand.rotation)
        return then(hand)

    return field


def actions(now: Snapshot, motion: Motion, steps: int) -> Array:
    """(steps, 7). The hand's speed is left out of the forecast, since one picture does not show it."""
    hand, rows = pose_of(now), np.full((steps, 7), motion.grip)
    for row in rows:
        target = motion.field(hand)
        shift = _GAIN * (target.position - hand.position)
        shift = np.append(_at_most(shift[:2], SHIFT * motion.speed), _at_most(shift[2:], SHIFT * motion.speed))
        turn = _at_most(_GAIN * turn_between(hand.rotation, target.rotation), _FASTEST_TURN * motion.speed)
        row[:3], row[3:6] = shift / SHIFT, turn / TURN
        hand = Pose(hand.position + _FOLLOWED * shift, rotation_of(_FOLLOWED * turn) @ hand.rotation)
    return rows


def _swing_and_twist(start: Array, end: Array) -> Array:
    """A turn on which the fingers point from one direction straight to the other, whatever their twist."""
    twisted = start.T @ end
    twist = math.atan2(twisted[1, 0] - twisted[0, 1], twisted[0, 0] + twisted[1, 1])
    swing = np.array([-twisted[1, 2], twisted[0, 2], 0])
    swing *= math.acos(_clip(twisted[2, 2], -1, 1)) / max(math.hypot(*swing), 1e-9)
    return np.asarray(start @ (swing + np.array([0, 0, twist])))


def _at_most(vector: Array, length: float) -> Array:
    return vector * min(1, length / max(math.hypot(*vector), 1e-9))


def _clip(value: float, low: float, high: float) -> float:
    return min(max(value, low), high)
