"""The subtasks. Each has its words, a post-condition, and a motion that is a function of the present state alone."""

import abc
import math
from dataclasses import dataclass

import numpy as np

from predimem_official.expert import motion
from predimem_official.expert.grasps import grasp_of, within_reach
from predimem_official.expert.motion import CLOSE, OPEN, TABLE, Field, Motion, Pose, hand_rotation, pose_of, stay
from predimem_official.expert.places import DRAWER_HEIGHTS, Place
from predimem_official.snapshot import ITEMS, Snapshot, rotation_of

WIDE = 0.072  # metres between fingers that are open
_LIFTED = 0.04
_CARRIED = TABLE + 0.28  # the hand's height at which an upright bottle clears a mug
_TIPPED, _POURING, _UPRIGHT = 1.7, 1.57, 0.15  # radians: what a pour aims at, what counts, and what ends it
_DRAWER_OUT, _DRAWER_OPEN, _DRAWER_SHUT = 0.165, 0.148, 0.004  # metres: aimed at, and what counts
_DOOR_OUT, _DOOR_OPEN, _DOOR_SHUT = 1.95, 1.8, 0.03  # radians


class Skill(abc.ABC):
    @property
    @abc.abstractmethod
    def text(self) -> str: ...

    @abc.abstractmethod
    def done(self, now: Snapshot) -> bool:
        """Its post-condition."""

    @abc.abstractmethod
    def move(self, now: Snapshot) -> Motion:
        """From any state. The hand holds `carried`, or nothing."""

    @property
    def carried(self) -> str | None:
        """The item that it handles."""
        return None

    def lost(self, now: Snapshot) -> bool:
        """Whether that item has to be picked up again."""
        return False


@dataclass(frozen=True)
class _ItemSkill(Skill):
    item: str

    @property
    def carried(self) -> str:
        return self.item

    def lost(self, now: Snapshot) -> bool:
        body = now[self.item]
        return not body.fingers and bool((np.abs(now.hand - body.centre) > body.extent + 0.02).any())


@dataclass(frozen=True)
class Pick(_ItemSkill):
    @property
    def text(self) -> str:
        return f"pick up the {self.item}"

    def done(self, now: Snapshot) -> bool:
        return now.held == self.item and now[self.item].bottom > self._support(now) + _LIFTED

    def lost(self, now: Snapshot) -> bool:
        return False

    def move(self, now: Snapshot) -> Motion:
        if now.held == self.item:
            rise = max(0.0, self._support(now) + 2.5 * _LIFTED - now[self.item].bottom)
            return Motion(motion.straight(Pose(now.hand + np.array([0, 0, rise]), now.rotation)), CLOSE)
        if not within_reach(now[self.item]):
            return stay(OPEN)
        grasp = grasp_of(now, self.item)
        if self._rests_on_neighbour(now, grasp):
            return Motion(motion.straight(grasp), CLOSE)
        if self._rests_on_item(now, grasp):
            lifted = Pose(np.append(grasp.position[:2], now.hand[2] + 0.015), grasp.rotation)
            return Motion(motion.straight(lifted), OPEN)
        return _take(now, grasp, motion.from_above(now, grasp, 0.07))

    def _rests_on_item(self, now: Snapshot, grasp: Pose) -> bool:
        """A finger that has come down on a wide item sticks there."""
        off = now.hand - grasp.position
        return bool(now[self.item].fingers and now.opening > WIDE and off[2] > 0.015 and math.hypot(*off[:2]) > 0.004)

    def _rests_on_neighbour(self, now: Snapshot, grasp: Pose) -> bool:
        """Where items lie side by side, a finger gets down between them only by closing."""
        over = math.dist(now.hand[:2], grasp.position[:2]) < 0.015 and now.hand[2] < now[self.item].top + 0.012
        others = (body for name, body in now.bodies.items() if name in ITEMS and name != self.item)
        return over and now.opening > 0.05 and any(body.fingers for body in others)

    def _support(self, now: Snapshot) -> float:
        cabinet, item = now.bodies.get("cabinet"), now[self.item]
        over = cabinet and (np.abs(item.centre - cabinet.centre) < cabinet.extent)[:2].all()
        return cabinet.top if cabinet and over else TABLE


@dataclass(frozen=True)
class Put(_ItemSkill):
    place: Place

    @property
    def text(self) -> str:
        return f"put the {self.item} {self.place.preposition} the {self.place.name}"

    def done(self, now: Snapshot) -> bool:
        return self.place.holds(now, self.item) and now.opening > WIDE and super().lost(now)

    def lost(self, now: Snapshot) -> bool:
        return super().lost(now) and not self.place.reached(now, self.item)

    def move(self, now: Snapshot) -> Motion:
        if now.held == self.item:
            goal = self.place.release(now, self.item)
            if pose_of(now).distance(goal) < self.place.slack:
                return Motion(motion.straight(goal), OPEN)
            return Motion(self.place.approach(now, goal), CLOSE)
        if not self.place.reached(now, self.item):
            return Pick(self.item).move(now)
        if now.opening < WIDE:
            return stay(OPEN)
        above = Pose(np.append(now.hand[:2], now[self.item].top + 0.13), now.rotation)
        return Motion(motion.from_above(now, above, 0), OPEN)


@dataclass(frozen=True)
class Pour(_ItemSkill):
    """Tips the item past the level, with its mouth over the target.

    Turning it back is another subtask: in one, a picture could not say which way the hand goes.
    """

    target: str
    again: bool = False

    @property
    def text(self) -> str:
        vessel = self.target.endswith(("mug", "pan"))
        return f"pour the {self.item} {'into' if vessel else 'over'} the {self.target}{' again' * self.again}"

    def done(self, now: Snapshot) -> bool:
        over = math.dist(now.hand[:2], self._goal(now).position[:2]) < 0.025
        standing = now[self.item].axis[2] > 0.3  # it may have turned between the fingers
        return now.held == self.item and over and motion.lean_of(now.rotation) > _POURING and not standing

    def move(self, now: Snapshot) -> Motion:
        if now.held != self.item:
            return Pick(self.item).move(now)
        goal = self._goal(now)
        gap = now.hand - goal.position
        if math.hypot(gap[0], gap[1], min(gap[2], 0)) < 0.03 + 0.03 * motion.lean_of(now.rotation):
            return Motion(motion.straight(goal), CLOSE, 0.8)
        return Motion(motion.from_above(now, Pose(goal.position, hand_rotation()), 0), CLOSE)

    def _goal(self, now: Snapshot) -> Pose:
        target = now[self.target]
        x, y = target.origin[:2]
        y += 0.016 * self.target.endswith("mug")  # the handle shifts a mug's origin
        side = 1 if y > 0.04 else -1  # the wrist stays on the robot's side, and within its reach
        # The mouth is a little above the fingertips, and half the hand's width will hang below them.
        height = max(target.top, TABLE + 0.06) + 0.125
        return Pose(np.array([x, y + 0.025 * side, height]), hand_rotation(lean=side * _TIPPED))


@dataclass(frozen=True)
class Right(_ItemSkill):
    @property
    def text(self) -> str:
        return f"turn the {self.item} upright"

    def done(self, now: Snapshot) -> bool:
        return now.held == self.item and motion.lean_of(now.rotation) < _UPRIGHT

    def move(self, now: Snapshot) -> Motion:
        if now.held != self.item:
            return Pick(self.item).move(now)
        return Motion(motion.straight(Pose(np.append(now.hand[:2], _CARRIED), hand_rotation())), CLOSE, 0.8)


@dataclass(frozen=True)
class _DrawerSkill(Skill):
    drawer: str

    def _handle(self, now: Snapshot, inwards: float = 0.0) -> Pose:
        """The hand is level, with one finger above the bar and one below."""
        position = now[self.drawer].origin + np.array([-0.003, inwards - 0.104, DRAWER_HEIGHTS[self.drawer]])
        return Pose(position, hand_rotation(lean=1.5, heading=-0.3))

    def _back_off(self, now: Snapshot, grip: float) -> Motion:
        clear = np.array([now.hand[0], min(now.hand[1], motion.front_of(now) - 0.01), now.hand[2]])
        return Motion(motion.straight(Pose(clear, now.rotation)), grip)

    def _is_clear(self, now: Snapshot) -> bool:
        return not now[self.drawer].fingers and math.dist(now.hand, self._handle(now).position) > 0.03


@dataclass(frozen=True)
class OpenDrawer(_DrawerSkill):
    @property
    def text(self) -> str:
        return f"open the {self.drawer}"

    def done(self, now: Snapshot) -> bool:
        return -now[self.drawer].joint > _DRAWER_OPEN and self._is_clear(now)

    def move(self, now: Snapshot) -> Motion:
        out, handle = -now[self.drawer].joint, self._handle(now)
        if out > _DRAWER_OPEN:
            return self._back_off(now, OPEN) if now.opening > 0.04 or self._is_clear(now) else stay(OPEN)
        if now.grips(self.drawer) and now.opening < 0.03:
            return Motion(motion.straight(self._handle(now, out - _DRAWER_OUT)), CLOSE, 0.8)
        return _take(now, handle, motion.from_the_front(now, handle))


@dataclass(frozen=True)
class CloseDrawer(_DrawerSkill):
    """Pushes with closed fingers."""

    @property
    def text(self) -> str:
        return f"close the {self.drawer}"

    def done(self, now: Snapshot) -> bool:
        return -now[self.drawer].joint < _DRAWER_SHUT and self._is_clear(now)

    def move(self, now: Snapshot) -> Motion:
        out, touching = -now[self.drawer].joint, self._handle(now, -0.016)
        gap, closed = now.hand - touching.position, now.opening < 0.012
        lined_up = math.hypot(gap[0], gap[2]) < 0.02 and motion.angle_between(now.rotation, touching.rotation) < 0.3
        if not closed and math.hypot(*gap) < 0.035 and gap[1] > -0.006:  # the fingers would close on the bar
            return self._back_off(now, OPEN) if now.opening > 0.03 else stay(OPEN)
        if out < _DRAWER_SHUT:
            return self._back_off(now, CLOSE)
        if lined_up and closed and gap[1] < 0.03:
            return Motion(motion.straight(self._handle(now, out - 0.006)), CLOSE, 0.9)
        return Motion(motion.from_the_front(now, self._handle(now, -0.04)), CLOSE)


@dataclass(frozen=True)
class SwingDoor(Skill):
    """Holds the top of the microwave's handle from above."""

    opens: bool

    @property
    def text(self) -> str:
        return f"{'open' if self.opens else 'close'} the microwave"

    def done(self, now: Snapshot) -> bool:
        return self._is_there(now) and math.dist(now.hand, self._handle(now, -now["door"].joint).position) > 0.04

    def move(self, now: Snapshot) -> Motion:
        angle = -now["door"].joint
        handle = self._handle(now, angle)
        if self._is_there(now):
            above = Pose(np.append(now.hand[:2], handle.position[2] + 0.09), now.rotation)
            return Motion(motion.straight(above), OPEN) if now.opening > 0.045 else stay(OPEN)
        if now.grips("door") and now.opening < 0.04 and math.dist(now.hand, handle.position) < 0.03:
            return Motion(self._along_the_arc(now), CLOSE, 0.8)
        return _take(now, handle, motion.from_above(now, handle))

    def _is_there(self, now: Snapshot) -> bool:
        return -now["door"].joint > _DOOR_OPEN if self.opens else -now["door"].joint < _DOOR_SHUT

    def _along_the_arc(self, now: Snapshot) -> Field:
        angle, hinge = -now["door"].joint, now["door"].origin
        start, end = now.hand - hinge, _DOOR_OUT if self.opens else -0.04

        def field(hand: Pose) -> Pose:
            arm = hand.position - hinge
            reached = angle + math.atan2(start[1] * arm[0] - start[0] * arm[1], start[:2] @ arm[:2])
            return self._handle(now, reached + float(np.clip(end - reached, -0.13, 0.13)))

        return field

    def _handle(self, now: Snapshot, angle: float) -> Pose:
        position = now["door"].origin + rotation_of(np.array([0, 0, -angle])) @ (0.238, -0.054, 0.064)
        lean = 0.45 * max(0.0, 1 - angle / 1.4)  # the shut door's handle is at the end of the arm's reach
        return Pose(position, hand_rotation(math.pi / 2, lean, -angle))


def _take(now: Snapshot, grasp: Pose, approach: Field) -> Motion:
    """Fingers that have begun to close go on, unless they have missed."""
    off = (now.hand - grasp.position) @ grasp.rotation * (0.7, 1, 1)  # along the fingers' width it matters less
    distance = Pose(grasp.position + off, now.rotation).distance(grasp)
    if now.opening > 0.006 and distance < (0.011 if now.opening > WIDE else 0.02):
        return Motion(motion.straight(grasp), CLOSE)
    return stay(OPEN) if now.opening < 0.06 and distance < 0.06 else Motion(approach, OPEN)
