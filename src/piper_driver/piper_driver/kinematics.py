"""One Piper's kinematics in closed form, with the joint zeros of `geometry`'s chain.

`base` is the (x, y) of the arm's foot on the table. A hand *pose* is (x, y, z, pitch, roll): the point between the
fingertips, how far the hand looks down, and its turn about its own axis. A hand in such a pose faces away from its
base, so joint 4 stays at zero and the wrist has no singularity.
"""

import math

import numpy as np

from piper_driver.geometry import FOREARM, HAND_LENGTH, JOINT_RANGES, SHOULDER_HEIGHT, UPPER_ARM, WRIST_RISE
from predimem.core.units import Array

Base = tuple[float, float]

_UPPER, _FORE = math.hypot(*UPPER_ARM), math.hypot(*FOREARM)
_UPPER_RISE, _FORE_RISE = math.atan2(UPPER_ARM[1], UPPER_ARM[0]), math.atan2(FOREARM[1], FOREARM[0])
_LOWER_LIMITS, _UPPER_LIMITS = np.array(JOINT_RANGES).T
_REACH = 0.52  # of the wrist; a straighter elbow would have to move too fast


def turn_y(angle: float) -> Array:
    c, s = math.cos(angle), math.sin(angle)
    return np.array([[c, 0.0, s], [0.0, 1.0, 0.0], [-s, 0.0, c]])


def turn_z(angle: float) -> Array:
    c, s = math.cos(angle), math.sin(angle)
    return np.array([[c, -s, 0.0], [s, c, 0.0], [0.0, 0.0, 1.0]])


def bearing(base: Base, point: Array) -> float:
    """The direction of a point from the arm's base."""
    return math.atan2(point[1] - base[1], point[0] - base[0])


def orientation(base: Base, pose: Array) -> Array:
    """The hand's rotation in a pose. Its z points out of the fingers, which slide along its y."""
    return turn_z(bearing(base, pose)) @ turn_y(pose[3] + math.pi / 2) @ turn_z(pose[4])


def forward(base: Base, joints: Array) -> tuple[Array, Array]:
    """The hand's position (3,) and rotation (3, 3) for any six joint angles."""
    q1, q2, q3, q4, q5, q6 = joints[:6].tolist()
    upper, fore = _UPPER_RISE - q2, _FORE_RISE - q2 - q3
    out = _UPPER * math.cos(upper) + _FORE * math.cos(fore)
    up = SHOULDER_HEIGHT + _UPPER * math.sin(upper) + _FORE * math.sin(fore)
    wrist = np.array([base[0] + out * math.cos(q1), base[1] + out * math.sin(q1), up])
    rotation = turn_z(q1) @ turn_y(q2 + q3 + math.pi / 2 - WRIST_RISE) @ turn_z(q4) @ turn_y(q5) @ turn_z(q6)
    return wrist + HAND_LENGTH * rotation[:, 2], rotation


def pose_of(base: Base, joints: Array) -> Array:
    """The pose of six joint angles; exact when joint 4 is at zero."""
    return np.array([*forward(base, joints)[0], joints[1] + joints[2] + joints[4] - WRIST_RISE, joints[5]])


def poses_of(base: Base, joints: Array) -> Array:
    """As `pose_of`, for many joint vectors (poses, 6) at once, and with joint 4 taken as zero."""
    q1, q2, q3, _, q5, q6 = joints.T
    pitch = q2 + q3 + q5 - WRIST_RISE
    # In the arm's plane, as a complex number whose imaginary part is the height.
    hand = complex(*UPPER_ARM) * np.exp(-1j * q2) + complex(*FOREARM) * np.exp(-1j * (q2 + q3))
    hand += HAND_LENGTH * np.exp(-1j * pitch)
    x, y = base[0] + hand.real * np.cos(q1), base[1] + hand.real * np.sin(q1)
    return np.column_stack([x, y, hand.imag + SHOULDER_HEIGHT, pitch, q6])


def inverse(base: Base, poses: Array) -> Array:
    """Joint angles (..., 6) for poses (..., 5), elbow up. A pose out of reach gets angles within the limits."""
    x, y, pitch = poses[..., 0] - base[0], poses[..., 1] - base[1], poses[..., 3]
    out = np.hypot(x, y) - HAND_LENGTH * np.cos(pitch)
    up = poses[..., 2] + HAND_LENGTH * np.sin(pitch) - SHOULDER_HEIGHT
    bend = np.arccos(np.clip((out**2 + up**2 - _UPPER**2 - _FORE**2) / (2 * _UPPER * _FORE), -1, 1))
    upper = np.arctan2(up, out) + np.arctan2(_FORE * np.sin(bend), _UPPER + _FORE * np.cos(bend))
    q2 = _UPPER_RISE - upper
    q3 = _FORE_RISE - (upper - bend) - q2
    joints = np.stack([np.arctan2(y, x), q2, q3, np.zeros_like(x), pitch + WRIST_RISE - q2 - q3, poses[..., 4]], -1)
    return np.asarray(np.clip(joints, _LOWER_LIMITS, _UPPER_LIMITS))


def full_inverse(base: Base, position: Array, rotation: Array, near: float = 0.0) -> Array:
    """Six angles within the limits, elbow up, for any position and rotation of the hand: the wrist's three axes meet.

    Of the wrist's two solutions, it is the one with joint 4 nearer to `near`.
    """
    wrist = position - HAND_LENGTH * rotation[:, 2]
    heading = bearing(base, wrist)
    level = wrist + HAND_LENGTH * np.array([math.cos(heading), math.sin(heading), 0.0])
    q1, q2, q3 = inverse(base, np.array([*level, 0.0, 0.0]))[:3]  # a level hand with the same wrist
    rest = (turn_z(q1) @ turn_y(q2 + q3 + math.pi / 2 - WRIST_RISE)).T @ rotation
    q4 = math.atan2(rest[1, 2], rest[0, 2]) if math.hypot(rest[0, 2], rest[1, 2]) > 1e-6 else near
    options = [angle for angle in (q4 - math.pi, q4, q4 + math.pi) if _LOWER_LIMITS[3] <= angle <= _UPPER_LIMITS[3]]
    q4 = min(options, key=lambda angle: abs(angle - near))
    rest = turn_z(-q4) @ rest
    q5, q6 = math.atan2(rest[0, 2], rest[2, 2]), math.atan2(rest[1, 0], rest[1, 1])
    return np.asarray(np.clip([q1, q2, q3, q4, q5, q6], _LOWER_LIMITS, _UPPER_LIMITS))


def within_reach(base: Base, pose: Array) -> Array:
    """The pose with its hand levelled as far as it takes to reach the point."""
    distance = math.hypot(pose[0] - base[0], pose[1] - base[1])
    pitch = float(pose[3])
    while pitch > 0:
        out, up = distance - HAND_LENGTH * math.cos(pitch), pose[2] + HAND_LENGTH * math.sin(pitch) - SHOULDER_HEIGHT
        if math.hypot(out, up) <= _REACH:
            break
        pitch -= 0.01
    return np.array([*pose[:3], pitch, pose[4]])
