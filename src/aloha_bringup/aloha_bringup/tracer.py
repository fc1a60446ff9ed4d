"""Whether a Tracer base is alive. Its ROS driver repeats the last state with new stamps, so only its bus can tell."""

from collections.abc import Callable
from functools import partial

import can

from piper_driver.socket_bus import SocketBus
from predimem.core.profile import Profile
from predimem.core.units import NEVER, to_ns

MOTION_ID = 0x221  # the speeds that the driver's odometry is made from
MAX_FRAMES = 4096  # read in one poll, so that a flooded bus cannot starve the watchdog


class TracerBus:
    """Only listens, and leaves the interface's settings to the base's own driver."""

    def __init__(self, name: str, open_bus: Callable[[], can.BusABC], max_age: int) -> None:
        self._name = name
        self._open = open_bus
        self._max_age = max_age
        self._bus: can.BusABC | None = None
        self._heard = -NEVER
        self._lost = False

    def fault(self, now: int) -> str:
        try:
            self._bus = self._bus or self._open()
        except (can.CanError, OSError) as error:
            return f"the base's bus {self._name} cannot be opened ({error}); set base.can in the profile to its name"
        try:
            for _ in range(MAX_FRAMES):
                if self._lost or (frame := self._bus.recv(0)) is None:
                    break
                if frame.arbitration_id == MOTION_ID and not (frame.is_error_frame or frame.is_extended_id):
                    self._heard = now
        except (can.CanError, OSError):
            # The driver's socket broke with ours, and it opens no other: frames that come back would not reach it.
            self._lost = self._heard != -NEVER
        if self._lost:
            return f"the base's bus {self._name} went down; restart the base's driver, and then PrediMem"
        if now - self._heard > self._max_age:
            return f"the base is silent on {self._name}; check its power and cable, and base.can in the profile"
        return ""

    def close(self) -> None:
        if self._bus:
            self._bus.shutdown()


def base_bus(profile: Profile, domain: int | None = None, namespace: str = "") -> TracerBus | None:
    """None for a profile that leaves the base to its odometry."""
    if not (profile.base and (name := profile.base.can)):
        return None
    open_bus: Callable[[], can.BusABC] = partial(can.Bus, name, "socketcan", ignore_config=True)
    if profile.driver and profile.driver.interface == "emulated":
        open_bus = partial(SocketBus, name, domain, namespace)
    return TracerBus(name, open_bus, to_ns(profile.timeouts.joints))
