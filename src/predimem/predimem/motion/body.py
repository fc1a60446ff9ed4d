"""Where the Piper arms are, as spheres, for many poses at once."""

import math
from collections.abc import Sequence

import numpy as np

from predimem.core.hardware import PER_ARM, ArmSpec
from predimem.core.units import Array

# The chain with every joint at zero, as (forward, up), for firmware before S-V1.6-3.
SHOULDER_HEIGHT = 0.123
UPPER_ARM = (-0.28358, 0.02873)
FOREARM = (0.24788, 0.04375)
WRIST_RISE = math.radians(5)  # joint 4's axis points this far above level
HAND_LENGTH = 0.211  # from the wrist's centre to between the fingertips
FLANGE, FINGERTIPS = 0.091, 0.225  # from there to the flange, and to the fingers' ends
# Later firmware counts joints 2 and 3 of the same arm from zeros that lie 2° away.
_NEW_ZEROS_FROM = "S-V1.6-3"
_NEW_ZEROS = np.radians([0, 2, -2, 0, 0, 0, 0])

# Each sphere is (x, y, z, radius) in its link's frame. The fingers count as fully open, so a grip needs no check.
_FOOT = [(0.0, 0.0, 0.04 - SHOULDER_HEIGHT, 0.062), (0.0, 0.0, 0.0, 0.058)]
_UPPER = [(share * UPPER_ARM[0], 0.0, share * UPPER_ARM[1], 0.05) for share in (0.22, 0.48, 0.74, 1.0)]
_FORE = [(share * FOREARM[0], 0.0, share * FOREARM[1], 0.046) for share in (0.25, 0.5, 0.75, 1.0)]
_HAND = [
    (0.0, 0.0, 0.045, 0.035),
    (0.0, 0.0, 0.085, 0.035),
    (-0.028, 0.0, HAND_LENGTH - 0.105, 0.03),  # the camera
    *((0.0, y, HAND_LENGTH - 0.094, 0.038) for y in (-0.026, 0.026)),
    *((0.0, y, HAND_LENGTH - 0.05, 0.033) for y in (-0.026, 0.026)),
    *((0.0, y, HAND_LENGTH - 0.02, 0.022) for y in (-0.034, 0.0, 0.034)),
    *((0.0, y, HAND_LENGTH + 0.002, 0.0185) for y in (-0.039, -0.0195, 0.0, 0.0195, 0.039)),
]
_SPHERES = np.array([*_FOOT, *_UPPER, *_FORE, *_HAND])
_ELBOW = len(_FOOT) + len(_UPPER) - 1
_WRIST = _ELBOW + len(_FORE)

RADII: Array = _SPHERES[:, 3]
MOVING = slice(len(_FOOT), None)  # the foot stands on the table

_REACH = float(np.linalg.norm(_SPHERES[_WRIST + 1 :, :3], axis=1).max())
_LOWER = _REACH + math.hypot(*FOREARM)
# For each joint, the most that any sphere moves for a radian of it. The gripper moves none.
LEVERS: Array = np.array([*[_LOWER + math.hypot(*UPPER_ARM)] * 2, _LOWER, _REACH, _REACH, _REACH, 0.0])


def zero_offsets(arms: Sequence[ArmSpec]) -> Array:
    """What to add to a joint vector, as these arms report it, to get the angles of the chain above."""
    return np.array([_NEW_ZEROS * (arm.firmware >= _NEW_ZEROS_FROM) for arm in arms]).ravel()


def hand_point(arm: ArmSpec, positions: Array, reach: float) -> Array:
    """Where the point of the hand's axis is that lies `reach` from the wrist's centre, in the frame of `arm.mount`."""
    upper, fore, hand = _links((positions + zero_offsets([arm]))[None], [arm.yaw])
    point: Array = (upper[..., ::2] @ UPPER_ARM + fore[..., ::2] @ FOREARM + reach * hand[..., 2])[0]
    return point + arm.mount + (0, 0, SHOULDER_HEIGHT)


def sphere_centres(arms: Sequence[ArmSpec], poses: Array) -> Array:
    """Centres (poses, arms, spheres, 3) for joint vectors (poses, joints)."""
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


def hand_poses(angles: Array) -> tuple[Array, Array]:
    """For one arm's joints (poses, 6): the point between its fingertips, from its shoulder, and the hand's rotation."""
    upper, fore, hand = _links(angles, [0.0])
    return upper[..., ::2] @ UPPER_ARM + fore[..., ::2] @ FOREARM + HAND_LENGTH * hand[..., 2], hand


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
