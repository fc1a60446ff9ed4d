"""Piper's CAN frames (protocol V2). Vendor units stop here: everything outside is radians and metres.

Frames have 11-bit ids and 8 big-endian bytes. There is on purpose no frame for the e-stop, on which the arm sinks.
"""

import math
import struct
from dataclasses import dataclass

import can

from predimem.core.errors import PrediMemError

JOINTS = 6
PAIRS = 3  # joints travel two to a frame

# To the arm, from us or from a leader arm.
STOP_ID, MODE_ID, JOINT_TARGET_ID, GRIPPER_TARGET_ID, POWER_ID = 0x150, 0x151, 0x155, 0x159, 0x471
STROKE_QUERY_ID = 0x477
# From the arm.
MOTOR_ID, STATUS_ID, FLANGE_ID, JOINT_ID, GRIPPER_ID, STROKE_ID = 0x261, 0x2A1, 0x2A2, 0x2A5, 0x2A8, 0x47E
DYNAMICS_ID = 0x251
FIRMWARE_ID = 0x4AF  # both ways

STANDBY, CAN_CONTROL = 0, 1  # control modes
MOVE_JOINTS = 1
ENABLED = 0x40  # in a motor's or the gripper's flags
MOTOR_FAULTS = {
    0x01: "low voltage",
    0x02: "motor too hot",
    0x04: "over-current",
    0x08: "driver too hot",
    0x10: "collision",
    0x20: "driver error",
    0x80: "stall",
}
GRIPPER_FAULTS = {bit: text for bit, text in MOTOR_FAULTS.items() if bit != 0x80} | {0x10: "sensor fault"}
STATUS_FAULTS = {
    1: "emergency stop",
    2: "no inverse kinematics",
    3: "singularity",
    4: "target beyond a limit",
    5: "joint link fault",
    6: "brake not released",
    7: "collision",
    8: "dragged too fast",
    9: "joint fault",
    10: "unspecified fault",
    11: "recording a taught path",
    12: "playing a taught path",
    13: "paused in a taught path",
    14: "controller too hot",
    15: "brake resistor too hot",
}

_PER_RADIAN = 180_000 / math.pi
_PER_METRE = 1_000_000
# N m for an ampere: the product of pyAgxArm's k, b and c. piper_sdk has only k, and AgileX says that it needs b.
_TORQUES = (1.18125 * 4,) * 3 + (0.9576 * 0.813252,) * 3
_HIGH_FOLLOW = 0xAD
_ENABLE_ALL = bytes([7, 2, 0, 0, 0, 0, 0, 0])
_DISABLE_ALL = bytes([7, 1, 0, 0, 0, 0, 0, 0])
_RESET = bytes([2, 0, 0, 0, 0, 0, 0, 0])
_ASK = bytes([1, 0, 0, 0, 0, 0, 0, 0])
_ASK_STROKE = bytes([4, 0, 0, 0, 3, 0, 0, 0])  # the 3 leaves the payload's setting alone
_FLANGE_UNITS = ((_PER_METRE, _PER_METRE), (_PER_METRE, _PER_RADIAN), (_PER_RADIAN, _PER_RADIAN))
_PAIR, _GRIPPER_TARGET, _GRIPPER, _MOTOR = map(struct.Struct, (">ii", ">iHBB", ">ihBB", ">HhbBH"))
_DYNAMICS = struct.Struct(">hh4x")  # the rest is the motor's own angle


class FrameError(PrediMemError):
    """A frame with one of Piper's ids that is not 8 bytes, or a value that no frame can carry."""


@dataclass(frozen=True)
class Enable:
    """Powers every motor."""


@dataclass(frozen=True)
class Disable:
    """Cuts every motor's power, so the arm falls."""


@dataclass(frozen=True)
class Reset:
    """The same, and it forgets its modes."""


@dataclass(frozen=True)
class Mode:
    speed: int = 100  # percent; high-follow ignores it
    high_follow: bool = False
    control: int = CAN_CONTROL
    move: int = MOVE_JOINTS


@dataclass(frozen=True)
class JointTargets:
    pair: int  # 0 for joints 1 and 2
    angles: tuple[float, float]


@dataclass(frozen=True)
class GripperTarget:
    opening: float
    effort: int = 1000  # of 5000; AgileX's documents disagree on its unit
    enabled: bool = True
    clear: bool = False  # its faults


@dataclass(frozen=True)
class FirmwareQuery:
    pass


@dataclass(frozen=True)
class FirmwareText:
    """Eight bytes of a longer answer."""

    part: bytes


@dataclass(frozen=True)
class StrokeQuery:
    pass


@dataclass(frozen=True)
class Stroke:
    """The gripper's, as the arm has it stored. At 0 the gripper reads 0 and ignores its commands."""

    metres: float


@dataclass(frozen=True)
class ArmStatus:
    control: int
    code: int  # 0, or a key of STATUS_FAULTS
    over_limit: int = 0  # a bit for each joint
    link_lost: int = 0
    move: int = MOVE_JOINTS


@dataclass(frozen=True)
class Flange:
    """A third of the flange's pose, by the arm's own kinematics: x and y, z and roll, or pitch and yaw."""

    pair: int
    values: tuple[float, float]


@dataclass(frozen=True)
class JointAngles:
    pair: int
    angles: tuple[float, float]


@dataclass(frozen=True)
class Gripper:
    opening: float
    effort: int
    flags: int
    in_degrees: bool = False  # newer firmware's angle mode, in which `opening` is no length


@dataclass(frozen=True)
class Motor:
    joint: int  # from 0
    volts: float
    driver_celsius: int
    motor_celsius: int
    flags: int


@dataclass(frozen=True)
class Dynamics:
    joint: int  # from 0
    speed: float
    amperes: float

    @property
    def torque(self) -> float:
        return self.amperes * _TORQUES[self.joint]


Request = Enable | Disable | Reset | Mode | JointTargets | GripperTarget | FirmwareQuery | StrokeQuery
Feedback = ArmStatus | Flange | JointAngles | Gripper | Motor | Dynamics | FirmwareText | Stroke

_FIXED: dict[Request | Feedback, tuple[int, bytes]] = {
    Enable(): (POWER_ID, _ENABLE_ALL),
    Disable(): (POWER_ID, _DISABLE_ALL),
    Reset(): (STOP_ID, _RESET),
    FirmwareQuery(): (FIRMWARE_ID, _ASK),
    StrokeQuery(): (STROKE_QUERY_ID, _ASK_STROKE),
}
_FIXED_FRAMES = {content: frame for frame, content in _FIXED.items()}


def encode(frame: Request | Feedback) -> can.Message:
    try:
        identifier, data = _pack(frame)
    except (struct.error, ValueError, OverflowError) as error:
        raise FrameError(f"{frame} does not fit in a CAN frame") from error
    return can.Message(arbitration_id=identifier, data=data, is_extended_id=False)


def _pack(frame: Request | Feedback) -> tuple[int, bytes]:  # noqa: PLR0911
    match frame:
        case Mode(speed, high_follow, control, move):
            return MODE_ID, bytes([control, move, speed, _HIGH_FOLLOW * high_follow, 0, 0, 0, 0])
        case JointTargets(pair, angles) | JointAngles(pair, angles):
            first = JOINT_TARGET_ID if isinstance(frame, JointTargets) else JOINT_ID
            return first + range(PAIRS).index(pair), _PAIR.pack(*(round(angle * _PER_RADIAN) for angle in angles))
        case Flange(pair, (first, second)):
            units = _FLANGE_UNITS[range(PAIRS).index(pair)]
            return FLANGE_ID + pair, _PAIR.pack(round(first * units[0]), round(second * units[1]))
        case GripperTarget(opening, effort, enabled, clear):
            return GRIPPER_TARGET_ID, _GRIPPER_TARGET.pack(round(opening * _PER_METRE), effort, enabled + 2 * clear, 0)
        case Stroke(metres):
            return STROKE_ID, bytes([100, round(metres * 1000), 1, 0, 0, 0, 0, 0])
        case FirmwareText(part):
            return FIRMWARE_ID, part.ljust(8, b"\0")
        case ArmStatus(control, code, over_limit, link_lost, move):
            # The 1 is "target not reached", which a real arm says even at rest.
            return STATUS_ID, bytes([control, code, move, 0, 1, 0, over_limit, link_lost])
        case Gripper(opening, effort, flags, in_degrees):
            return GRIPPER_ID, _GRIPPER.pack(round(opening * _PER_METRE), effort, flags, in_degrees)
        case Motor(joint, volts, driver, motor, flags):
            return MOTOR_ID + range(JOINTS).index(joint), _MOTOR.pack(round(volts * 10), driver, motor, flags, 0)
        case Dynamics(joint, speed, amperes):
            return DYNAMICS_ID + range(JOINTS).index(joint), _DYNAMICS.pack(round(speed * 1000), round(amperes * 1000))
    return _FIXED[frame]


_KNOWN_IDS = {
    *(MODE_ID, GRIPPER_TARGET_ID, POWER_ID, STATUS_ID, GRIPPER_ID, FIRMWARE_ID, STOP_ID, STROKE_QUERY_ID, STROKE_ID),
    *range(FLANGE_ID, FLANGE_ID + PAIRS),
    *range(JOINT_TARGET_ID, JOINT_TARGET_ID + PAIRS),
    *range(JOINT_ID, JOINT_ID + PAIRS),
    *range(MOTOR_ID, MOTOR_ID + JOINTS),
    *range(DYNAMICS_ID, DYNAMICS_ID + JOINTS),
}


def decode(message: can.Message) -> Request | Feedback | None:  # noqa: PLR0911, PLR0912
    """None for a frame that we have no use for."""
    identifier, data = message.arbitration_id, bytes(message.data)
    if identifier not in _KNOWN_IDS or message.is_extended_id or message.is_remote_frame or message.is_error_frame:
        return None
    if len(data) != 8:
        raise FrameError(f"the frame {identifier:#x} has {len(data)} bytes, and must have 8")
    if DYNAMICS_ID <= identifier < DYNAMICS_ID + JOINTS:
        speed, current = _DYNAMICS.unpack(data)
        return Dynamics(identifier - DYNAMICS_ID, speed / 1000, current / 1000)
    if identifier in (POWER_ID, STOP_ID, STROKE_QUERY_ID):
        return _FIXED_FRAMES.get((identifier, data))
    if identifier == STROKE_ID:
        return Stroke(data[1] / 1000)
    if identifier == MODE_ID:
        return Mode(data[2], data[3] == _HIGH_FOLLOW, data[0], data[1])
    if identifier == FIRMWARE_ID:
        return FirmwareQuery() if data == _ASK else FirmwareText(data)
    if identifier == STATUS_ID:
        return ArmStatus(data[0], data[1], data[6], data[7], data[2])
    if identifier == GRIPPER_TARGET_ID:
        opening, effort, code, _ = _GRIPPER_TARGET.unpack(data)
        return GripperTarget(opening / _PER_METRE, effort, bool(code & 1), bool(code & 2))
    if identifier == GRIPPER_ID:
        opening, effort, flags, mode = _GRIPPER.unpack(data)
        return Gripper(opening / _PER_METRE, effort, flags, mode == 1)
    if MOTOR_ID <= identifier < MOTOR_ID + JOINTS:
        volts, driver, motor, flags, _ = _MOTOR.unpack(data)
        return Motor(identifier - MOTOR_ID, volts / 10, driver, motor, flags)
    first, second = _PAIR.unpack(data)
    if FLANGE_ID <= identifier < FLANGE_ID + PAIRS:
        units = _FLANGE_UNITS[identifier - FLANGE_ID]
        return Flange(identifier - FLANGE_ID, (first / units[0], second / units[1]))
    angles = first / _PER_RADIAN, second / _PER_RADIAN
    if identifier >= JOINT_ID:
        return JointAngles(identifier - JOINT_ID, angles)
    return JointTargets(identifier - JOINT_TARGET_ID, angles)


def drops_the_arm(message: can.Message) -> bool:
    """Whether this is an e-stop, a reset or a disable: the arm sinks on the first and falls on the others."""
    data = bytes(message.data).ljust(2, b"\0")
    stop = message.arbitration_id == STOP_ID and data[0] in (1, 2)
    return stop or (message.arbitration_id == POWER_ID and data[1] == 1)
