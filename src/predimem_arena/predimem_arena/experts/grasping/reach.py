"""Inverse kinematics for any position and rotation of the hand, in closed form: the wrist's three axes meet."""

import math

import numpy as np

from predimem.core.units import Array
from predimem_arena.sim import kinematics
from predimem_arena.sim.kinematics import HAND_LENGTH, WRIST_RISE

REACHED = (0.001, 0.01)  # metres, and about radians
_LOW, _HIGH = np.array(kinematics.JOINT_RANGES).T


def solve(arm: int, position: Array, rotation: Array, near: float = 0.0) -> Array:
    """Six angles within the limits, elbow up. Of the wrist's two solutions, the one with joint 4 nearer to `near`."""
    wrist = position - HAND_LENGTH * rotation[:, 2]
    heading = kinematics.bearing(arm, wrist)
    level = wrist + HAND_LENGTH * np.array([math.cos(heading), math.sin(heading), 0.0])
    q1, q2, q3 = kinematics.inverse(arm, np.array([*level, 0.0, 0.0]))[:3]  # a level hand with the same wrist
    rest = (kinematics.turn_z(q1) @ kinematics.turn_y(q2 + q3 + math.pi / 2 - WRIST_RISE)).T @ rotation
    q4 = math.atan2(rest[1, 2], rest[0, 2]) if math.hypot(rest[0, 2], rest[1, 2]) > 1e-6 else near
    options = [angle for angle in (q4 - math.pi, q4, q4 + math.pi) if _LOW[3] <= angle <= _HIGH[3]]
    q4 = min(options, key=lambda angle: abs(angle - near))
    rest = kinematics.turn_z(-q4) @ rest
    q5, q6 = math.atan2(rest[0, 2], rest[2, 2]), math.atan2(rest[1, 0], rest[1, 1])
    return np.asarray(np.clip([q1, q2, q3, q4, q5, q6], _LOW, _HIGH))


def reaches(arm: int, joints: Array, position: Array, rotation: Array) -> bool:
    at, turned = kinematics.forward(arm, joints)
    return math.dist(at, position) < REACHED[0] and bool(np.abs(turned - rotation).max() < REACHED[1])
