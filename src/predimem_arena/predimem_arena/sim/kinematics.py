"""`piper_driver.kinematics` for the two arms where they stand at the table.

The world's x points away from the robot, y to its left and z up from the table top.
"""

import math

import numpy as np

from piper_driver import kinematics as piper
from predimem.core.units import Array

LEFT, RIGHT = 0, 1
ARMS = ("left", "right")
BASES = ((0.0, 0.29), (0.0, -0.29))
CARRY_PITCH = math.radians(45)
STOWED = np.array([math.pi / 2, 0, 0, 0, 0, 0])  # the left arm beside a single Piper: folded, and facing away


def driven(count: int) -> tuple[int, ...]:
    """The arms that a profile with so many has. A single Piper is the right one."""
    return (RIGHT,) if count == 1 else (LEFT, RIGHT)


def neutral(arm: int, pitch: float = CARRY_PITCH) -> Array:
    """The pose between skills: at the side of `cam_high`'s picture, clear of all furniture."""
    return np.array([0.215, math.copysign(0.18, BASES[arm][1]), 0.18, pitch, 0.0])


def bearing(arm: int, point: Array) -> float:
    return piper.bearing(BASES[arm], point)


def orientation(arm: int, pose: Array) -> Array:
    return piper.orientation(BASES[arm], pose)


def forward(arm: int, joints: Array) -> tuple[Array, Array]:
    return piper.forward(BASES[arm], joints)


def pose_of(arm: int, joints: Array) -> Array:
    return piper.pose_of(BASES[arm], joints)


def inverse(arm: int, poses: Array) -> Array:
    return piper.inverse(BASES[arm], poses)


def within_reach(arm: int, pose: Array) -> Array:
    return piper.within_reach(BASES[arm], pose)
