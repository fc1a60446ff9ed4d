"""The base's own gate. A base keeps its last speed, so silence alone would not stop it."""

from collections.abc import Callable

import numpy as np

from predimem.core.component import Component
from predimem.core.hardware import BaseSpec
from predimem.core.messages import BaseCommand, BaseStatus, DriverState, DriverStatus, Lease, Message, Odometry
from predimem.core.profile import Timeouts
from predimem.core.units import NEVER, to_ns
from predimem.motion.armed_motion import PARKED

PERIOD = to_ns(0.02)
RUN_OUT = to_ns(1.0)  # zeros are sent this long; after that a joystick may have the topic
RUNAWAY = 2.0  # a measured speed this many times the limit is no longer ours


class BaseWatchdog(Component):
    """Passes on the speeds in `motion`'s lease, while that and the armed driver and the base are all fresh."""

    inputs = (Lease, DriverStatus, Odometry)

    def __init__(self, base: BaseSpec, timeouts: Timeouts) -> None:
        super().__init__()
        self.bus_fault: Callable[[int], str] = lambda now: ""
        self._base = base
        self._speed = np.array(base.speed)
        self._timeout, self._odometry_timeout = to_ns(timeouts.driver), to_ns(timeouts.joints)
        self._lease: Lease | None = None
        self._driver: DriverStatus | None = None
        self._odometry: Odometry | None = None
        self._serving = ""  # the token of the lease that it obeys
        self._tripped = ("", "")  # a token that it will not obey again, and why
        self._until = -NEVER
        self._closed = False

    @property
    def wake(self) -> int:
        return 0

    def close(self) -> None:
        """From now on it only stops the base."""
        self._closed = True

    def receive(self, message: Message, now: int) -> None:
        if isinstance(message, Odometry):
            self._odometry = message
        elif isinstance(message, DriverStatus):
            self._driver = message
        elif isinstance(message, Lease) and self._driver and message.token == self._driver.token:
            newest = self._lease.stamp if self._lease and self._lease.token == message.token else -NEVER
            self._lease = message if newest <= message.stamp <= now else self._lease

    def step(self, now: int) -> list[Message]:
        lease, driver, problem = self._lease, self._driver, self._problem(now)
        armed = bool(lease and lease.drive and driver and driver.state == DriverState.ARMED)
        if lease and driver and armed and lease.token == driver.token != self._tripped[0]:
            self._serving = lease.token
            if reason := problem or self._lease_problem(lease, driver, now):
                self._tripped = (lease.token, reason)
                self.counters["trips"] += 1
        else:
            self._serving = ""
        if driver and driver.token == self._tripped[0] and driver.state == DriverState.ARMED:
            problem, self._serving = self._tripped[1], ""
        self.warning = problem
        if lease and self._serving:
            self._until = now + RUN_OUT
            return [BaseCommand(lease.base), BaseStatus(now, problem)]
        return [*([BaseCommand(PARKED)] if now < self._until else []), BaseStatus(now, problem)]

    def _problem(self, now: int) -> str:
        odometry, bus_fault = self._odometry, self.bus_fault(now)
        if self._closed:
            return "the base's watchdog is shutting down"
        if odometry is None or now - odometry.stamp > self._odometry_timeout:
            return f"the base sends no odometry on {self._base.odometry}"
        if not (np.abs(odometry.velocity) <= RUNAWAY * self._speed).all():
            return "the base's odometry is NaN, or far above its speed limit"
        return bus_fault

    def _lease_problem(self, lease: Lease, driver: DriverStatus, now: int) -> str:
        if max(abs(now - lease.stamp), abs(now - driver.stamp)) > self._timeout:
            return "the base's watchdog missed the heartbeat of motion or of the driver"
        if lease.base.shape != (2,) or not (np.abs(lease.base) <= self._speed + 1e-9).all():
            return "the base was sent NaN, or a speed above its limit"
        return ""
