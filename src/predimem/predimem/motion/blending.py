"""Joins an arm to a source of targets that may be anywhere, with no jump."""

import numpy as np

from predimem.core.profile import Profile
from predimem.core.units import Array, to_seconds

NEAR = 0.1  # rad: an arm and its source match when every joint is this close
CRAWL = 0.25  # rad/s, unless the profile has a homing speed


def arms_of(profile: Profile) -> list[slice]:
    """Each arm's joints, without the gripper that ends it."""
    ends = [*np.flatnonzero(profile.is_gripper).tolist(), len(profile.joints)]
    return [slice(last + 1, end) for last, end in zip([-1, *ends], ends, strict=False) if end > last + 1]


class Glide:
    """Crawls until the source is near. From then on it moves with the source, and the rest of the gap fades."""

    def __init__(self, profile: Profile, start: Array) -> None:
        self._step = (profile.driver.homing_speed if profile.driver else CRAWL) * to_seconds(profile.command_period)
        self._target: Array = start.copy()
        self._offset: Array | None = None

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
