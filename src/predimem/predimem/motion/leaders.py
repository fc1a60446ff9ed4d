"""From the leader arms' poses to their followers' targets."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from predimem.core.messages import LeaderReading
from predimem.core.profile import Profile
from predimem.core.units import NEVER, Array, to_ns, to_seconds
from predimem.motion.approach import NEAR, Approach, arms_of
from predimem.motion.chunks import RANGE_MARGIN
from predimem.motion.limiter import Limiter

LEAP = 0.35  # rad: no hand moves a leader this far between two readings
SMOOTHING = 0.02  # seconds: readings do not come in step with commands
SAME_GRIP = 0.005  # metres


class LeaderTracker:
    """A leader is silent while it is still, so each arm has its own age, and a stale one is no fault."""

    def __init__(self, profile: Profile, counters: Counter[str]) -> None:
        self.warning = ""
        self._profile = profile
        self._counters = counters
        self._arms = arms_of(profile)
        self._is_gripper = profile.is_gripper
        self._low, self._high = profile.limit("min"), profile.limit("max")
        # A leader's handle may open further than its follower's fingers.
        self._margin = np.where(self._is_gripper, 1.0, RANGE_MARGIN) * (self._high - self._low)
        self._timeout = to_ns(profile.timeouts.joints)
        period = to_seconds(profile.command_period)
        self._share = period / (period + SMOOTHING)
        self._pose = np.full(len(profile.joints), np.nan)
        self._stamps = np.full(len(profile.joints), -NEVER)
        self.let_go()

    def let_go(self) -> None:
        """The next target starts from wherever the followers then are."""
        self._approaches: dict[int, Approach] = {}
        self._smooth = self._pose.copy()
        self._targets: Array | None = None
        self._gripping = np.zeros_like(self._is_gripper)
        self._sides = np.zeros_like(self._pose)  # of its follower's command, on which each leader's gripper has been

    def receive(self, reading: LeaderReading, now: int) -> None:
        pose = reading.positions
        if pose.shape != self._pose.shape:
            self._counters["malformed_leaders"] += 1
            return
        told = ~np.isnan(pose)
        if abs(now - reading.stamp) > self._timeout or (reading.stamp < self._stamps[told]).any():
            self._counters["late_leaders"] += 1
        elif len(wild := np.flatnonzero((pose < self._low - self._margin) | (pose > self._high + self._margin))):
            # What came just before it is doubtful too.
            self._counters["malformed_leaders"] += 1
            self._pose[told], self._stamps[told] = np.nan, -NEVER
            self.warning = f"the leader has {self._profile.joints[wild[0]].name} at {pose[wild[0]]:.3g}, out of range"
        else:
            pose, self.warning = pose.clip(self._low, self._high), ""
            for number, arm in enumerate(self._arms):
                if (np.abs(pose[arm] - self._pose[arm]) > LEAP).any():
                    self._approaches.pop(number, None)
            self._pose[told], self._stamps[told] = pose[told], min(now, reading.stamp)

    def mismatch(self, position: Array) -> str:
        """Why the leaders, where they were last heard, do not match the followers; or an empty string."""
        gaps = np.where(self._is_gripper, 0, self._pose - position)
        for index in np.flatnonzero(np.isnan(gaps))[:1]:
            return self.warning or f"no leader has told its {self._profile.joints[index].name}; move it a little"
        index = int(np.abs(gaps).argmax())
        if abs(gaps[index]) <= NEAR:
            return ""
        name = self._profile.joints[index].name
        return f"the leader's {name} is {gaps[index]:+.2f} rad from its follower's; bring it within {NEAR:g} rad"

    def is_stale(self, now: int) -> bool:
        fresh = self._fresh(now)
        return not any(fresh[arm].all() for arm in self._arms)

    def pause(self) -> None:
        """The followers brake. Grippers that have been picked up stay so."""
        self._approaches, self._targets = {}, None

    def target(self, now: int, limiter: Limiter) -> Array:
        """Called once in each command period. An arm whose leader is stale comes to rest."""
        fresh, rest = self._fresh(now), limiter.resting_place
        targets = rest.copy() if self._targets is None else self._targets.copy()
        self._smooth = np.where(np.isnan(self._smooth), self._pose, self._smooth)
        self._smooth += (self._pose - self._smooth) * self._share
        for number, arm in enumerate(self._arms):
            if fresh[arm].all():
                if number not in self._approaches:
                    self._approaches[number], self._smooth[arm] = Approach(self._profile, rest[arm]), self._pose[arm]
                targets[arm] = self._approaches[number].follow(self._smooth[arm])
            elif self._approaches.pop(number, None):
                targets[arm] = rest[arm]
        # A gripper keeps what it holds until its leader's comes to the same opening, or passes it.
        gaps = np.where(fresh & self._is_gripper, self._pose - limiter.position, np.nan)
        self._gripping |= (np.abs(gaps) <= SAME_GRIP) | (gaps * self._sides < 0)
        self._sides = np.where(np.isnan(gaps), self._sides, gaps)
        self._targets = np.where(self._gripping & fresh, self._pose, targets)
        return self._targets.clip(np.minimum(self._low, rest), np.maximum(self._high, rest))

    def _fresh(self, now: int) -> NDArray[np.bool_]:
        return self._stamps >= now - self._timeout
