"""The keys and the foot pedal that work the recorder. A pedal's Linux input device works in any window."""

import contextlib
import fcntl
import os
import struct
from collections.abc import Collection, Mapping
from pathlib import Path

from predimem.core.errors import InputError

EVENT = struct.Struct("llHHi")  # struct input_event: seconds, microseconds, type, code, value
EV_KEY, PRESSED = 1, 1
EVIOCGRAB = 0x40044590
BOUNCE = 0.3  # seconds within which a second press is the same one
# A switch with three pedals types A, B and C from left to right. These are A and C; every other key advances.
OUTER_PEDALS = {30: "discard", 46: "stop"}
# Capitals, as for the robot. A terminal gives Enter as a line feed.
KEYS = {b"\n": "advance", b"B": "start", b"N": "next", b"E": "stop", b"D": "discard", b"U": "restore"}
KEYS |= {b"F": "failed"}
_WORDS = {
    "advance": "starts, marks each subtask and stops",
    "start": "begins",
    "next": "marks the next subtask",
    "failed": "marks a failed attempt",
    "stop": "ends",
    "discard": "discards",
    "restore": "undoes that",
}


class Pedal:
    """It holds the device, so that the pedal types into no terminal, where any key would stop the robot."""

    def __init__(self, path: Path) -> None:
        self.problem = ""
        self._path = path
        self._device: int | None = None
        self._pressed = -BOUNCE
        try:
            self._open()
        except OSError as error:
            remedy = "join the group input" if isinstance(error, PermissionError) else "see ls /dev/input/by-id"
            raise InputError(f"cannot read the pedal {path}: {error.strerror}; {remedy}") from error

    def poll(self) -> list[str]:
        """The requests since the last call. A pedal that is unplugged is taken up again when it is back."""
        try:
            data = os.read(self._open() if self._device is None else self._device, 64 * EVENT.size)
        except BlockingIOError:
            data = b""
        except OSError as error:
            self.close()
            self.problem = f"the pedal {self._path}: {error.strerror}"
            return []
        self.problem, requests = "", []
        for seconds, micro, kind, code, value in EVENT.iter_unpack(data[: len(data) - len(data) % EVENT.size]):
            if (kind, value) == (EV_KEY, PRESSED) and abs(seconds + micro / 1e6 - self._pressed) >= BOUNCE:
                self._pressed = seconds + micro / 1e6
                requests.append(OUTER_PEDALS.get(code, "advance"))
        return requests

    def close(self) -> None:
        if self._device is not None:
            os.close(self._device)
        self._device = None

    def _open(self) -> int:
        if self._path.is_dir() or self._path.is_file():
            raise InputError(f"the pedal {self._path} is no input device; see ls /dev/input/by-id")
        self._device = os.open(self._path, os.O_RDONLY | os.O_NONBLOCK)
        with contextlib.suppress(OSError):
            fcntl.ioctl(self._device, EVIOCGRAB, 1)
        return self._device


def with_pedal(key: str, taken: Collection[bytes]) -> dict[bytes, str]:
    """`key` is what a pedal types, or empty."""
    typed = key.encode()
    if key.isspace() or typed in taken or typed in KEYS:
        raise InputError(f"the pedal's key {key!r} has another job; set the pedal to Enter or b, or give its device")
    return KEYS | {typed: "advance"} if key else KEYS


def describe_keys(keys: Mapping[bytes, str]) -> str:
    names = {key: "Enter" if key == b"\n" else key.decode() for key in keys}
    return ", ".join(
        f"{' or '.join(names[key] for key in keys if keys[key] == request)} {words}"
        for request, words in _WORDS.items()
    )
