"""A Piper arm's side of the CAN protocol. Whatever moves the joints reads `targets`, and writes `positions`
and `efforts`.

It follows AgileX's SDKs and a capture of a Cobot Magic with S-V1.9-1, and where they are silent it assumes the worst.
It shares no kinematics with the driver, which is to be checked against it.
"""

import contextlib
import functools
import math
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import can
import numpy as np

from piper_driver import codec
from predimem.core.firmware import CURRENT_FIRMWARE
from predimem.core.units import NEVER, SECOND, Array

Link = tuple[float, float, float, float]  # modified Denavit-Hartenberg: d and a in metres, alpha and theta in degrees

PIPER: tuple[Link, ...] = (
    (0.123, 0, 0, 0),
    (0, 0, -90, -172.22),
    (0, 0.28503, 0, -102.78),
    (0.25075, -0.02198, 90, 0),
    (0, 0, -90, 0),
    (0.091, 0, 90, 0),
)
OLD_PIPER = (PIPER[0], (0, 0, -90, -174.22), (0, 0.28503, 0, -100.78), *PIPER[3:])  # before S-V1.6-3
SQUEEZED = -0.0015  # metres: what a shut gripper reads

_SPEED_ID, _UNDOCUMENTED_ID = 0x251, 0x1C1
_SPEED_HZ, _MOTOR_HZ, _UNDOCUMENTED_HZ = 100, 20, 40
_SPEED = struct.Struct(">hhi")
_PARTIAL_FRAMES = 8
# pyAgxArm's constants for a Piper: a torque is the current times k, b and c.
_K, _B, _C = (1.18125,) * 3 + (0.9576,) * 3, (4.0,) * 3 + (1.0,) * 3, (1.0,) * 3 + (0.813252,) * 3


@dataclass
class Faults:
    """What a test may break."""

    status: int = 0
    motor_flags: int = 0
    gripper_flags: int = 0  # until it is told to clear them
    muted: set[int] = field(default_factory=set)  # feedback ids that stop
    deaf_to_enable: bool = False


class EmulatedArm:
    """It starts as one that has just been switched on: unpowered, in standby, and not in joint mode."""

    def __init__(self, bus: can.BusABC, positions: Array, firmware: str = CURRENT_FIRMWARE) -> None:
        self.positions = np.array(positions, np.float64)  # six angles and the gripper's opening
        self.targets = self.positions.copy()
        self.efforts: Array = np.zeros_like(self.positions)  # N m, and the gripper's in thousands of its own unit
        self.links: Sequence[Link] = PIPER if firmware >= "S-V1.6-3" else OLD_PIPER
        self.stroke = 0.07
        self.partial_answers = 2  # to the firmware query, before a whole one
        self.faults = Faults()
        self.dropped = False  # it was sent a frame on which a real arm sinks or falls
        self._bus = bus
        self._firmware = firmware
        self._rounds = dict.fromkeys((_SPEED_HZ, _MOTOR_HZ, _UNDOCUMENTED_HZ), -NEVER)
        self._before = self.positions.tolist(), -NEVER
        # Nothing says that a real arm forgets its last target, so it starts with a wrong one.
        self._angles = np.zeros(codec.JOINTS)
        self.power_off()

    def listen(self) -> None:
        while (message := self._bus.recv(0)) is not None:
            self.dropped |= codec.drops_the_arm(message)
            with contextlib.suppress(codec.FrameError):
                self._obey(codec.decode(message))
            if self.enabled and self._takes_targets:
                self.targets[: codec.JOINTS] = self._angles

    def power_off(self) -> None:
        self.enabled = self._gripper_enabled = self._needs_reset = False
        self.mode = codec.Mode(control=codec.STANDBY, move=0)

    def report(self, now: int) -> None:
        """Sends one round of feedback. Called at 200 Hz, it gives a real arm's mix of frames."""
        for message in self._feedback(now):
            if message.arbitration_id not in self.faults.muted:
                self._bus.send(message)

    @property
    def _takes_targets(self) -> bool:
        return (self.mode.control, self.mode.move) == (codec.CAN_CONTROL, codec.MOVE_JOINTS) and not self._needs_reset

    def _feedback(self, now: int) -> Iterator[can.Message]:
        *angles, opening = self.positions.tolist()
        opening = min(opening, SQUEEZED + 2 * opening) if self.stroke else 0  # the fingers bend over the last 1.5 mm
        yield _encode(codec.ArmStatus(self.mode.control, self.faults.status, move=self.mode.move))
        yield from _pose_frames(tuple(self.links), *angles)
        *torques, grip = self.efforts.tolist()
        yield _encode(
            codec.Gripper(
                opening, _thousandths(grip), codec.ENABLED * self._gripper_enabled | self.faults.gripper_flags
            )
        )
        if self._due(_SPEED_HZ, now):
            (before, then), self._before = self._before, (angles, now)
            for joint, (angle, earlier) in enumerate(zip(angles, before, strict=False)):
                speed = (angle - earlier) * SECOND / (now - then)
                current = self.enabled * torques[joint] / (_K[joint] * _B[joint] * _C[joint])
                yield _raw(_SPEED_ID + joint, _SPEED.pack(*map(_thousandths, (speed, current, angle))))
        if self._due(_MOTOR_HZ, now):
            flags = codec.ENABLED * self.enabled | self.faults.motor_flags
            yield from (_encode(codec.Motor(joint, 24.0, 35, 30, flags)) for joint in range(codec.JOINTS))
        if self._due(_UNDOCUMENTED_HZ, now):
            yield _raw(_UNDOCUMENTED_ID, bytes(8))

    def _due(self, hertz: int, now: int) -> bool:
        last, self._rounds[hertz] = self._rounds[hertz], now * hertz // SECOND
        return last != self._rounds[hertz]

    def _obey(self, frame: codec.Request | codec.Feedback | None) -> None:
        match frame:
            case codec.Enable():
                self.enabled = self.enabled or not self.faults.deaf_to_enable
            case codec.Disable():
                self.enabled = self._gripper_enabled = False
            case codec.Reset():
                self.power_off()
            case codec.Mode():
                self._needs_reset |= self._firmware < "S-V1.8-5" and self.mode.high_follow and not frame.high_follow
                self.mode = frame
            case codec.JointTargets(pair, angles) if self._takes_targets:
                self._angles[2 * pair : 2 * pair + 2] = angles
            case codec.GripperTarget():
                self._grip(frame)
            case codec.StrokeQuery():
                self._bus.send(codec.encode(codec.Stroke(self.stroke)))
            case codec.FirmwareQuery():
                self._answer()

    def _grip(self, target: codec.GripperTarget) -> None:
        self.faults.gripper_flags *= not target.clear
        self._gripper_enabled = target.enabled and not self.faults.gripper_flags
        if self._gripper_enabled and self.stroke:
            self.targets[codec.JOINTS] = target.opening

    def _answer(self) -> None:
        fields = {0: "H-V1.2-1", 16: "10", 32: "ARM_MC", 48: "30AH", 60: self._firmware, 68: "261014", 76: "15"}
        text = bytearray(88)
        for start, value in fields.items():
            text[start : start + len(value)] = value.encode()
        self.partial_answers -= 1
        for frame in range(_PARTIAL_FRAMES if self.partial_answers >= 0 else len(text) // 8):
            self._bus.send(codec.encode(codec.FirmwareText(bytes(text[8 * frame : 8 * frame + 8]))))


_encode = functools.lru_cache(256)(codec.encode)


def _thousandths(value: float) -> int:
    return round(1000 * max(-30.0, min(30.0, value)))  # so that it fits 16 bits


def _raw(identifier: int, data: bytes) -> can.Message:
    return can.Message(arbitration_id=identifier, data=data, is_extended_id=False)


@functools.lru_cache(8)
def _pose_frames(links: tuple[Link, ...], *angles: float) -> list[can.Message]:
    """The flange's three frames, and the joints' three."""
    origin, *axes = (_in_base(links, angles, *point) for point in ((0, 0, 0), (1, 0, 0), (0, 1, 0), (0, 0, 1)))
    x, y, z = ([end - start for end, start in zip(axis, origin, strict=True)] for axis in axes)
    pose = (*origin, math.atan2(y[2], z[2]), math.atan2(-x[2], math.hypot(x[0], x[1])), math.atan2(x[1], x[0]))
    return [
        codec.encode(kind(pair, (values[2 * pair], values[2 * pair + 1])))
        for kind, values in ((codec.Flange, pose), (codec.JointAngles, angles))
        for pair in range(codec.PAIRS)
    ]


def _in_base(links: Sequence[Link], angles: Sequence[float], x: float, y: float, z: float) -> tuple[float, ...]:
    """A point of the flange's frame."""
    for (d, a, alpha, theta), angle in zip(reversed(links), reversed(angles), strict=True):
        turn, twist = angle + math.radians(theta), math.radians(alpha)
        x, y, z = x * math.cos(turn) - y * math.sin(turn), x * math.sin(turn) + y * math.cos(turn), z + d
        x, y, z = x + a, y * math.cos(twist) - z * math.sin(twist), y * math.sin(twist) + z * math.cos(twist)
    return x, y, z
