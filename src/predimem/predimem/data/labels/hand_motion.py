"""From an episode's noisy joints to the smooth motion of each hand."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from predimem.core.hardware import ARM_JOINTS, DEFAULT_MODEL, PER_ARM
from predimem.core.units import Array
from predimem.data.episode_info import EpisodeInfo, Signals
from predimem.runtime.registry import find_robot_model

STEP = 0.02  # s between the samples of a `Hand`
SMOOTHING = 0.07  # s: leaves 3 % of a tremor at 6 Hz, and 91 % of a movement at 1 Hz
STROKE = 0.07  # m: what a gripper's range counts as, if its unit is not known
LEVER = 0.3  # m that a hand moves for a radian of a joint, on an arm that we have no model of
# Columns, among the joints or the facts, that give a hand's pose directly: metres, and a rotation vector.
POSE = ("ee_x", "ee_y", "ee_z", "ee_rx", "ee_ry", "ee_rz")


@dataclass(frozen=True, eq=False)
class Hand:
    """Sampled every `STEP`."""

    position: Array  # (samples, 3) metres; without a model of the arm, (samples, its joints) times `LEVER`
    turned: Array  # (samples, 3): the sum of the small rotations so far, in radians
    opening: Array  # (samples,) metres


@dataclass(frozen=True, eq=False)
class RobotMotion:
    times: Array
    hands: list[Hand]
    base: Array  # (samples,): the larger of its speeds; zero without one


def is_gripper(name: str) -> bool:
    return "grip" in name.lower() or "finger" in name.lower()


def is_base(name: str) -> bool:
    return name.lower().startswith("base_")


def arms_of(names: Sequence[str]) -> list[tuple[list[int], list[int]]]:
    """Each arm's columns: its joints, and the gripper's that follow them."""
    columns = [index for index, name in enumerate(names) if not is_base(name) and name not in POSE]
    grippers = {index for index in columns if is_gripper(names[index])}
    if not grippers and len(columns) % PER_ARM == 0:  # AgileX's `joint0` to `joint6`
        grippers = set(columns[ARM_JOINTS::PER_ARM])
    arms: list[tuple[list[int], list[int]]] = []
    for index in columns:
        if not arms or (arms[-1][1] and index not in grippers):
            arms.append(([], []))
        arms[-1][index in grippers].append(index)
    return arms


def motion_of(info: EpisodeInfo, signals: Signals) -> RobotMotion:
    """Nothing is smoothed yet but single wrong samples. An episode with too few samples has no hands."""
    start, end = float(signals.frame_times[0]), float(signals.frame_times[-1])
    clock = start + STEP * np.arange(math.ceil((end - start) / STEP) + 1)
    times, joints = _usable(signals.times, signals.joints)
    if len(times) < 3 or len(clock) < 3:
        return RobotMotion(clock, [], np.zeros(len(clock)))
    pose = _given_pose(info, signals)
    model = find_robot_model(DEFAULT_MODEL)
    hands: list[Hand] = []
    for moving, gripper in arms_of(info.joints) or [([], [])]:
        angles, when = despike(joints[:, moving]), times
        if pose is not None and not hands:
            when, position, turned = pose[0], despike(pose[1][:, :3]), _turned(_rotations(pose[1][:, 3:]))
        elif (len(moving), len(gripper)) == (ARM_JOINTS, 1) and model.fits(joints[:, moving + gripper]):
            position, rotations = model.hand_poses(angles)
            turned = _turned(rotations)
        else:
            position, turned = _joint_space(angles)
        opening = _resample(times, _opening(despike(joints[:, gripper]))[:, None], clock)[:, 0]
        hands.append(Hand(_resample(when, position, clock), _resample(when, turned, clock), opening))
    base = _resample(times, joints[:, [is_base(name) for name in info.joints]], clock)
    return RobotMotion(clock, hands, np.abs(smooth(base, 0.1)).max(axis=1, initial=0))


def smooth(values: Array, seconds: float) -> Array:
    """A Gaussian filter along the first axis. It looks both ways, so that it delays nothing."""
    reach = math.ceil(3 * seconds / STEP)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) * STEP / seconds) ** 2)
    padded = np.pad(values, [(reach, reach)] + [(0, 0)] * (values.ndim - 1), mode="symmetric")
    return np.asarray(sliding_window_view(padded, len(kernel), axis=0) @ (kernel / kernel.sum()))


def rate(values: Array) -> Array:
    """Per second, smoothed."""
    return np.asarray(np.gradient(smooth(values, SMOOTHING), STEP, axis=0))


def speed(values: Array) -> Array:
    return np.asarray(np.linalg.norm(rate(values).reshape(len(values), -1), axis=1))


def runs(mask: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The first and last sample of each run of true values."""
    edges = np.flatnonzero(np.diff(np.concatenate([[False], mask, [False]])))
    return list(zip(edges[::2].tolist(), (edges[1::2] - 1).tolist(), strict=True))


def _usable(times: Array, values: Array) -> tuple[Array, Array]:
    """Finite samples in order of time. A column that is never finite counts as still."""
    values = np.where(np.isfinite(values).any(axis=0), values, 0.0)
    finite = np.isfinite(times) & np.isfinite(values).all(axis=1)
    rising, first = np.unique(times[finite], return_index=True)
    return rising, values[finite][first]


def _given_pose(info: EpisodeInfo, signals: Signals) -> tuple[Array, Array] | None:
    for names, times, table in (
        (info.joints, signals.times, signals.joints),
        (info.facts, signals.frame_times, signals.facts),
    ):
        if set(POSE) <= set(names):
            pose = _usable(times, table[:, [names.index(name) for name in POSE]])
            return pose if len(pose[0]) >= 3 else None
    return None


def despike(values: Array) -> Array:
    """Without single wild samples, along the first axis."""
    if len(values) < 3:
        return values
    median = np.median([values[:-2], values[1:-1], values[2:]], axis=0)
    return np.concatenate([median[:1], median, median[-1:]])


def _resample(times: Array, values: Array, clock: Array) -> Array:
    """The mean over each step, so that a fast signal's noise averages out instead of folding down."""
    fine = (clock[:, None] + STEP * np.linspace(-0.375, 0.375, 4)).ravel()
    columns = [np.interp(fine, times, column).reshape(-1, 4).mean(axis=1) for column in values.T]
    return np.column_stack([np.zeros((len(clock), 0)), *columns])


def _opening(fingers: Array) -> Array:
    """Two fingers may count in opposite directions. Values that cannot be metres are scaled by their range."""
    opening = fingers[:, 0] if fingers.shape[1] == 1 else np.abs(fingers).sum(axis=1)
    largest = np.abs(opening).max()
    if largest <= 0.2:
        return opening
    # By the largest value too, or the noise of a gripper that is never used would fill the stroke.
    return np.asarray(opening * STROKE / max(np.ptp(opening), largest, 1.0))


def _joint_space(angles: Array) -> tuple[Array, Array]:
    """The last three joints stand for the hand's rotation, and those before them for its position."""
    if np.abs(angles).max(initial=0) > 4 * math.pi:
        angles = np.radians(angles)
    angles = np.unwrap(angles, axis=0)
    if angles.shape[1] < 5:
        return LEVER * angles, np.zeros((len(angles), 3))
    return LEVER * angles[:, :-3], angles[:, -3:]


def _rotations(vectors: Array) -> Array:
    """Rodrigues' formula."""
    angle = np.linalg.norm(vectors, axis=1)[:, None, None]
    cross = np.cross(np.eye(3), vectors[:, None, :])
    half = np.sinc(angle / (2 * math.pi))
    return np.asarray(np.eye(3) + np.sinc(angle / math.pi) * cross + half**2 / 2 * cross @ cross)


def _turned(rotations: Array) -> Array:
    turns = rotations[1:] @ rotations[:-1].transpose(0, 2, 1)
    skew = (turns - turns.transpose(0, 2, 1)) / 2
    return np.vstack([np.zeros(3), np.cumsum(skew[:, [2, 0, 1], [1, 2, 0]], axis=0)])
