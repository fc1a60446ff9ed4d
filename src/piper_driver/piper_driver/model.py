"""The `RobotModel` named `piper`: where the arms are, as spheres, for many poses at once."""

import math
from collections.abc import Sequence

import numpy as np

from piper_driver import kinematics
from piper_driver.geometry import (
    CAMERA,
    FINGERTIPS,
    FOREARM,
    HAND_LENGTH,
    OPEN,
    PALM,
    SHOULDER_HEIGHT,
    UPPER_ARM,
    WRIST_RISE,
    zero_offsets,
)
from predimem.core.hardware import PER_ARM, ArmSpec
from predimem.core.units import Array

# Each sphere is (x, y, z, radius) in its link's frame. The fingers count as fully open, so a grip needs no check.
_FOOT = [(0.0, 0.0, 0.04 - SHOULDER_HEIGHT, 0.062), (0.0, 0.0, 0.0, 0.058)]
_UPPER = [(share * UPPER_ARM[0], 0.0, share * UPPER_ARM[1], 0.05) for share in (0.22, 0.48, 0.74, 1.0)]
_FORE = [(share * FOREARM[0], 0.0, share * FOREARM[1], 0.046) for share in (0.25, 0.5, 0.75, 1.0)]
_HAND = [
    (0.0, 0.0, 0.045, 0.035),
    (0.0, 0.0, 0.085, 0.035),
    (-0.028, 0.0, CAMERA, 0.03),  # the camera
    *((0.0, y, PALM, 0.038) for y in (-0.026, 0.026)),
    *((0.0, y, HAND_LENGTH - 0.05, 0.033) for y in (-0.026, 0.026)),
    *((0.0, y, HAND_LENGTH - 0.02, 0.022) for y in (-0.034, 0.0, 0.034)),
    *((0.0, y, HAND_LENGTH + 0.002, 0.0185) for y in (-0.039, -0.0195, 0.0, 0.0195, 0.039)),
]
_SPHERES = np.array([*_FOOT, *_UPPER, *_FORE, *_HAND])
_ELBOW = len(_FOOT) + len(_UPPER) - 1
_WRIST = _ELBOW + len(_FORE)

_REACH = float(np.linalg.norm(_SPHERES[_WRIST + 1 :, :3], axis=1).max())
_LOWER = _REACH + math.hypot(*FOREARM)

# What any Piper model can reach, with room for calibration. Other arms have the same count of joints.
_ANY_LOW = np.array([-2.8, -0.15, -3.2, -2.1, -1.7, -3.2, -0.01])
_ANY_HIGH = np.array([2.8, 3.55, 0.15, 2.1, 1.7, 3.2, 0.11])


class PiperModel:
    radii: Array = _SPHERES[:, 3]
    moving = slice(len(_FOOT), None)
    levers: Array = np.array([*[_LOWER + math.hypot(*UPPER_ARM)] * 2, _LOWER, _REACH, _REACH, _REACH, 0.0])
    stroke = OPEN

    def sphere_centres(self, arms: Sequence[ArmSpec], poses: Array) -> Array:
        q = (poses + zero_offsets(arms)).reshape(len(poses), len(arms), PER_ARM)
        upper, fore, hand = _links(q, [arm.yaw for arm in arms])
        centres = np.empty((*q.shape[:2], len(_SPHERES), 3))
        centres[:] = _SPHERES[:, :3]
        for rotation, link, joint in (
            (upper, slice(len(_FOOT), _ELBOW + 1), 1),
            (fore, slice(_ELBOW + 1, _WRIST + 1), _ELBOW),
            (hand, slice(_WRIST + 1, None), _WRIST),
        ):
            centres[:, :, link] = _SPHERES[link, :3] @ rotation.swapaxes(-1, -2) + centres[:, :, joint, None]
        shoulders: Array = np.array([arm.mount for arm in arms]) + np.array([0, 0, SHOULDER_HEIGHT])
        return centres + shoulders[:, None]

    def fingertips(self, arm: ArmSpec, positions: Array) -> Array:
        return hand_point(arm, positions, FINGERTIPS)

    def fits(self, joints: Array) -> bool:
        return bool(((joints >= _ANY_LOW) & (joints <= _ANY_HIGH)).all(axis=1).mean() > 0.99)

    def hand_poses(self, angles: Array) -> tuple[Array, Array]:
        """The positions are those of the point between the fingertips, from the shoulder."""
        upper, fore, hand = _links(angles, [0.0])
        return upper[..., ::2] @ UPPER_ARM + fore[..., ::2] @ FOREARM + HAND_LENGTH * hand[..., 2], hand

    def jog_pose(self, angles: Array) -> Array:
        return kinematics.pose_of((0.0, 0.0), angles)

    def jog_angles(self, pose: Array) -> Array:
        return kinematics.inverse((0.0, 0.0), pose)


def hand_point(arm: ArmSpec, positions: Array, reach: float) -> Array:
    """Where the point of the hand's axis is that lies `reach` from the wrist's centre, in the frame of `arm.mount`."""
    upper, fore, hand = _links((positions + zero_offsets([arm]))[None], [arm.yaw])
    point: Array = (upper[..., ::2] @ UPPER_ARM + fore[..., ::2] @ FOREARM + reach * hand[..., 2])[0]
    return point + arm.mount + (0, 0, SHOULDER_HEIGHT)


def _links(q: Array, yaws: Sequence[float]) -> tuple[Array, Array, Array]:
    """The rotations of the upper arm, the forearm and the hand."""
    heading = _turn(q[..., 0] + yaws, 0, 1)
    upper = heading @ _turn(q[..., 1], 2, 0)
    fore = heading @ _turn(q[..., 1] + q[..., 2], 2, 0)
    hand = heading @ _turn(q[..., 1] + q[..., 2] + (math.pi / 2 - WRIST_RISE), 2, 0)
    return upper, fore, hand @ _turn(q[..., 3], 0, 1) @ _turn(q[..., 4], 2, 0) @ _turn(q[..., 5], 0, 1)


def _turn(angles: Array, first: int, second: int) -> Array:
    """Rotations that take one axis towards another."""
    cos, sin = np.cos(angles), np.sin(angles)
    turn = np.zeros((*angles.shape, 3, 3))
    turn[..., first, first] = turn[..., second, second] = cos
    turn[..., second, first], turn[..., first, second] = sin, -sin
    turn[..., 3 - first - second, 3 - first - second] = 1
    return turn
