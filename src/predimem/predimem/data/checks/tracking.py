"""Whether an episode's commands are the targets that its joints went to.

A joint may trail its target, sag a little, or be stopped by what it touches. It never moves far away from its target,
and only a gripper stays far from it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from predimem.core.units import Array
from predimem.data.checks.signals import WIDEST_GRIPPER, listed
from predimem.data.episode_info import EpisodeInfo, Signals
from predimem.data.labels.hand_motion import STROKE, arms_of, is_base, runs

STEP = 0.05  # s between the samples that are compared
MAX_LAG = 1.0  # s by which all joints may trail their commands
TRAIL, LEAD = 0.3, 0.1  # s by which one joint may be later than that, or earlier than its command
ANGLE, OPENING = 0.15, 0.015  # rad and m: the tolerances. What follows is in tolerances
RETREAT = 0.7  # by which a joint that is out of tolerance moves further out
FAR = 1.7  # from its command, for a joint that is held back
STILL = 0.02
ALIKE = 0.95  # a correlation
GLITCH = 0.15  # s of wild readings
BRIEF, STALL = 0.5, 2.0  # s
STALLED_JOINTS = 3  # a limit or a contact holds back one or two
HANDLE = 1.75  # times as far as its gripper, that a leader's handle may open

_GRASPS = re.compile(r"grip|finger|thumb|hand(?!_r?[xyz]$)|jaw|claw", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Tracking:
    """Each table is (samples, joints), at even steps. The base has speeds and no targets, and is never at fault."""

    names: tuple[str, ...]
    times: Array
    joints: Array
    commands: Array
    lag: int  # steps
    gripper: NDArray[np.bool_]  # (joints,)
    tolerance: Array  # (joints,), in the source's own units
    astray: NDArray[np.bool_]

    def proven_grippers(self) -> NDArray[np.bool_]:
        """Those that were seen to follow. One that never moves cannot show what its commands mean."""
        return np.asarray(self.gripper & ~self.astray.any(axis=0) & (np.ptp(self.joints, axis=0) > self.tolerance))


def command_fault(info: EpisodeInfo, signals: Signals) -> str:
    """Why no policy should learn the episode's commands, or an empty string."""
    # A generated episode's commands drove its simulator, and RoboMemArena's are worked out from its own steps.
    if not info.origin or info.origin.format == "robomemarena" or not info.joints:
        return ""
    if not (np.isfinite(signals.joints).all() and np.isfinite(signals.commands).all()):
        return ""  # another check's fault
    spans = [(0, info.frames)]
    if info.origin.rollout:  # the rest is never learned from, and may hold stops and faults
        spans = [(each.start, each.end) for each in info.stretches if each.start < min(each.end, info.frames)]
    for first, end in spans:
        times = signals.frame_times[first:end]
        rows = (signals.times >= times[0] - STEP) & (signals.times <= times[-1] + STEP)
        if rows.any():
            found = track(info.joints, signals.times[rows], signals.joints[rows], signals.commands[rows])
            if found.astray.any():
                return _describe(found)
    return ""


def track(names: tuple[str, ...], times: Array, joints: Array, commands: Array) -> Tracking:
    clock = np.arange(times.min(), times.max() + STEP / 2, STEP)
    joints, commands = (
        np.column_stack([np.interp(clock, times, column) for column in table.T]) for table in (joints, commands)
    )
    joints = np.median(_windows(joints, _steps(GLITCH), _steps(GLITCH)), axis=2)
    gripper = np.array([bool(_GRASPS.search(name)) for name in names])
    gripper[[column for _, fingers in arms_of(names) for column in fingers]] = True
    judged = np.array([not is_base(name) and not name.endswith(".vel") for name in names])
    sizes = np.abs(joints).max(axis=0)
    metres, widest = gripper & (sizes <= WIDEST_GRIPPER), sizes[judged & ~gripper].max(initial=0)
    radians = widest <= 4 * np.pi
    angle = ANGLE * (1 if radians else max(180, widest) / np.pi)
    tolerance = np.where(gripper, OPENING * np.where(metres, 1, np.maximum(sizes, 1) / STROKE), angle)

    lag = _lag((joints / tolerance)[:, judged & ~gripper], (commands / tolerance)[:, judged & ~gripper])
    delayed, recent = _delayed(commands, lag), _windows(commands, lag + _steps(TRAIL), _steps(LEAD))
    low, high = recent.min(axis=2) / tolerance, recent.max(axis=2) / tolerance
    # An angle and its command may be a whole turn apart.
    turns = np.where(radians & ~gripper, np.rint((joints - commands) / (2 * np.pi)), 0)
    position = (joints - 2 * np.pi * turns) / tolerance
    error, stopped = position - position.clip(low, high), high - low <= STILL

    astray = _held_back(error, position, judged & ~gripper, named=bool(gripper.any()))
    for column in np.flatnonzero(judged):
        own = error[:, column]
        for side in (1, -1):
            astray[:, column] |= _retreats(side * own > 1, side * joints[:, column] / tolerance[column], RETREAT)
        astray[:, column] |= _retreats(stopped[:, column], np.abs(own), 1)
        moves = min(np.ptp(joints[:, column]), np.ptp(delayed[:, column])) > tolerance[column]
        if moves and _correlation(joints[:, column], delayed[:, column]) < -ALIKE:
            astray[:, column] |= np.abs(own) > 1
    # A squeeze can hide any command towards closed, but nothing keeps a gripper from opening.
    reach = np.where(metres, joints.max(axis=0).clip(min=0), np.maximum(sizes, 1))
    beyond = (low > HANDLE * reach / tolerance + 1) | (metres & (high < -STROKE / OPENING))
    beyond[-_steps(MAX_LAG) :] &= (metres & (np.abs(commands) > WIDEST_GRIPPER))[-_steps(MAX_LAG) :]  # or on its way
    astray |= gripper & beyond
    return Tracking(names, clock, joints, commands, lag, gripper, tolerance, astray)


def _steps(seconds: float) -> int:
    return round(seconds / STEP)


def _windows(table: Array, before: int, after: int) -> Array:
    """(samples, joints, the samples around each)"""
    return sliding_window_view(np.pad(table, [(before, after), (0, 0)], "edge"), before + after + 1, axis=0)


def _delayed(table: Array, steps: int) -> Array:
    return table.take(np.arange(len(table)) - steps, axis=0, mode="clip")


def _lag(joints: Array, commands: Array) -> int:
    """In steps. It goes by speeds, which an offset leaves alone."""
    moved, asked = (np.tanh(np.diff(table, axis=0) / STEP) for table in (joints, commands))
    return min(range(_steps(MAX_LAG) + 1), key=lambda steps: np.square(moved - _delayed(asked, steps)).sum())


def _correlation(first: Array, second: Array) -> float:
    return float(np.corrcoef(first, second)[0, 1]) if min(np.ptp(first), np.ptp(second)) > 1e-9 else 0.0


def _retreats(where: NDArray[np.bool_], values: Array, least: float) -> NDArray[np.bool_]:
    """The runs of `where` in which the values rise by more than `least`."""
    found = np.zeros_like(where)
    for first, last in runs(where):
        own = values[first : last + 1]
        found[first : last + 1] = (own - np.minimum.accumulate(own)).max() > least
    return found


def _held_back(error: Array, position: Array, arm: NDArray[np.bool_], *, named: bool) -> NDArray[np.bool_]:
    """Joints that come no nearer to their commands: one for most of the episode, or several for seconds."""
    later = (np.arange(len(error)) + _steps(TRAIL)).clip(max=len(error) - 1)
    far = arm & (np.abs(error) > FAR) & (np.abs(error[later]) > np.abs(error) - 0.1)
    mostly = far.sum(axis=0) > max(len(error) / 2, _steps(BRIEF))
    if not named and mostly.sum() <= 2:  # they may be the grippers
        mostly[:] = False
    resting = arm & (np.abs(error) > 1) & (np.abs(position[later] - position) < 0.1)
    stalled = resting.sum(axis=1) >= STALLED_JOINTS
    return np.asarray((far & mostly) | (resting & stalled[:, None] & (stalled.sum() > _steps(STALL))))


def _describe(found: Tracking) -> str:
    columns = np.flatnonzero(found.astray.any(axis=0)).tolist()
    distance = np.where(found.astray, np.abs(found.joints - found.commands), -1)
    # A joint that moves shows the cause best.
    motion = np.ptp(found.joints, axis=0) / found.tolerance
    column = max(columns, key=lambda each: (not found.gripper[each], motion[each]))
    row = int(distance[:, column].argmax())
    name, joint, command = found.names[column], found.joints[row, column], found.commands[row, column]
    cause = next((f", {text}" for text in _causes(found, column, row)), "")
    remedy = "no policy may learn them; import with --next-state"
    if found.gripper[columns].all():
        remedy += ", or with --gripper-command CLOSED OPEN if theirs are other units"
    return (
        f"its commands are not the targets of {listed([found.names[each] for each in columns])}: at "
        f"{found.times[row]:.1f} s {name} is at {joint:.3g} and commanded to {command:.3g}{cause}"
        f"; {remedy}"
    )


def _causes(found: Tracking, column: int, row: int) -> Iterator[str]:
    """The likeliest first."""
    joint, command, tolerance = found.joints[:, column], found.commands[:, column], found.tolerance[column]
    astray = found.astray[:, column]
    if np.ptp(joint[astray]) < RETREAT * tolerance and np.ptp(command[astray]) > tolerance:
        yield "as if the follower had stopped"
    for first, last in runs(np.abs(command - command[row]) <= STILL * tolerance):
        own = slice(first, last + 1)
        if astray[own].sum() > 0.8 * astray.sum() and np.ptp(joint[own]) > RETREAT * tolerance:
            yield f"as if a leader had stopped at {found.times[first]:.1f} s"
    small = np.ptp(command) and np.abs(command).mean() < np.abs(joint).mean() / 4
    if small and _correlation(np.diff(joint, append=joint[-1]), command) > 0.5:
        yield "as if they were deltas"
    if np.ptp(joint) > tolerance / 2 and abs(_correlation(joint, delayed := _delayed(command, found.lag))) > ALIKE:
        slope, offset = np.polyfit(joint, delayed, 1)
        if abs(slope + 1) < 0.1:
            yield "as if they had the other sign"
        elif abs(slope - 1) < 0.1 and abs(offset) > tolerance:
            yield f"as if they were offset by {offset:.2g}"
        elif abs(slope - 1) > 0.1 and abs(offset) < tolerance * max(1, slope):
            yield f"as if they were scaled by {float(f'{slope:.3g}'):g}"
    for name, other in zip(found.names, found.joints.T, strict=True):
        moves = name != found.names[column] and min(np.ptp(other), np.ptp(command)) > tolerance
        if moves and np.median(np.abs(other - command)) < tolerance and _correlation(other, command) > 0.8:
            yield f"as if they were those of {name}"
    if small:
        yield "as if they were deltas"
