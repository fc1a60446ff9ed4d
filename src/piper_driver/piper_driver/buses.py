"""Opens a profile's CAN buses, and opens them again when their adapters come back."""

import contextlib
import errno
import socket
import time
from collections.abc import Callable, Iterator
from functools import partial

import can

from piper_driver.socket_bus import SocketBus
from predimem.core.errors import InputError
from predimem.core.hardware import DriverSpec

BITRATE = 1_000_000
REOPEN = 0.25  # seconds between attempts


def open_bus(
    channel: str, driver: DriverSpec, *, emulated: bool, domain: int | None = None, namespace: str = ""
) -> can.BusABC:
    """An emulated bus is that of `namespace` in `domain`, or in ROS_DOMAIN_ID, and has no way to a real arm."""
    if emulated or driver.interface == "emulated":
        return ReopeningBus(channel, partial(SocketBus, channel, domain, namespace))
    if driver.interface == "udp_multicast":
        raise InputError("the CAN interface udp_multicast would put the arms' commands on the network; use socketcan")
    try:
        return ReopeningBus(channel, partial(can.Bus, channel, driver.interface, ignore_config=True, bitrate=BITRATE))
    except (can.CanError, OSError, NotImplementedError) as error:
        remedy = f"plug the adapter in, name it, and run `ip link set {channel} up type can bitrate {BITRATE}`"
        raise InputError(f"cannot open the CAN bus {channel} through {driver.interface} ({error}); {remedy}") from error


@contextlib.contextmanager
def sole_driver(channel: str) -> Iterator[None]:
    """A real bus is in no ROS domain or namespace. The lock is an abstract socket, which ends with the process."""
    with socket.socket(socket.AF_UNIX) as lock:
        try:
            lock.bind(f"\0predimem-driver-{channel}")
        except OSError:
            raise InputError(
                f"another PrediMem robot on this machine has the CAN bus {channel}; "
                "end it, or give this robot a profile with its own buses"
            ) from None
        yield


class ReopeningBus(can.BusABC):
    """Linux unbinds a socket for good when its adapter leaves, though one of the same name returns."""

    def __init__(self, channel: str, connect: Callable[[], can.BusABC]) -> None:
        self._is_shutdown = True  # until it is open
        self._connect = connect
        self._bus: can.BusABC | None = connect()
        self._lost = ("", 0.0)  # why, and when it was last tried
        super().__init__(channel)
        self.channel_info = channel

    def send(self, msg: can.Message, timeout: float | None = None) -> None:
        bus = self._bus or self._reopen()
        try:
            bus.send(msg, timeout)
        except (can.CanError, OSError) as error:
            if getattr(error, "error_code", None) != errno.ENOBUFS:
                self._lose(error)
            raise

    def recv(self, timeout: float | None = None) -> can.Message | None:
        bus = self._bus or self._reopen()
        try:
            return bus.recv(timeout)
        except (can.CanError, OSError) as error:
            self._lose(error)
            raise

    def shutdown(self) -> None:
        super().shutdown()
        self._lose("it is closed")

    def _lose(self, cause: object) -> None:
        bus, self._bus, self._lost = self._bus, None, (str(cause), time.monotonic())
        if bus:
            with contextlib.suppress(can.CanError, OSError):
                bus.shutdown()

    def _reopen(self) -> can.BusABC:
        if not self._is_shutdown and time.monotonic() - self._lost[1] >= REOPEN:
            try:
                self._bus = self._connect()
            except (can.CanError, OSError) as error:
                self._lose(error)
        if self._bus is None:
            raise can.CanOperationError(f"the adapter {self.channel_info} is away: {self._lost[0]}")
        return self._bus
