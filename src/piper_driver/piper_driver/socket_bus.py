"""A CAN bus between processes, for kernels without SocketCAN. It is a local socket, and never leaves the machine."""

import contextlib
import errno
import os
import select
import socket
import struct
import time
from collections import deque
from collections.abc import Iterable

import can

_FRAME = struct.Struct("=IB3x8s")  # Linux's struct can_frame; a packet holds one or more
_EXTENDED, _ERROR, _ID_BITS = 0x80000000, 0x20000000, 0x1FFFFFFF
_MAX_PACKET = 256 * _FRAME.size
_MAX_PACKETS = 1024  # read from one socket at a time
SEND_QUEUE = 10  # frames, as Linux gives a gs_usb adapter
_FRAME_TIME = 0.00013  # seconds on the wire, at 1 Mbit/s


def _address(channel: str, domain: int | None, namespace: str) -> str:
    """Each ROS domain and namespace has its own buses."""
    domain = int(os.environ.get("ROS_DOMAIN_ID") or 0) if domain is None else domain
    return f"\0predimem-can-{domain}{namespace}-{channel}"


def _pack(message: can.Message) -> bytes:
    flags = _EXTENDED * message.is_extended_id | _ERROR * message.is_error_frame
    return _FRAME.pack(message.arbitration_id | flags, len(message.data), bytes(message.data))


def _unpack(packet: bytes) -> Iterable[can.Message]:
    for word, length, data in _FRAME.iter_unpack(packet[: len(packet) - len(packet) % _FRAME.size]):
        yield can.Message(
            arbitration_id=word & _ID_BITS,
            data=data[:length],
            is_extended_id=bool(word & _EXTENDED),
            is_error_frame=bool(word & _ERROR),
        )


def _failure(code: int) -> can.CanOperationError:
    return can.CanOperationError(os.strerror(code), code)


class SocketHub(can.BusABC):
    """The emulated arm's end. What anyone sends, everyone else hears. Its own frames go out at its next `recv`."""

    def __init__(self, channel: str, domain: int | None = None, namespace: str = "") -> None:
        self._listener = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
        try:
            self._listener.bind(_address(channel, domain, namespace))
        except OSError as error:
            self._listener.close()
            raise can.CanInitializationError(f"an emulated arm is on {channel} in this ROS domain already") from error
        self._listener.listen()
        self._plugs: list[socket.socket] = []
        self._inbox: deque[can.Message] = deque()
        self._outbox: list[bytes] = []
        self.adapter_present = True  # while it is not, every `SocketBus` is cut off, for good
        super().__init__(channel)

    def send(self, msg: can.Message, timeout: float | None = None) -> None:
        self._outbox.append(_pack(msg))
        if len(self._outbox) * _FRAME.size >= _MAX_PACKET:
            self.flush()

    def flush(self) -> None:
        if self._outbox:
            self._broadcast(b"".join(self._outbox), None)
            self._outbox.clear()

    def sockets(self) -> list[socket.socket]:
        """One of them is readable whenever `recv` has work."""
        return [self._listener, *self._plugs]

    def shutdown(self) -> None:
        super().shutdown()
        for opened in self.sockets():
            opened.close()

    def _recv_internal(self, timeout: float | None) -> tuple[can.Message | None, bool]:
        self.flush()
        while self._plugs and not self.adapter_present:
            self._plugs.pop().close()
        if not self._inbox:
            for ready in select.select(self.sockets(), [], [], timeout)[0]:
                if ready is self._listener:
                    self._plugs.append(self._listener.accept()[0])
                else:
                    self._read(ready)
        return (self._inbox.popleft() if self._inbox else None), True

    def _read(self, plug: socket.socket) -> None:
        for _ in range(_MAX_PACKETS):
            try:
                packet = plug.recv(_MAX_PACKET, socket.MSG_DONTWAIT)
            except BlockingIOError:
                return
            except OSError:
                packet = b""
            if not packet:
                self._plugs.remove(plug)
                plug.close()
                return
            self._broadcast(packet, plug)
            self._inbox.extend(_unpack(packet))

    def _broadcast(self, packet: bytes, sender: socket.socket | None) -> None:
        for plug in self._plugs:
            if plug is not sender:
                with contextlib.suppress(OSError):  # as on a real bus, one who does not read loses frames
                    plug.send(packet, socket.MSG_DONTWAIT | socket.MSG_NOSIGNAL)


class SocketBus(can.BusABC):
    """Anyone else's end, which behaves as a SocketCAN socket on a USB adapter.

    It opens with no arm there, and then hears nothing and cannot send. It refuses a frame at once if its queue is full.
    When its adapter goes, one `recv` fails; from then on it is silent, and every `send` fails.
    """

    def __init__(self, channel: str, domain: int | None = None, namespace: str = "") -> None:
        self._address = _address(channel, domain, namespace)
        self._socket: socket.socket | None = None
        self._inbox: deque[can.Message] = deque()
        self._unbound = False
        self._drained = 0.0  # when its queue will be empty
        super().__init__(channel)
        self._connected()

    def send(self, msg: can.Message, timeout: float | None = None) -> None:
        if (link := self._connected()) is None:
            raise _failure(errno.ENXIO if self._unbound else errno.ENOBUFS)
        now = time.monotonic()
        if self._drained - now > (SEND_QUEUE - 1) * _FRAME_TIME:
            raise _failure(errno.ENOBUFS)
        self._drained = max(self._drained, now) + _FRAME_TIME
        try:
            link.send(_pack(msg), socket.MSG_NOSIGNAL)
        except OSError as error:
            raise _failure(errno.ENOBUFS if isinstance(error, BlockingIOError) else errno.ENXIO) from error

    def recv(self, timeout: float | None = None) -> can.Message | None:
        # It has no filters, and python-can's loop around them costs as much as the frame.
        return self._inbox.popleft() if self._inbox else super().recv(timeout)

    def shutdown(self) -> None:
        super().shutdown()
        self._disconnect()

    def _recv_internal(self, timeout: float | None) -> tuple[can.Message | None, bool]:
        if not self._inbox:
            link = self._connected()
            if timeout != 0:
                select.select([link] if link else [], [], [], timeout if link else min(timeout or 0.05, 0.05))
            if link:
                self._read(link)
        return (self._inbox.popleft() if self._inbox else None), True

    def _read(self, link: socket.socket) -> None:
        try:
            packet = link.recv(_MAX_PACKET)
        except BlockingIOError:
            return
        except OSError:
            packet = b""
        self._inbox.extend(_unpack(packet))
        if not packet:
            self._disconnect()
            self._unbound = True
            raise _failure(errno.ENODEV)

    def _connected(self) -> socket.socket | None:
        if self._socket is None and not (self._is_shutdown or self._unbound):
            self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET | socket.SOCK_NONBLOCK)
            if self._socket.connect_ex(self._address):
                self._disconnect()
        return self._socket

    def _disconnect(self) -> None:
        if self._socket:
            self._socket.close()
        self._socket = None
