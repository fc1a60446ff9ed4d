"""The robot's motion from one arming until it stands still again."""

import numpy as np

from predimem.core.messages import Command, Lease, Message
from predimem.core.profile import Profile
from predimem.core.robot_model import RobotModel
from predimem.core.units import NEVER, Array, to_ns, to_seconds
from predimem.motion.limiter import Limiter

PARKED = np.zeros(2)
MAX_BLOCKED = to_ns(2.0)
SETTLE = to_ns(0.1)  # the last command is repeated this long, so that it surely arrives
# How far an arm may trail its command: this many radians, and this many seconds at the joint's speed limit.
MAX_ERROR, MAX_DELAY = 0.15, 0.3


class ArmedMotion:
    """`follow` or `brake` is called once in each command period."""

    def __init__(self, profile: Profile, model: RobotModel, token: str, start: Array, now: int) -> None:
        self.token = token
        self.began = now
        self.limiter = Limiter(profile, start, model)
        self._profile = profile
        self._base = PARKED
        self._max_error = np.where(profile.is_gripper, np.inf, MAX_ERROR + MAX_DELAY * profile.limit("speed"))
        self._blocked_since = NEVER
        self._moved = now

    def follow(self, target: Array, now: int) -> None:
        joints = len(self._profile.joints)
        self.limiter.follow(target[:joints])
        self._steer(target[joints:] if len(target) > joints else PARKED, now)

    def brake(self, now: int) -> None:
        self.limiter.brake()
        self._steer(PARKED, now)

    def settled(self, now: int) -> bool:
        return now - self._moved >= SETTLE

    def excuse(self) -> None:
        """A person may lean on a bound for as long as they like."""
        self._blocked_since = NEVER

    def fault(self, measured: Array, now: int) -> str:
        if now - self._blocked_since > MAX_BLOCKED:
            return self.limiter.obstacle
        error = np.abs(measured - self.limiter.position)
        for index in np.flatnonzero(error > self._max_error)[:1]:
            name = self._profile.joints[index].name
            return f"{name} is {error[index]:.2f} rad from its command; the arm is blocked, or its commands are lost"
        return ""

    def messages(self, now: int) -> list[Message]:
        position = self.limiter.position
        return [Command(position), Lease(now, self.token, drive=True, clear=False, targets=position, base=self._base)]

    def _steer(self, wanted: Array, now: int) -> None:
        if base := self._profile.base:
            speed, change = np.array(base.speed), np.array(base.acceleration) * to_seconds(self._profile.command_period)
            self._base = wanted.clip(-speed, speed).clip(self._base - change, self._base + change)
        self._blocked_since = min(self._blocked_since, now) if self.limiter.obstacle else NEVER
        if self._base.any() or not self.limiter.at_rest:
            self._moved = now
