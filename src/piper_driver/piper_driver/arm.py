"""The arms on their buses: what each last said, how long ago, and what is wrong with it."""

import errno
from collections.abc import Iterable

import can
import numpy as np

from piper_driver import codec
from piper_driver.firmware import FirmwareProbe
from piper_driver.geometry import FLANGE
from piper_driver.model import hand_point
from predimem.core.hardware import ArmSpec, DriverSpec
from predimem.core.units import NEVER, Array, to_ns

MAX_FRAMES = 4096  # read in one poll, so that a flooded bus cannot starve the watchdog
FEEDBACK_AGE = to_ns(0.1)  # joints, gripper, flange and status come at 200 Hz
SLOW_FRAMES = to_ns(0.4)  # the motors' come at 20 Hz, and may be this much older
BUS_MEMORY = to_ns(0.5)  # a bus must be clean for this long
LEADER_MEMORY = to_ns(2.0)  # a leader arm is silent while it is still
MODE_WAIT = to_ns(0.3)  # for an unpowered arm to confirm its mode, which no source promises
SAME_FLANGE = 0.002  # metres. The nearest other model, the Piper H, is 8 mm or more away
SWITCHES_FOLLOW_FROM = "S-V1.8-5"  # before it, only a reset leaves high-follow

_POSITION_IDS = (*range(codec.JOINT_ID, codec.JOINT_ID + codec.PAIRS), codec.GRIPPER_ID)
_FLANGE_IDS = (codec.FLANGE_ID, codec.FLANGE_ID + 1)


class LeaderArm:
    """A leader has no feedback of its own: it sends the commands that its follower would obey.

    This only listens. With no bus of its own, it is told what is heard on its follower's.
    """

    def __init__(self, bus: can.BusABC | None = None) -> None:
        self.positions: Array = np.full(codec.JOINTS + 1, np.nan)
        self.heard = -NEVER  # it is silent while it is still, so this may be long ago
        self._bus = bus

    @property
    def known(self) -> bool:
        return bool(np.isfinite(self.positions).all())

    def poll(self, now: int) -> None:
        for _ in range(MAX_FRAMES):
            try:
                if self._bus is None or (message := self._bus.recv(0)) is None:
                    return
                self.take(codec.decode(message), now)
            except (can.CanError, OSError, codec.FrameError):
                self.positions[:] = np.nan
                return

    def take(self, frame: codec.Request | codec.Feedback | None, now: int) -> None:
        match frame:
            case codec.JointTargets(pair, angles):
                self.positions[2 * pair : 2 * pair + 2], self.heard = angles, now
            case codec.GripperTarget(opening):
                self.positions[codec.JOINTS], self.heard = opening, now


class PiperArm:
    """The bus must not echo our own frames, or they would look like a leader's.

    Args:
        leader_bus: Its leader's own adapter. With none, a leader would share `bus`.
    """

    def __init__(
        self,
        name: str,
        bus: can.BusABC,
        driver: DriverSpec | None = None,
        feedback_age: int = FEEDBACK_AGE,
        leader_bus: can.BusABC | None = None,
    ) -> None:
        self.name = name
        self.positions: Array = np.zeros(codec.JOINTS + 1)
        # NaN while they are not heard. The gripper tells no speed.
        self.velocities: Array = np.full(codec.JOINTS + 1, np.nan)
        self.efforts: Array = np.full(codec.JOINTS + 1, np.nan)
        self.leader = LeaderArm(leader_bus)
        self.identity = FirmwareProbe()
        self._bus = bus
        self._driver = driver or DriverSpec()
        self._feedback_age = feedback_age
        self._bus_fault = ("", -NEVER)
        self._full_since = NEVER  # the adapter's send queue
        self._max_ages = {
            **dict.fromkeys((*_POSITION_IDS, *_FLANGE_IDS, codec.STATUS_ID), feedback_age),
            **dict.fromkeys(range(codec.MOTOR_ID, codec.MOTOR_ID + codec.JOINTS), feedback_age + SLOW_FRAMES),
        }
        self._heard = dict.fromkeys(self._max_ages, -NEVER)
        self._last: dict[int, tuple[bytearray, bool, bool]] = {}
        self._leader_heard = -NEVER
        self._status = codec.ArmStatus(codec.STANDBY, 0)
        self._flags = [0] * codec.JOINTS
        self._motors: dict[int, codec.Motor] = {}  # by the frame's id
        self._dynamics_heard = np.full(codec.JOINTS, -NEVER)
        self._gripper = codec.Gripper(0, 0, 0)
        self._flange = np.zeros(2 * codec.PAIRS)
        self._stroke: float | None = None
        self._enabling = (-NEVER, -NEVER)  # when the present attempt began, and was last repeated
        self._maybe_led = True  # since it last had no power

    @property
    def stamp(self) -> int:
        """When the oldest part of `positions` came, so that one live frame cannot make the rest look fresh."""
        return min(self._heard[identifier] for identifier in _POSITION_IDS)

    @property
    def firmware(self) -> str:
        return self.identity.firmware

    @property
    def enabled(self) -> bool:
        return all(flags & codec.ENABLED for flags in self._flags)

    @property
    def disobedience(self) -> str:
        if not self.enabled:
            return "a motor has no power"
        if not self._in_joint_mode:
            return "it is not in CAN control of its joints"
        return self._gripper_trouble

    @property
    def notice(self) -> str:
        if not self._stuck_in_high_follow:
            return ""
        return (
            f"it stays in high-follow, which a leader may have set and {self.firmware} leaves only by a reset; "
            "for the smoothed mode, home it and power it off"
        )

    def motors(self, now: int) -> list[codec.Motor]:
        """The last word of each that is not silent."""
        told = sorted(self._motors.items())
        return [motor for identifier, motor in told if now - self._heard[identifier] <= self._max_ages[identifier]]

    def has_leader(self, now: int) -> bool:
        return now - self._leader_heard <= LEADER_MEMORY

    def enable(self, angles: Array, opening: float, now: int) -> None:
        began, repeated = self._enabling
        self._enabling = (began if now - repeated < MODE_WAIT else now, now)
        # An arm may remember an old target, so it is told to stay where it is before it gets power.
        frames = [self._mode(), *_targets(angles)]
        if not self.enabled and (self._in_joint_mode or now - self._enabling[0] >= MODE_WAIT):
            frames.append(codec.Enable())
        elif self.enabled and self._gripper_trouble:
            frames.append(codec.GripperTarget(opening, self._driver.grip_effort, clear=True))
        self._send(frames, now)

    def drive(self, angles: Array, opening: float, now: int, *, grip: bool) -> None:
        gripper = [codec.GripperTarget(opening, self._driver.grip_effort)] if grip else []
        self._send([self._mode(), *gripper, *_targets(angles)], now)

    def power_off(self, now: int) -> None:
        self._send([codec.Reset() if self.firmware < SWITCHES_FOLLOW_FROM else codec.Disable()], now)

    def poll(self, now: int) -> None:
        try:
            for _ in range(MAX_FRAMES):
                if (message := self._bus.recv(0)) is None:
                    break
                self._take(message, now)
        except (can.CanError, OSError, codec.FrameError) as error:
            self._bus_fault = (f"reading its bus failed ({error})", now)
        silent = np.flatnonzero(self._dynamics_heard < now - self._feedback_age)
        self.velocities[silent] = self.efforts[silent] = np.nan
        self.leader.poll(now)
        self.identity.conclude(now)

    def identify(self, now: int) -> None:
        # A silent arm may come back as another, and a leader may only have fallen still.
        if now - self.stamp > self._feedback_age + SLOW_FRAMES or self.has_leader(now):
            self.identity.forget()
        elif now >= self.identity.due:
            self.identity.asked(now)
            self._send([codec.FirmwareQuery(), codec.StrokeQuery()], now)

    def fault(self, now: int) -> str:
        """Why this arm must not be driven now, or an empty string."""
        silent = [frame for frame, heard in self._heard.items() if now - heard > self._max_ages[frame]]
        if now - self._bus_fault[1] <= BUS_MEMORY:
            return self._bus_fault[0]
        if self.has_leader(now):
            return "a leader arm's commands are on its bus; unplug the leader"
        if set(silent) >= {*_POSITION_IDS, codec.STATUS_ID}:
            return "it sends no feedback; check its power and its CAN cable"
        if silent:
            return f"its feedback frame {silent[0]:#x} has stopped"
        return next(iter(self.reported_faults()), "")

    def mismatch(self) -> str:
        if refusal := self.identity.refusal():
            return refusal
        if self._stroke == 0:
            return "its gripper has no stroke set, and so reads 0 and ignores commands; set it with AgileX's SDK"
        alone = ArmSpec(name="arm", mount=(0, 0, 0), firmware=self.firmware)
        gap = float(np.linalg.norm(hand_point(alone, self.positions, FLANGE) - self._flange[:3]))
        if gap > SAME_FLANGE:
            return (
                f"it reports its flange {1000 * gap:.0f} mm from where a Piper with {self.firmware} has it; "
                "unless it is moving, it is another model, whose shape the guard does not know"
            )
        return ""

    @property
    def _in_joint_mode(self) -> bool:
        return (self._status.control, self._status.move) == (codec.CAN_CONTROL, codec.MOVE_JOINTS)

    @property
    def _gripper_trouble(self) -> str:
        flags = self._gripper.flags
        faults = (f"its gripper reports {text}" for bit, text in codec.GRIPPER_FAULTS.items() if flags & bit)
        return next(faults, "" if flags & codec.ENABLED else "its gripper has no power")

    @property
    def _stuck_in_high_follow(self) -> bool:
        return self._driver.follow != "high" and self._maybe_led and "" < self.firmware < SWITCHES_FOLLOW_FROM

    def _mode(self) -> codec.Request:
        return codec.Mode(high_follow=self._driver.follow == "high" or self._stuck_in_high_follow)

    def _send(self, frames: Iterable[codec.Request], now: int) -> None:
        # Encoded first: half a target must not go out.
        messages = [codec.encode(frame) for frame in frames]
        try:
            for message in messages:
                self._bus.send(message, timeout=0.005)
            self._full_since = NEVER
        except (can.CanError, OSError) as error:
            # SocketCAN does not wait for room in its queue. What it refused is not kept, since a newer target follows.
            full = getattr(error, "error_code", None) == errno.ENOBUFS
            self._full_since = min(self._full_since, now) if full else NEVER
            if not full or now - self._full_since >= self._feedback_age // 2:
                self._bus_fault = (f"sending on its bus failed ({error}); check its power and its CAN cable", now)

    def reported_faults(self) -> Iterable[str]:
        """The gripper's own are not among them: arming clears those."""
        status = self._status
        if status.code:
            yield f"it reports {codec.STATUS_FAULTS.get(status.code, f'the unknown status {status.code}')}"
        if status.control not in (codec.STANDBY, codec.CAN_CONTROL):
            yield f"it is in control mode {status.control}, as when it teaches or leads"
        for joint, flags in enumerate(self._flags):
            if status.link_lost >> joint & 1:
                yield f"joint {joint + 1} has lost its link"
            if status.over_limit >> joint & 1:
                yield f"joint {joint + 1} is beyond its limit"
            yield from (f"joint {joint + 1} reports {text}" for bit, text in codec.MOTOR_FAULTS.items() if flags & bit)
        if self._gripper.in_degrees:
            yield "its gripper is in angle mode; put it back in width mode with AgileX's SDK"

    def _take(self, message: can.Message, now: int) -> None:
        if message.is_error_frame:
            self._bus_fault = ("its bus reports errors; check the cable and the termination", now)
        identifier, content = message.arbitration_id, (message.data, message.is_extended_id, message.is_error_frame)
        if self._last.get(identifier) == content:  # most frames repeat, and decoding them is most of the driver's work
            self._heard[identifier] = now
        elif (frame := codec.decode(message)) is not None:
            if identifier in self._heard:
                self._heard[identifier], self._last[identifier] = now, content
            self._note(frame, now)

    def _note(self, frame: codec.Request | codec.Feedback, now: int) -> None:
        match frame:
            case codec.JointAngles(pair, angles):
                self.positions[2 * pair : 2 * pair + 2] = angles
            case codec.Flange(pair, values):
                self._flange[2 * pair : 2 * pair + 2] = values
            case codec.Gripper():
                self.positions[codec.JOINTS], self._gripper = frame.opening, frame
                self.efforts[codec.JOINTS] = frame.effort / 1000  # as AgileX's drivers publish it
            case codec.Dynamics(joint):
                self.velocities[joint], self.efforts[joint], self._dynamics_heard[joint] = (
                    frame.speed,
                    frame.torque,
                    now,
                )
            case codec.ArmStatus():
                self._status = frame
            case codec.Motor():
                self._flags[frame.joint], self._motors[codec.MOTOR_ID + frame.joint] = frame.flags, frame
                if all(codec.MOTOR_ID + joint in self._last for joint in range(codec.JOINTS)):
                    self._maybe_led &= any(flags & codec.ENABLED for flags in self._flags)
            case codec.Stroke(metres):
                self._stroke = metres
            case codec.FirmwareText(part):
                self.identity.hear(part)
            case codec.FirmwareQuery():  # from another program: the answer to it is not a second arm's
                self.identity.asked(now)
            case codec.Mode() | codec.JointTargets() | codec.GripperTarget():
                self._leader_heard, self._maybe_led = now, True
                self.leader.take(frame, now)


def _targets(angles: Array) -> list[codec.Request]:
    return [codec.JointTargets(pair, (angles[2 * pair], angles[2 * pair + 1])) for pair in range(codec.PAIRS)]
