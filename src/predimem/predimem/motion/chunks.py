"""Checks action chunks, and joins them into one continuous target."""

from typing import NamedTuple

import numpy as np

from predimem.core.messages import ActionChunk
from predimem.core.profile import Profile
from predimem.core.units import SECOND, Array, to_ns

BLEND = to_ns(0.12)
CREEP = 0.2  # of the slowest joint's speed limit: a gap between two slow chunks may close this fast
MAX_STEPS = 1000
# Policies overshoot a little. Further out than this share of a joint's range, the units are wrong.
RANGE_MARGIN = 0.1
BASE_MARGIN = 10  # the same, as a multiple of the base's speed limits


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
