"""The two Piper arms in closed form.

The world's x points away from the robot, y to its left and z up from the table top. A hand *pose* is
(x, y, z, pitch, roll): the point between the fingertips, how far the hand looks down, and its turn about its own axis.
A hand in such a pose faces away from its base, so joint 4 stays at zero and the wrist has no singularity.
"""

import math

import numpy as np

from predimem.core.units import Array
from predimem.motion import body

LEFT, RIGHT = 0, 1
ARMS = ("left", "right")
BASES = ((0.0, 0.29), (0.0, -0.29))
JOINT_RANGES = ((-2.618, 2.618), (0.0, 3.14), (-2.967, 0.0), (-1.745, 1.745), (-1.22, 1.22), (-2.094, 2.094))
OPEN = 0.07  # the gripper's full opening

SHOULDER_HEIGHT, UPPER_ARM, FOREARM = body.SHOULDER_HEIGHT, body.UPPER_ARM, body.FOREARM
WRIST_RISE, HAND_LENGTH = body.WRIST_RISE, body.HAND_LENGTH
CARRY_PITCH = math.radians(45)

_UPPER, _FORE = math.hypot(*UPPER_ARM), math.hypot(*FOREARM)
_UPPER_RISE, _FORE_RISE = math.atan2(UPPER_ARM[1], UPPER_ARM[0]), math.atan2(FOREARM[1], FOREARM[0])
_LOWER_LIMITS, _UPPER_LIMITS = np.array(JOINT_RANGES).T
_REACH = 0.52  # of the wrist; a straighter elbow would have to move too fast


def neutral(arm: int, pitch: float = CARRY_PITCH) -> Array:
    """The pose between skills: at the side of `cam_high`'s picture, clear of all furniture."""
    return np.array([0.215, math.copysign(0.18, BASES[arm][1]), 0.18, pitch, 0.0])


def bearing(arm: int, point: Array) -> float:
    """The direction of a point from the arm's base."""
    return math.atan2(point[1] - BASES[arm][1], point[0] - BASES[arm][0])


def turn_y(angle: float) -> Array:
    c, s = math.cos(angle), math.sin(angle)
    return np.array([[c, 0.0, s], [0.0, 1.0, 0.0], [-s, 0.0, c]])


def turn_z(angle: float) -> Array:
    c, s = math.cos(angle), math.sin(angle)
    return np.array([[c, -s, 0.0], [s, c, 0.0], [0.0, 0.0, 1.0]])


def orientation(arm: int, pose: Array) -> Array:
    """The hand's rotation in a pose. Its z points out of the fingers, which slide along its y."""
    return turn_z(bearing(arm, pose)) @ turn_y(pose[3] + math.pi / 2) @ turn_z(pose[4])


def forward(arm: int, joints: Array) -> tuple[Array, Array]:
    """The hand's position (3,) and rotation (3, 3) for any six joint angles."""
    q1, q2, q3, q4, q5, q6 = joints[:6].tolist()
    upper, fore = _UPPER_RISE - q2, _FORE_RISE - q2 - q3
    out = _UPPER * math.cos(upper) + _FORE * math.cos(fore)
    up = SHOULDER_HEIGHT + _UPPER * math.sin(upper) + _FORE * math.sin(fore)
    wrist = np.array([BASES[arm][0] + out * math.cos(q1), BASES[arm][1] + out * math.sin(q1), up])
    rotation = turn_z(q1) @ turn_y(q2 + q3 + math.pi / 2 - WRIST_RISE) @ turn_z(q4) @ turn_y(q5) @ turn_z(q6)
    return wrist + HAND_LENGTH * rotation[:, 2], rotation


def pose_of(arm: int, joints: Array) -> Array:
    """The pose of six joint angles; exact when joint 4 is at zero."""
    return np.array([*forward(arm, joints)[0], joints[1] + joints[2] + joints[4] - WRIST_RISE, joints[5]])


def inverse(arm: int, poses: Array) -> Array:
    """Joint angles (..., 6) for poses (..., 5), elbow up. A pose out of reach gets angles within the limits."""
    x, y, pitch = poses[..., 0] - BASES[arm][0], poses[..., 1] - BASES[arm][1], poses[..., 3]
    out = np.hypot(x, y) - HAND_LENGTH * np.cos(pitch)
    up = poses[..., 2] + HAND_LENGTH * np.sin(pitch) - SHOULDER_HEIGHT
    bend = np.arccos(np.clip((out**2 + up**2 - _UPPER**2 - _FORE**2) / (2 * _UPPER * _FORE), -1, 1))
    upper = np.arctan2(up, out) + np.arctan2(_FORE * np.sin(bend), _UPPER + _FORE * np.cos(bend))
    q2 = _UPPER_RISE - upper
    q3 = _FORE_RISE - (upper - bend) - q2
    joints = np.stack([np.arctan2(y, x), q2, q3, np.zeros_like(x), pitch + WRIST_RISE - q2 - q3, poses[..., 4]], -1)
    return np.asarray(np.clip(joints, _LOWER_LIMITS, _UPPER_LIMITS))


def within_reach(arm: int, pose: Array) -> Array:
    """The pose with its hand levelled as far as it takes to reach the point."""
    distance = math.hypot(pose[0] - BASES[arm][0], pose[1] - BASES[arm][1])
    pitch = float(pose[3])
    while pitch > 0:
        out, up = distance - HAND_LENGTH * math.cos(pitch), pose[2] + HAND_LENGTH * math.sin(pitch) - SHOULDER_HEIGHT
        if math.hypot(out, up) <= _REACH:
            break
        pitch -= 0.01
    return np.array([*pose[:3], pitch, pose[4]])
