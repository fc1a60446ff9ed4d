"""The way home: a straight line in joint space, at a crawl."""

import numpy as np

from predimem.core.profile import Profile
from predimem.core.units import Array, to_seconds

_PEAK = 1.5  # of the eased speed, over its mean


class Homing:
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
