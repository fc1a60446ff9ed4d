"""The hand poses that skills are made of."""

import math

import numpy as np

from predimem.core.units import Array
from predimem_arena.sim import kinematics
from predimem_arena.sim.snapshot import Snapshot

# No skill commits sooner than this, so that one wrong answer from the planner does no harm.
APPROACH = 1.3
SQUEEZE = 0.016  # how much narrower than the object the gripper is told to be
GRIP_HEIGHT = 0.004  # above an item's centre


def pose_at(arm: int, point: Array, pitch: float) -> Array:
    return kinematics.within_reach(arm, np.array([*point, pitch, 0.0]))


def backed_off(arm: int, pose: Array, back: float, up: float) -> Array:
    heading = kinematics.bearing(arm, pose)
    return pose_at(arm, pose[:3] + np.array([-back * math.cos(heading), -back * math.sin(heading), up]), pose[3])


def carrying(arm: int, point: Array, pitch: float, offset: Array, roll: float = 0.0) -> Array:
    """The level pose from which, once rolled, `offset` in the hand's frame lies at `point`."""
    pose = pose_at(arm, point, pitch)
    for _ in range(4):  # the hand's bearing depends on where it is
        pose = pose_at(arm, point - kinematics.orientation(arm, np.array([*pose[:4], roll])) @ offset, pitch)
    return pose


def in_hand(now: Snapshot, arm: int, point: Array) -> Array:
    position, rotation = now.hand(arm)
    return np.asarray((point - position) @ rotation)
