"""Slow approaches, with no jump: home, and to a source of targets that may be anywhere."""

import numpy as np

from predimem.core.profile import Profile
from predimem.core.units import Array, to_seconds

_PEAK = 1.5  # of the eased speed, over its mean
NEAR = 0.1  # rad: an arm and its source match when every joint is this close
CRAWL = 0.25  # rad/s, unless the profile has a homing speed


class Homing:
    """A straight line in joint space."""

    def __init__(self, profile: Profile, start: Array, speed: float) -> None:
        homes = [now if joint.home is None else joint.home for joint, now in zip(profile.joints, start, strict=True)]
        self._start, self._goal = start, np.array(homes)
        seconds = (np.abs(self._goal - start) / np.minimum(speed, profile.limit("speed"))).max()
        self._periods = max(1.0, _PEAK * seconds / to_seconds(profile.command_period))
        self._done = 0

    def next_target(self) -> Array:
        self._done += 1
        share = min(1.0, self._done / self._periods)
        target: Array = self._start + (self._goal - self._start) * share * share * (3 - 2 * share)
        return target

    def arrived(self, position: Array) -> bool:
        return bool(np.abs(position - self._goal).max() < 1e-6)


def arms_of(profile: Profile) -> list[slice]:
    """Each arm's joints, without the gripper that ends it."""
    ends = [*np.flatnonzero(profile.is_gripper).tolist(), len(profile.joints)]
    return [slice(last + 1, end) for last, end in zip([-1, *ends], ends, strict=False) if end > last + 1]


class Approach:
    """Crawls until the source is near. From then on it moves with the source, and the rest of the gap fades."""

    def __init__(self, profile: Profile, start: Array) -> None:
        self._step = (profile.driver.homing_speed if profile.driver else CRAWL) * to_seconds(profile.command_period)
        self._target: Array = start.copy()
        self._offset: Array | None = None

    @property
    def crawls(self) -> bool:
        return self._offset is None

    @property
    def joined(self) -> bool:
        return self._offset is not None and not self._offset.any()

    def follow(self, wanted: Array) -> Array:
        """Called once in each command period."""
        gap = wanted - self._target
        if self._offset is None and (distance := np.abs(gap).max()) > NEAR:
            self._target = self._target + gap * min(1.0, self._step / distance)
            return self._target
        offset = -gap if self._offset is None else self._offset
        self._offset = offset - offset.clip(-self._step, self._step)
        target: Array = wanted + self._offset
        self._target = target
        return target
