"""Checks action chunks, finds where to enter each, and joins them into one continuous target.

Rows are due by the clock, but the robot is not always where the clock says.
"""

from typing import NamedTuple

import numpy as np

from predimem.core.messages import ActionChunk
from predimem.core.profile import Profile
from predimem.core.units import SECOND, Array, to_ns, to_seconds

BLEND = to_ns(0.12)  # the fade from one chunk to the next, so that the target never jumps
CREEP = 0.2  # of the slowest joint's speed limit: a gap between two slow chunks may close this fast
MAX_STEPS = 1000
# Policies overshoot a little. Further out than this share of a joint's range, the units are wrong.
RANGE_MARGIN = 0.1
BASE_MARGIN = 10  # the same, as a multiple of the base's speed limits
MAX_LAG = to_ns(0.25)  # of an arm behind its command
_STEP = to_ns(0.005)
_SAME = 1e-3  # rad


def action_width(profile: Profile) -> int:
    """The joints, and then the base's forward and turning speed. A chunk without those two leaves the base parked."""
    return len(profile.joints) + (2 if profile.base else 0)


def find_fault(chunk: ActionChunk, profile: Profile, *, values: bool = True) -> str:
    """Why the chunk cannot be executed, or an empty string."""
    actions, widths = chunk.actions, sorted({len(profile.joints), action_width(profile)})
    if actions.ndim != 2 or actions.shape[1] not in widths:
        needed = " or ".join(f"(steps, {width})" for width in widths)
        return f"the policy sent actions of shape {actions.shape}, and the robot needs {needed}"
    if len(actions) > MAX_STEPS or not 0 < chunk.period <= SECOND:
        return f"a chunk may have up to {MAX_STEPS} steps of up to 1 s, and has {len(actions)} of {chunk.period} ns"
    return _value_fault(actions, profile) if values else ""


def _value_fault(rows: Array, profile: Profile) -> str:
    if not np.isfinite(rows).all():
        return "the policy sent NaN or infinity"
    actions, speeds = np.hsplit(rows, [len(profile.joints)])
    if profile.base and speeds.size and (np.abs(speeds) > BASE_MARGIN * np.array(profile.base.speed)).any():
        return (
            f"the policy sent {np.abs(speeds).max():.3g} for the base, whose limits are "
            f"{profile.base.speed[0]:g} m/s and {profile.base.speed[1]:g} rad/s; check the policy's units"
        )
    low, high = profile.limit("min"), profile.limit("max")
    margin = RANGE_MARGIN * (high - low)
    for step, index in np.argwhere((actions < low - margin) | (actions > high + margin))[:1]:
        joint = profile.joints[index]
        return (
            f"the policy sent {actions[step, index]:.3g} for {joint.name}, whose range is "
            f"{joint.min:g} to {joint.max:g} {joint.unit}; check the policy's units"
        )
    return ""


def end_of(chunk: ActionChunk) -> int:
    return chunk.stamp + (len(chunk.actions) - 1) * chunk.period


def _sample(chunk: ActionChunk, now: int) -> Array:
    row, rest = divmod(min(now, end_of(chunk)) - chunk.stamp, chunk.period)
    here: Array = chunk.actions[row]
    return here + (chunk.actions[row + 1] - here) * (rest / chunk.period) if rest else here


class _Entered(NamedTuple):
    chunk: ActionChunk
    since: int  # when it took over
    top_speed: float  # of the arms' joints together, in rad/ns


class ChunkJoiner:
    """Skips the rows whose time has passed, and fades from each chunk into the next.

    Closing the gap between two chunks never makes the arms faster than they are inside those chunks.
    """

    def __init__(self, profile: Profile) -> None:
        self._arms = np.flatnonzero(~profile.is_gripper)
        self._creep = CREEP * float(profile.limit("speed")[self._arms].min(initial=np.inf)) / SECOND
        self._chunks: list[_Entered] = []
        self._last: tuple[int, Array] | None = None

    @property
    def newest(self) -> ActionChunk | None:
        return self._chunks[-1].chunk if self._chunks else None

    def add(self, chunk: ActionChunk, now: int) -> None:
        steps = np.linalg.norm(np.diff(chunk.actions[:, self._arms], axis=0), axis=1)
        self._chunks.append(_Entered(chunk, now, max(steps.max(initial=0) / chunk.period, self._creep)))

    def clear(self) -> None:
        self._chunks.clear()
        self._last = None

    def target(self, now: int) -> Array:
        top_speed = max(entered.top_speed for entered in self._chunks)
        while len(self._chunks) > 1 and now - self._chunks[1].since >= BLEND:
            del self._chunks[0]
        target = _sample(self._chunks[0].chunk, now).copy()
        for chunk, since, _ in self._chunks[1:]:
            share = (now - since) / BLEND
            target += (_sample(chunk, now) - target) * (share * share * (3 - 2 * share))
        if self._last:
            then, last = self._last
            step, reach = target[self._arms] - last, top_speed * max(0, now - then)
            if (length := np.linalg.norm(step)) > reach + 1e-9:
                target[self._arms] = last + step * (reach / length)
        self._last = now, target[self._arms]
        return target


def after_hold(chunk: ActionChunk, elapsed: int, held: int, position: Array, profile: Profile) -> int:
    """Skips only what was executed: of the time that the robot stood, only rows that also stand where it does."""
    times = np.append(np.arange(elapsed - held, elapsed, _STEP), elapsed)
    # A gripper's travel counts as much as the turn of a joint that takes as long.
    scale = profile.limit("speed").max() / profile.limit("speed")
    distance = np.abs((_rows(chunk, times, len(position)) - position) * scale).max(axis=1)
    return int(times[np.flatnonzero(distance <= distance.min() + _SAME)[-1]])


def while_moving(chunk: ActionChunk, elapsed: int, position: Array, velocity: Array, profile: Profile) -> int:
    """A policy that starts from the measured pose is behind by the arm's lag. Entering there would pull it back."""
    times = np.arange(elapsed, elapsed + MAX_LAG, _STEP, dtype=np.float64)
    velocity = velocity * ~profile.is_gripper
    gaps = (position - _rows(chunk, times, len(position))) * ~profile.is_gripper
    behind = gaps[0] @ velocity > _SAME * np.linalg.norm(velocity)
    distance = np.linalg.norm(gaps + velocity * to_seconds(profile.command_period) / 2, axis=1)  # by now
    return int(times[distance.argmin()]) if behind else elapsed


def _rows(chunk: ActionChunk, times: Array, joints: int) -> Array:
    last = len(chunk.actions) - 1
    places = np.minimum(times / chunk.period, last)
    rows = places.astype(int)
    here, following = chunk.actions[rows, :joints], chunk.actions[np.minimum(rows + 1, last), :joints]
    blended: Array = here + (following - here) * (places - rows)[:, None]
    return blended
