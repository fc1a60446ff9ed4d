"""The last gate before the arms. It trusts nothing above it: ros2_control may repeat or invent a command."""

import math
import secrets
from collections.abc import Sequence
from typing import Protocol

import numpy as np

from predimem.core.component import Component
from predimem.core.errors import RefusedError
from predimem.core.hardware import ARM_JOINTS, PER_ARM
from predimem.core.messages import Command, DriverState, DriverStatus, JointReading, Lease, Message
from predimem.core.profile import Profile
from predimem.core.robot_model import RobotModel
from predimem.core.units import NEVER, Array, to_ns, to_seconds
from predimem.motion.workspace_guard import guard_for

ENABLE_DEADLINE = to_ns(2.0)
LOST = to_ns(1.0)  # an arm that has been silent this long may have been switched off
# How far outside its range a joint may read. Folded arms read 2.5° there, and shut grippers 1.5 mm.
OUTSIDE = {"rad": math.radians(4), "m": 0.005}
FOLDED = 0.1  # rad from the zeros of joints 2 and 3, on whose stops an unpowered arm rests
NEAR = 0.03  # rad: how far the first command may be from the measured pose
STATUSES_PER_TIMEOUT = 5
_ROUNDING = 1e-9
_FRAME_STEP = 2e-5  # rad: what a CAN frame resolves
_SPACING = to_ns(0.002)  # between targets, so that the adapter's queue of ten frames never holds old ones
_GRAZE = 1e-4  # metres: `motion` keeps to the same bounds, and may go right up to them


class ArmLink(Protocol):
    """One arm, however it is reached."""

    name: str
    positions: Array  # six angles and the gripper's opening
    velocities: Array  # NaN where it does not tell
    efforts: Array

    @property
    def stamp(self) -> int:
        """When the oldest part of `positions` came."""

    @property
    def firmware(self) -> str:
        """Empty while it is not known."""

    @property
    def enabled(self) -> bool: ...

    @property
    def disobedience(self) -> str:
        """Why it would not follow a target now, or an empty string. `enable` is to mend that."""

    @property
    def notice(self) -> str:
        """What the operator should know, though it stops nothing."""

    def poll(self, now: int) -> None: ...

    def has_leader(self, now: int) -> bool: ...

    def fault(self, now: int) -> str:
        """Why this arm must not be driven now, or an empty string."""

    def identify(self, now: int) -> None:
        """Keeps `firmware` and `mismatch` up to date. It is called only while the arm is not driven."""

    def mismatch(self) -> str:
        """How it differs from the one arm that the guard has the shape of, or an empty string."""

    def enable(self, angles: Array, opening: float, now: int) -> None: ...

    def power_off(self, now: int) -> None: ...

    def drive(self, angles: Array, opening: float, now: int, *, grip: bool) -> None:
        """Without `grip`, the gripper is to be left alone if it can be."""


class Gate(Component):
    """Obeys only while the `motion` that armed it sends its lease. `step` must run at the command rate.

    In every other state it repeats the last target, and a fault stays until it is cleared.
    """

    inputs = (Lease, Command)

    def __init__(self, arms: Sequence[ArmLink], profile: Profile, model: RobotModel, *, emulated: bool = False) -> None:
        super().__init__()
        self.state, self.fault = DriverState.DISARMED, ""
        self._arms = arms
        self._profile = profile
        self._model = model
        self._names = profile.joint_names
        self._is_gripper = profile.is_gripper
        self._period, self._timeout = profile.command_period, to_ns(profile.timeouts.driver)
        self._low, self._high, self._speed = profile.limit("min"), profile.limit("max"), profile.limit("speed")
        self._slack = np.array([OUTSIDE[joint.unit] for joint in profile.joints])
        self._guard = guard_for(profile, model)
        self.firmware = ("",) * len(arms)
        self._token = secrets.token_hex(8)
        self._lease: Lease | None = None
        self._since = self._commanded = self._sent = self._read = -NEVER
        self._target: Array | None = None
        self._unsent = False
        self._first: Array | None = None  # the first command since arming
        self._travel = np.zeros_like(self._low)  # how far each joint may go at once
        self._gripping = np.zeros(len(arms), bool)  # a gripper keeps what it holds until its command changes
        self._grips = {arm.name: math.nan for arm in arms}
        self._released: set[str] = set()  # arms that are no longer sent the target
        self._said = DriverStatus(-NEVER, "", self.state, "", following=False, emulated=emulated)

    @property
    def wake(self) -> int:
        return 0

    @property
    def driving(self) -> bool:
        return self.state in (DriverState.ENABLING, DriverState.ARMED)

    def power_off(self, now: int) -> None:
        """Only at the operator's word, and only where the arms have nowhere to fall."""
        if self.driving:
            raise RefusedError("the robot is armed; stop it first")
        for arm in self._arms:
            if now - arm.stamp > self._timeout or arm.has_leader(now):
                raise RefusedError(f"the {arm.name} arm: {arm.fault(now)}")
            if arm.enabled and np.abs(arm.positions[1:3]).max() > FOLDED:
                raise RefusedError(f"the {arm.name} arm is not folded, and would fall; home it first")
        for arm in self._arms:
            arm.power_off(now)
        self._target, self._grips = None, dict.fromkeys(self._grips, math.nan)

    def receive(self, message: Message, now: int) -> None:
        # First, so that nothing late revives what `step` has yet to notice.
        self._check_lease(now)
        if isinstance(message, Lease):
            self._hear(message, now)
        elif isinstance(message, Command):
            self._command(message.targets, now)

    def step(self, now: int) -> list[Message]:
        for arm in self._arms:
            arm.poll(now)
        self._check_lease(now)
        if self.driving:
            self._watch(now)
        else:
            self._identify(now)
        # A command goes out as it comes; this is for when none does, or several came at once.
        if self._unsent or now - self._sent >= self._period * 3 // 2 or self.state == DriverState.ENABLING:
            self._transmit(now)
        return [*self._reading(), *self._status(now)]

    def _identify(self, now: int) -> None:
        for arm in self._arms:
            arm.identify(now)
        told = tuple(arm.firmware or known for arm, known in zip(self._arms, self.firmware, strict=True))
        if told != self.firmware and self.state == DriverState.DISARMED:
            self.firmware = told
            self._disarm()  # a lease that `motion` made for another geometry is then worthless

    def _hear(self, lease: Lease, now: int) -> None:
        if lease.token != self._token:
            self.counters["foreign_leases"] += 1
        elif not 0 <= now - lease.stamp <= self._timeout or (self._lease and lease.stamp < self._lease.stamp):
            self.counters["late_leases"] += 1
        elif self.state == DriverState.FAULT:
            if lease.clear:
                self._disarm()
        elif not lease.drive:
            self._disarm()
        elif self.driving:
            self._lease = lease
        elif not self._refusal(now):
            self.state, self._since, self._lease = DriverState.ENABLING, now, lease
            self._target, self._released = self._measured(), set()
            self._guard = guard_for(self._profile.with_firmware(self.firmware), self._model)
            if not self._malformed(lease.targets):
                self._target[self._is_gripper] = lease.targets[self._is_gripper]
            self._gripping[:] = False

    def _disarm(self) -> None:
        self.state, self.fault, self._token = DriverState.DISARMED, "", secrets.token_hex(8)
        self._lease = self._first = None

    def _refusal(self, now: int) -> str:
        for arm in self._arms:
            if problem := arm.fault(now) or arm.mismatch():
                return f"the {arm.name} arm: {problem}"
        if name := self._outside(self._measured()):
            return f"{name} is outside the profile's limits; check the profile and the arm's zero"
        return ""

    def _command(self, targets: Array, now: int) -> None:
        if self.state != DriverState.ARMED or self._target is None or self._lease is None:
            self.counters["commands_while_disarmed"] += 1
            return
        if self._first is None:
            # A controller that has just started publishes zeros, NaN, or the last run's command.
            if not self._may_begin(targets, self._lease):
                self.counters["first_commands_refused"] += 1
                return
            self._first, self._travel = targets.copy(), np.zeros_like(targets)
        else:
            # A late command may make up for as long a wait as the lease allows, and no more.
            earned = self._travel + self._speed * to_seconds(now - self._commanded)
            travel = np.minimum(earned, self._speed * to_seconds(self._timeout))
            problem = self._malformed(targets) or self._too_fast(np.abs(targets - self._target), travel)
            if problem := problem or self._collides(self._first, targets):
                self._latch(f"a command {problem}")
                return
            self._travel = travel - np.abs(targets - self._target)
        self._gripping |= np.abs(targets - self._first)[self._is_gripper] > _ROUNDING
        self._target, self._commanded, self._unsent = targets.copy(), now, True
        if now - self._sent >= _SPACING:
            self._transmit(now)

    def _may_begin(self, targets: Array, lease: Lease) -> bool:
        if self._malformed(targets) or not np.array_equal(targets, lease.targets):
            return False
        return bool((np.abs(targets - self._measured())[~self._is_gripper] <= NEAR).all())

    def _malformed(self, targets: Array) -> str:
        if targets.shape != self._low.shape:
            return f"has {targets.size} values, and the arms have {self._low.size} joints"
        if not np.isfinite(targets).all():
            return "holds NaN or infinity"
        return f"puts {name} outside its limits" if (name := self._outside(targets)) else ""

    def _too_fast(self, steps: Array, travel: Array) -> str:
        far = np.flatnonzero(steps > travel + _ROUNDING)
        return f"moves {self._names[far[0]]} faster than its limit" if len(far) else ""

    def _collides(self, first: Array, targets: Array) -> str:
        obstacle = self._guard.obstacle(np.array([first, targets]), _GRAZE) if self._guard else ""
        return obstacle and f"is out of bounds: {obstacle}"

    def _outside(self, positions: Array) -> str:
        """Once it is driven, a joint may stay as far outside as it began, and no further."""
        if self._first is None:
            low, high = self._low - self._slack, self._high + self._slack
        else:
            low, high = (
                np.minimum(self._low, self._first) - _FRAME_STEP,
                np.maximum(self._high, self._first) + _FRAME_STEP,
            )
        return next((self._names[i] for i in np.flatnonzero((positions < low) | (positions > high))), "")

    def _check_lease(self, now: int) -> None:
        if self.driving and self._lease and not 0 <= now - self._lease.stamp <= self._timeout:
            self._latch("the heartbeat of motion has stopped")

    def _watch(self, now: int) -> None:
        if self._first is not None and now - self._commanded > self._timeout:
            self._latch("the commands have stopped, though motion is alive; is the controller active?")
        for arm in self._arms:
            if problem := arm.fault(now) or (arm.disobedience if self.state == DriverState.ARMED else ""):
                self._latch(f"the {arm.name} arm: {problem}")
        if self.state == DriverState.ENABLING:
            if not (late := [arm for arm in self._arms if arm.disobedience]):
                self.state = DriverState.ARMED
            elif now - self._since > ENABLE_DEADLINE:
                seconds = to_seconds(ENABLE_DEADLINE)
                self._latch(f"the {late[0].name} arm did not enable within {seconds:g} s: {late[0].disobedience}")

    def _transmit(self, now: int) -> None:
        if self._target is None:
            return
        self._sent, self._unsent = now, False
        for arm, target, gripping in zip(self._arms, self._target.reshape(-1, PER_ARM), self._gripping, strict=True):
            opening = max(float(target[ARM_JOINTS]), 0.0)
            if self.state == DriverState.ENABLING and arm.disobedience:
                if not arm.enabled:
                    target[:ARM_JOINTS] = arm.positions[:ARM_JOINTS]
                arm.enable(target[:ARM_JOINTS], opening, now)
                continue
            # An arm that was led or switched off may be anywhere, and must not be pulled back.
            if arm.has_leader(now) or not arm.enabled or now - arm.stamp > LOST:
                self._released.add(arm.name)
                self._grips[arm.name] = math.nan
            # One with a fault may have missed the last targets, and would move to them when its bus is back.
            if not self.driving and arm.fault(now):
                self._released.add(arm.name)
            if arm.name not in self._released:
                arm.drive(target[:ARM_JOINTS], opening, now, grip=gripping)
                self._grips[arm.name] = opening if gripping else self._grips[arm.name]

    def _measured(self) -> Array:
        return np.concatenate([arm.positions for arm in self._arms])

    def _latch(self, reason: str) -> None:
        if self.state != DriverState.FAULT:
            self.state, self.fault = DriverState.FAULT, reason
            self.counters["faults"] += 1

    def _reading(self) -> list[Message]:
        """Only when every part of it is new, so that a dead bus does not look fresh."""
        stamp = min(arm.stamp for arm in self._arms)
        if stamp <= self._read:
            return []
        self._read = stamp
        velocities, efforts = np.hstack([(arm.velocities, arm.efforts) for arm in self._arms])
        return [JointReading(stamp, self._measured(), velocities, efforts)]

    def _status(self, now: int) -> list[Message]:
        said, following = self._said, self._first is not None
        same = (said.token, said.state, said.following) == (self._token, self.state, following)
        if same and now - said.stamp < self._timeout // STATUSES_PER_TIMEOUT:
            return []
        problem = self._refusal(now) if self.state == DriverState.DISARMED else self.fault
        self.warning = problem or next((f"the {arm.name} arm: {arm.notice}" for arm in self._arms if arm.notice), "")
        each_arm = tuple(self._grips.values()), self.firmware
        self._said = DriverStatus(now, self._token, self.state, problem, following, said.emulated, *each_arm)
        return [self._said]
