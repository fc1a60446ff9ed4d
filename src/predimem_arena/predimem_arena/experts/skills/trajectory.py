"""Turns hand poses into a smooth joint trajectory within the robot's limits."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from predimem.core.units import Array
from predimem_arena.sim import kinematics

SAMPLE = 0.02  # seconds
# 80 % of the limits in the robot's profile: six joints, then the gripper.
SPEED = np.array([2.0] * 6 + [0.2])
ACCELERATION = np.array([12.0] * 6 + [3.2])

_HAND_SPEED = 0.4  # m/s, averaged over a move
_SHORTEST = 0.2  # seconds
_OVERLAP = 0.45  # of the shorter of two moves that flow into each other
_PROBE = 32  # samples that find how long a move needs


@dataclass(frozen=True, eq=False)
class Move:
    """A straight line of the hand to a pose, from rest to rest."""

    pose: Array
    grip: float
    seconds: float = 0.0  # at least
    flows: bool = False  # starts before the last move has ended, which rounds the corner
    commits: bool = False  # once this move has begun, the skill runs to its end
    twist: Array | None = None  # (7,), added to the joints of `pose`, for a hand that turns aside


@dataclass(frozen=True, eq=False)
class Trajectory:
    joints: Array  # (samples, 7), `SAMPLE` apart
    starts: Array  # when each move begins, in seconds
    ends: Array


def trace(arm: int, start: Array, moves: Sequence[Move]) -> Trajectory:
    """The trajectory from seven joint values, at rest, through the moves."""
    points = np.array([[*kinematics.pose_of(arm, start), start[6]], *([*move.pose, move.grip] for move in moves)])
    # No pose describes a turned joint 4, so whatever the first one leaves over fades out during the first move.
    leftover = start - _joints(arm, points[:1])[0]
    twists = np.array([leftover, *(np.zeros(7) if move.twist is None else move.twist for move in moves)])
    lengths = np.empty(len(moves))
    probe = _ease(np.linspace(0, 1, _PROBE + 1))[:, None]
    for index, move in enumerate(moves):
        before, after = points[index : index + 2]
        path = _joints(arm, before + probe * (after - before))
        path += (1 - probe) * twists[index] + probe * twists[index + 1]
        travel = math.dist(before[:3], after[:3]) / _HAND_SPEED
        lengths[index] = max(move.seconds, _SHORTEST, travel, 1.01 * _haste(path, 1 / _PROBE))
    starts = np.zeros(len(moves))
    for index in range(1, len(moves)):
        overlap = _OVERLAP * min(lengths[index - 1 : index + 1]) if moves[index].flows else 0.0
        starts[index] = starts[index - 1] + lengths[index - 1] - overlap
    while True:
        times = np.arange(math.ceil((starts[-1] + lengths[-1]) / SAMPLE) + 1) * SAMPLE
        shares = _ease((times[:, None] - starts) / lengths)
        joints = _joints(arm, points[0] + shares @ np.diff(points, axis=0))
        joints += (1 - shares[:, :1]) * leftover + shares @ np.diff(twists[1:], axis=0, prepend=0)
        haste = _haste(joints, SAMPLE)
        if haste <= 1:
            return Trajectory(joints, starts, starts + lengths)
        starts, lengths = starts * haste * 1.01, lengths * haste * 1.01  # overlapping moves added up to too much


def brake(position: Array, velocity: Array) -> Array:
    """Samples (n, 7) that come to rest, starting at `position`."""
    count = math.ceil(float(np.max(np.abs(velocity) / ACCELERATION)) / SAMPLE)
    times = np.arange(count + 1)[:, None] * SAMPLE
    return np.asarray(position + velocity * (times - times**2 / (2 * max(count, 1) * SAMPLE)))


def _ease(phase: Array) -> Array:
    return np.asarray((1 - np.cos(np.pi * np.clip(phase, 0, 1))) / 2)


def _joints(arm: int, points: Array) -> Array:
    return np.column_stack([kinematics.inverse(arm, points[:, :5]), points[:, 5]])


def _haste(path: Array, step: float) -> float:
    """The factor by which samples `step` apart have to slow down to meet the limits."""
    speed = np.max(np.abs(np.diff(path, axis=0)) / SPEED) / step
    acceleration = np.max(np.abs(np.diff(path, 2, axis=0)) / ACCELERATION) / step**2
    return max(float(speed), math.sqrt(acceleration))
