"""Leader arms that are keys: each press moves a hand a little, along the table's axes."""

import math

import numpy as np

from predimem.core.component import Component, EpisodeTracker
from predimem.core.errors import InputError
from predimem.core.hardware import ARM_JOINTS, PER_ARM, TWIN_ARMS
from predimem.core.messages import Command, Episode, JointReading, LeaderReading, Message, MotionState
from predimem.core.profile import Profile
from predimem.core.robot_model import RobotModel
from predimem.core.units import NEVER, Array, to_ns, to_seconds

# A key: the part of a hand's pose that it changes, and which way.
JOGS = {
    "i": (0, 1),
    "k": (0, -1),
    "j": (1, 1),
    "l": (1, -1),
    "u": (2, 1),
    "o": (2, -1),
    "h": (3, 1),
    "y": (3, -1),
    "]": (4, 1),
    "[": (4, -1),
}
GRIP, SWITCH = "g", "\t"
KEYS = frozenset((*JOGS, GRIP, SWITCH))
HELP = "i/k away and back, j/l left and right, u/o up and down, y/h tilt, [/] roll, g grips, Tab changes arms"

STEP = np.array([0.01, 0.01, 0.01, 0.05, 0.1])  # metres and radians, for each press
SPEED = np.array([0.12, 0.12, 0.12, 0.6, 1.2])  # for each second
AHEAD = 3  # steps; a key that is held must not pile them up
GRIP_SPEED = 0.15
IDLE = to_ns(1.0)
SHOWN = 0.15  # seconds for which a hand first shows its follower's own pose, so that `motion` picks the gripper up
_REACHED = 0.002  # metres


class JogLeader(Component):
    """Like a real leader it falls silent when it is left alone. Until it leads, it shadows the followers.

    Its time is that of the joint states, so that it needs no clock of the graph's. Step it after each.
    """

    inputs = (Episode, MotionState, Command, JointReading)

    def __init__(self, profile: Profile, model: RobotModel, *, always: bool) -> None:
        super().__init__()
        if not profile.has_arms(count := len(profile.arms) or 2):
            raise InputError(f"the keyboard moves arms of six joints and a gripper, and {profile.name} has others")
        self._names = [arm.name for arm in profile.arms or TWIN_ARMS]
        self.arm = count - 1
        self._model = model
        self._always = always
        self._led = False
        self._episode = EpisodeTracker()
        self._reading: JointReading | None = None
        self._command: Array | None = None
        self._hands: list[_JoggedHand] = []
        self._pressed = self._stepped = -NEVER

    @property
    def arm_name(self) -> str:
        return self._names[self.arm]

    @property
    def leading(self) -> bool:
        return self._always or self._led

    def press(self, key: str) -> bool:
        """Returns whether the key is one of its own, and it leads."""
        if key not in KEYS or not self.leading:
            return False
        if key == SWITCH:
            self.arm = (self.arm + 1) % len(self._names)
        elif self._reading:
            self._hands = self._hands or [
                _JoggedHand(self._model, arm) for arm in self._followers().reshape(-1, PER_ARM)
            ]
            self._hands[self.arm].press(key)
            self._pressed = self._reading.stamp
        return True

    def receive(self, message: Message, now: int) -> None:
        if isinstance(message, Episode) and self._episode.update(message, now):
            self._command, self._hands = None, []
        elif isinstance(message, MotionState):
            self._led = message.led
        elif isinstance(message, Command):
            self._command = message.targets
        elif isinstance(message, JointReading):
            self._reading = message

    def step(self, now: int) -> list[Message]:
        if self._reading is None or self._reading.stamp == self._stepped:
            return []
        stamp = self._reading.stamp
        seconds, self._stepped = to_seconds(min(max(stamp - self._stepped, 0), IDLE // 10)), stamp
        if not self.leading or not 0 <= stamp - self._pressed <= IDLE:
            self._hands = []
        if self._hands:
            return [LeaderReading(stamp, np.concatenate([hand.move(seconds) for hand in self._hands]))]
        return [] if self.leading else [LeaderReading(stamp, self._followers())]

    def _followers(self) -> Array:
        """Their command where it is known: a gripper that holds something is wider than it was told to be."""
        measured = self._reading.positions if self._reading else np.empty(0)
        return self._command if self._command is not None and self._command.shape == measured.shape else measured


class _JoggedHand:
    def __init__(self, model: RobotModel, joints: Array) -> None:
        self._model = model
        self._pose = self._goal = model.jog_pose(joints[:ARM_JOINTS])
        # A policy may have turned joint 4, which a pose cannot say.
        self._bias = joints[:ARM_JOINTS] - model.jog_angles(self._pose)
        self._grip = self._wanted_grip = float(joints[ARM_JOINTS])
        self._age = 0.0

    def press(self, key: str) -> None:
        if key == GRIP:
            self._wanted_grip = 0.0 if self._wanted_grip > 0.9 * self._model.stroke else self._model.stroke
            return
        axis, direction = JOGS[key]
        goal = self._goal.copy()
        goal[axis] += direction * STEP[axis]
        goal = goal.clip(self._pose - AHEAD * STEP, self._pose + AHEAD * STEP)
        if self._miss(goal) <= max(_REACHED, self._miss(self._goal)) and goal[2] >= min(0.0, self._goal[2]):
            self._goal = goal

    def move(self, seconds: float) -> Array:
        self._age += seconds
        seconds *= self._age > SHOWN
        self._pose = self._pose + (self._goal - self._pose).clip(-SPEED * seconds, SPEED * seconds)
        self._grip += float(np.clip(self._wanted_grip - self._grip, -GRIP_SPEED * seconds, GRIP_SPEED * seconds))
        return np.append(self._model.jog_angles(self._pose) + self._bias, self._grip)

    def _miss(self, pose: Array) -> float:
        reached = self._model.jog_pose(self._model.jog_angles(pose))
        return math.dist(reached, pose)
