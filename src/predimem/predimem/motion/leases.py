"""What `motion` knows of the arms' driver and the base's watchdog, and the leases that end its hold on them."""

import numpy as np

from predimem.core.messages import BaseCommand, BaseStatus, DriverState, DriverStatus, Lease, Message
from predimem.core.profile import Profile
from predimem.core.units import NEVER, Array, to_ns
from predimem.motion.armed_motion import PARKED

SAME_GRIP = 0.003  # metres
STAND_IN = to_ns(1.0)  # for how long `motion` stops the base itself when the watchdog falls silent


class DriverLeases:
    def __init__(self, profile: Profile, *, emulated: bool) -> None:
        self.arms = DriverStatus(-NEVER, "", DriverState.DISARMED, "", following=False, emulated=emulated)
        self._base = BaseStatus(-NEVER, "")
        self._profile = profile
        self._emulated = emulated
        self._timeout = to_ns(profile.timeouts.driver)
        self._returned = self._cleared = ""  # tokens
        self._driven = -NEVER
        self._left: tuple[Array, Array] | None = None  # the last command, and the joints at that time

    def receive(self, message: Message, now: int) -> None:
        if isinstance(message, DriverStatus) and self.arms.stamp <= message.stamp <= now:
            self.arms = message
        elif isinstance(message, BaseStatus) and self._base.stamp <= message.stamp <= now:
            self._base = message

    @property
    def fault(self) -> str:
        """The driver's latched fault, unless the operator has cleared it."""
        return self.arms.problem if self.arms.state == DriverState.FAULT and self.arms.token != self._cleared else ""

    @property
    def busy(self) -> bool:
        """Whether the driver has yet to come to rest with a token that is free."""
        return self.arms.state != DriverState.DISARMED or self.arms.token == self._returned

    def hazard(self, now: int) -> str:
        """Why the robot must not be driven now, or an empty string."""
        if abs(now - self.arms.stamp) > self._timeout:
            return "the driver is silent"
        if self.arms.emulated != self._emulated:
            return "a real and an emulated robot share this ROS domain; give one of them another"
        if len(self.arms.firmware) not in (0, len(self._profile.arms)):
            return "the driver has another number of arms; give every node the same profile"
        if self.fault or (self.arms.state == DriverState.DISARMED and self.arms.problem):
            return self.arms.problem
        if self._profile.base:
            return "base_watchdog is silent" if now - self._base.stamp > self._timeout else self._base.problem
        return ""

    def starting_pose(self, measured: Array) -> Array:
        """The measured pose, but with each gripper's standing command: starting from its opening would loosen it."""
        start, grippers = measured.copy(), self._profile.is_gripper
        if self._left:  # for a driver that has been restarted
            command, then = self._left
            start = np.where(grippers & (np.abs(measured - then) < SAME_GRIP), command, start)
        if len(grips := np.array(self.arms.grips)) == grippers.sum():
            start[grippers] = np.where(np.isfinite(grips), grips, start[grippers])
        return start

    def give_back(self, token: str, command: Array, measured: Array) -> None:
        self._returned, self._left = token, (command, measured)

    def clear(self) -> None:
        if self.arms.state == DriverState.FAULT:
            self._cleared = self.arms.token

    def messages(self, now: int, *, driving: bool) -> list[Message]:
        """A lease is repeated until the driver answers it with a new token."""
        sent: list[Message] = []
        token, faulted = self.arms.token, self.arms.state == DriverState.FAULT
        if token and token == (self._cleared if faulted else self._returned):
            sent.append(Lease(now, token, drive=False, clear=faulted, targets=np.empty(0), base=PARKED))
        self._driven = now if driving else self._driven
        if self._profile.base and now - self._base.stamp > self._timeout and now - self._driven < STAND_IN:
            sent.append(BaseCommand(PARKED))
        return sent
