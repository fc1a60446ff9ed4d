"""The last gate before the arms. It trusts nothing above it: ros2_control may repeat or invent a command."""

import enum
from collections import Counter
from collections.abc import Sequence

import numpy as np

from aloha_bringup.piper import codec
from aloha_bringup.piper.arm import Arm
from predimem.errors import InputError, PrediMemError
from predimem.messages import JointReading
from predimem.profile import Profile
from predimem.units import Array, to_ns, to_seconds

HEARTBEAT_AGE = to_ns(0.15)
ENABLE_DEADLINE = to_ns(2.0)
LOST = to_ns(1.0)  # an arm that has been silent this long may have been switched off
# As shares of a joint's range. The resting pose lies on the limits of joints 2 and 3, so it may read just outside.
NEAR = 0.015
GRIP_NEAR = 0.3  # a gripper that squeezes is commanded well inside what it measures
BURST = to_ns(0.1)  # a late command may make up this much time at full speed, and no more

_PER_ARM = codec.JOINTS + 1


class DriverState(enum.Enum):
    DISARMED = "disarmed"
    ENABLING = "enabling"
    ARMED = "armed"
    FAULT = "fault"


class ArmingError(PrediMemError):
    """The arms cannot be armed; the message says why."""


class PiperDriver:
    """Obeys only while armed and while whoever armed it sends its heartbeat. `step` must run at the command rate.

    In every other state it repeats the last target, and a fault stays until `clear`. It never powers an arm down.
    """

    def __init__(self, arms: Sequence[Arm], profile: Profile, mode: codec.Mode | None = None) -> None:
        if [joint.gripper for joint in profile.joints] != ([False] * codec.JOINTS + [True]) * len(arms):
            raise InputError(
                f"the profile {profile.name} must list six joints and a gripper for each of {len(arms)} arms"
            )
        self.state = DriverState.DISARMED
        self.fault = ""
        self.counters: Counter[str] = Counter()
        self._arms = arms
        self._names = profile.joint_names
        self._mode = mode or codec.Mode()
        low, high, self._speed = profile.limit("min"), profile.limit("max"), profile.limit("speed")
        self._low, self._high = low - NEAR * (high - low), high + NEAR * (high - low)
        self._near = np.array([GRIP_NEAR if joint.gripper else NEAR for joint in profile.joints]) * (high - low)
        self._owner = ""
        self._owner_heard = self._since = self._commanded = 0
        self._target: Array | None = None
        self._travel = np.zeros_like(low)  # how far each joint may go at once
        self._released: set[str] = set()  # arms that are no longer sent that target
        self._following = False  # a command was accepted since arming; until then a gripper keeps what it holds

    def reading(self) -> JointReading | None:
        """Stamped with its oldest part's arrival, so that a dead bus does not look fresh."""
        stamp = min(arm.stamp for arm in self._arms)
        return None if stamp < 0 else JointReading(stamp, self._measured())

    def arm(self, owner: str, now: int) -> None:
        if self.state == DriverState.FAULT:
            raise ArmingError(f"a fault is latched ({self.fault}); clear it first")
        if self.state != DriverState.DISARMED:
            raise ArmingError("the arms are armed already; disarm them first")
        for arm in self._arms:
            if problem := arm.fault(now) or arm.firmware_fault(now):
                raise ArmingError(f"the {arm.name} arm: {problem}")
        if name := self._outside(self._measured()):
            raise ArmingError(f"{name} is outside the profile's limits; check the profile and the arm's zero")
        self.state, self._since, self._following = DriverState.ENABLING, now, False
        self._owner, self._owner_heard = owner, now
        self._target, self._released = self._measured(), set()

    def heartbeat(self, owner: str, now: int) -> None:
        # A late heartbeat must not revive what `step` has yet to notice.
        if owner == self._owner and now - self._owner_heard <= HEARTBEAT_AGE:
            self._owner_heard = now

    def disarm(self) -> None:
        if self.state != DriverState.FAULT:
            self.state = DriverState.DISARMED

    def clear(self, now: int) -> None:
        """Forgets the fault, and leaves the arms disarmed. The arms may have been swapped, so it asks who they are."""
        if self.state == DriverState.FAULT:
            self.state, self.fault = DriverState.DISARMED, ""
            for arm in self._arms:
                arm.bus_fault = ""
                arm.ask_firmware(now)

    def command(self, targets: Array, now: int) -> None:
        """Takes effect at the next `step`."""
        if self.state != DriverState.ARMED or self._target is None:
            self.counters["commands_while_disarmed"] += 1
            return
        elapsed = to_seconds(now - self._commanded)
        travel = np.minimum(self._travel + self._speed * elapsed, self._speed * to_seconds(BURST))
        if self._following:
            problem = self._check(targets, self._target, travel + 1e-9, "moves {} faster than its limit")
        else:
            problem = self._check(targets, self._measured(), self._near, "is far from where {} stands")
        if not problem:
            self._travel = travel - np.abs(targets - self._target) if self._following else np.zeros_like(travel)
            self._target, self._commanded = targets.copy(), now
            self._following = True
        elif self._following:
            self._latch(f"a command {problem}")
        else:
            # A controller that has just started publishes zeros or NaN.
            self.counters["first_commands_refused"] += 1

    def step(self, now: int) -> None:
        for arm in self._arms:
            arm.poll(now)
        if self.state in (DriverState.ENABLING, DriverState.ARMED):
            self._watch(now)
        if self.state == DriverState.ENABLING:
            self._await_arms(now)
        if self._target is None:
            return
        for arm, target in zip(self._arms, self._target.reshape(-1, _PER_ARM), strict=True):
            if self.state == DriverState.ENABLING and not arm.enabled:
                # An arm may remember an old target, so it is told to stay where it is before it gets power.
                target[:] = arm.positions
                arm.send([*_angles(target), codec.Enable()])
                continue
            # An arm that was led or switched off may be anywhere, and must not be pulled back.
            if arm.has_leader(now) or not arm.enabled or now - arm.stamp > LOST:
                self._released.add(arm.name)
            if arm.name not in self._released:
                grip = [codec.GripperTarget(max(target[codec.JOINTS], 0.0))] if self._following else []
                arm.send([*_angles(target), *grip, self._mode])

    def _watch(self, now: int) -> None:
        if now - self._owner_heard > HEARTBEAT_AGE:
            self._latch("the heartbeat of motion has stopped")
        for arm in self._arms:
            if problem := arm.fault(now):
                self._latch(f"the {arm.name} arm: {problem}")
            elif self.state == DriverState.ARMED and not arm.obeys:
                self._latch(f"the {arm.name} arm has left CAN control or lost power to a motor")

    def _await_arms(self, now: int) -> None:
        late = [arm.name for arm in self._arms if not arm.obeys]
        if not late:
            self.state = DriverState.ARMED
        elif now - self._since > ENABLE_DEADLINE:
            self._latch(f"the {late[0]} arm did not enable within {to_seconds(ENABLE_DEADLINE):g} s")

    def _check(self, targets: Array, reference: Array, reach: Array, too_far: str) -> str:
        if targets.shape != reference.shape:
            return f"has {targets.size} values, and the arms have {reference.size} joints"
        if not np.isfinite(targets).all():
            return "holds NaN or infinity"
        if name := self._outside(targets):
            return f"puts {name} outside its limits"
        far = np.flatnonzero(np.abs(targets - reference) > reach)
        return too_far.format(self._names[far[0]]) if len(far) else ""

    def _outside(self, positions: Array) -> str:
        return next((self._names[i] for i in np.flatnonzero((positions < self._low) | (positions > self._high))), "")

    def _measured(self) -> Array:
        return np.concatenate([arm.positions for arm in self._arms])

    def _latch(self, reason: str) -> None:
        if self.state != DriverState.FAULT:
            self.state, self.fault = DriverState.FAULT, reason


def _angles(target: Array) -> list[codec.Request]:
    return [codec.JointTargets(pair, (target[2 * pair], target[2 * pair + 1])) for pair in range(codec.PAIRS)]
