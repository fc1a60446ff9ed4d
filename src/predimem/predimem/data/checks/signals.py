"""Faults in one episode's times and joints."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from predimem.core.units import Array, to_ns, to_seconds
from predimem.data.episode_info import EpisodeInfo, Signals
from predimem.data.labels.hand_motion import POSE, arms_of, is_base
from predimem.data.recording.gaps import FrameTimes
from predimem.observation.skew import MAX_SKEW

JOINT_GAP = 0.1  # s, or three of their usual steps if that is longer
WIDEST_GRIPPER = 0.2  # m
FARTHEST_HAND = 5.0  # m
FASTEST_BASE = 5.0  # m/s and rad/s
NORMALISED = 100.0  # LeRobot's motors may count from minus this to this, over their calibrated range
# Up to which value a gripper's opening looks like which unit.
_GRIPPER_UNITS = (
    (1.05, "a share of its stroke"),
    (15, "an ARX gripper's motor angle"),
    (200, "millimetres"),
    (math.inf, "micrometres or encoder ticks"),
)


@dataclass(frozen=True)
class DataProblem:
    kind: str
    text: str


def listed(names: list[str], most: int = 4) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def normalised_guess(largest: float, source_format: str) -> str:
    """For joints that are not radians, and may not be degrees either. Nothing in a LeRobot dataset says which."""
    if largest > NORMALISED or not source_format.startswith("lerobot"):
        return ""
    guess = "LeRobot's -100 to 100 span each motor's range, and are not degrees: give --normalised with a --profile"
    return guess if largest == NORMALISED else f"{guess}; only if it was recorded with use_degrees, give --degrees"


def shape_fault(info: EpisodeInfo, signals: Signals) -> str:
    """What the other checks take for granted."""
    table = (len(signals.times), len(info.joints))
    if signals.times.ndim != 1 or not table[0] or {signals.joints.shape, signals.commands.shape} != {table}:
        return "its joints do not match their names and times"
    if signals.frame_times.shape != (info.frames,) or not info.cameras:
        return "its frames do not match their times"
    if not all(
        np.isfinite(times).all() and np.abs(times).max() < 1e6 for times in (signals.times, signals.frame_times)
    ):
        return "its times are not seconds from its start"
    return ""


def check_signals(info: EpisodeInfo, signals: Signals) -> Iterator[DataProblem]:
    yield from _frame_gaps(info, signals.frame_times)
    yield from _joint_gaps(signals.times, signals.frame_times)
    yield from _skew(info, signals)
    for what, table in (("joints", signals.joints), ("commands", signals.commands)):
        if (bad := ~np.isfinite(table)).any():
            names = listed([name for name, column in zip(info.joints, bad.T, strict=True) if column.any()])
            first = signals.times[bad.any(axis=1)][0]
            yield DataProblem("nan", f"its {what} hold NaN or infinity for {names}, first at {first:.2f} s")
    joints = [*_angles(info, signals.joints), *_units(info, signals.joints, "--gripper")]
    yield from joints or (
        DataProblem(found.kind, f"in its commands, {found.text}")
        for found in _units(info, signals.commands, "--gripper-command")
    )


def _frame_gaps(info: EpisodeInfo, times: Array) -> Iterator[DataProblem]:
    if (back := np.flatnonzero(np.diff(times) <= 0)).size:
        yield DataProblem("gap", f"its frames' times stand still or go back at {times[back[0]]:.2f} s")
        return
    stamps = [to_ns(time) for time in times.tolist()]
    counter = FrameTimes(to_ns(info.period), 0)
    for stamp in stamps:
        counter.add(stamp, stamp)
    if gaps := counter.gaps(stamps[-1]):
        longest, lost = max(gaps, key=lambda gap: gap.frames), sum(gap.frames for gap in gaps)
        where = f"{longest.frames} frames ({longest.frames * info.period:.2f} s) at {to_seconds(longest.at):.2f} s"
        many = f"{len(gaps)} gaps lack {lost} frames in all, the longest" if len(gaps) > 1 else "a gap lacks"
        yield DataProblem("gap", f"{many} {where}")


def _joint_gaps(times: Array, frame_times: Array) -> Iterator[DataProblem]:
    usual = float(np.median(np.diff(times))) if len(times) > 1 else 0.0
    during = np.concatenate([frame_times[:1], times.clip(frame_times[0], frame_times[-1]), frame_times[-1:]])
    steps = np.diff(during)
    if (gaps := steps > max(JOINT_GAP, 3 * usual)).any():
        many = f"{gaps.sum()} gaps, the longest" if gaps.sum() > 1 else "a gap"
        yield DataProblem(
            "gap", f"its joint states have {many} of {steps.max():.2f} s at {during[steps.argmax()]:.2f} s"
        )


def _skew(info: EpisodeInfo, signals: Signals) -> Iterator[DataProblem]:
    """Against the other cameras, as `doctor` measures it live."""
    if signals.camera_times.shape != (info.frames, len(info.cameras)):
        return
    offsets = np.median(np.nan_to_num(signals.camera_times - signals.frame_times[:, None]), axis=0)
    sane = sorted(offsets[np.abs(offsets) < 1], key=abs) or [0.0]
    usual = np.median(sane) if len(sane) > 2 else sane[0]
    for camera, offset, stamps in zip(info.cameras, offsets - usual, signals.camera_times.T, strict=True):
        if info.frames > 1 and (stamps == stamps[0]).all():
            yield DataProblem("skew", f"the stamps of {camera} never change, so its skew is unknown")
        elif abs(offset) > max(to_seconds(MAX_SKEW), info.period):
            yield DataProblem("skew", f"the stamps of {camera} have a skew of {offset:+.3f} s")


def _sizes(table: Array) -> Array:
    """One wild sample is no unit."""
    return np.percentile(np.abs(np.where(np.isfinite(table), table, 0)), 99, axis=0, method="lower")


def _angles(info: EpisodeInfo, joints: Array) -> Iterator[DataProblem]:
    sizes, units = _sizes(joints), dict(enumerate(info.units))
    angles = [column for own, _ in arms_of(info.joints) for column in own if units.get(column, "rad") == "rad"]
    if wide := [column for column in angles if sizes[column] > 2 * math.pi + 0.1]:
        largest, names = sizes[wide].max(), listed([info.joints[column] for column in wide])
        unit = "degrees; import with --degrees" if largest <= 720 else "thousandths of a degree, or encoder ticks"
        guess = normalised_guess(np.nanmax(np.abs(joints[:, wide])), info.origin.format if info.origin else "")
        guess = guess or f"{largest:.4g} looks like {unit}"
        yield DataProblem("units", f"the unit of {names} is not radians: {guess}")


def _units(info: EpisodeInfo, table: Array, option: str) -> Iterator[DataProblem]:
    sizes, units, arms = _sizes(table), dict(enumerate(info.units)), arms_of(info.joints)
    grippers = [column for _, fingers in arms for column in fingers if units.get(column, "m") == "m"]
    if wide := [column for column in grippers if sizes[column] > WIDEST_GRIPPER]:
        largest, names = sizes[wide].max(), listed([info.joints[column] for column in wide])
        guess = next(unit for limit, unit in _GRIPPER_UNITS if largest <= limit)
        remedy = f"import with {option} CLOSED OPEN"
        yield DataProblem("units", f"the unit of {names} is not metres: {largest:.4g} looks like {guess}; {remedy}")
    for name, size in zip(info.joints, sizes, strict=True):
        if (name in POSE[:3] and size > FARTHEST_HAND) or (is_base(name) and size > FASTEST_BASE):
            yield DataProblem("units", f"the unit of {name} is not SI: {size:.4g} looks like millimetres or degrees")
