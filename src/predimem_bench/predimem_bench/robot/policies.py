"""The scripted policy of the benchmarks. The instruction chooses what it does."""

import time
from collections.abc import Callable

import numpy as np

from predimem.core.profile import Profile
from predimem.core.protocols import PolicyRequest
from predimem.core.units import Array, Image, to_seconds
from predimem_bench.robot.bench_profile import RAISED, random_poses

WANDER = "wander"  # too fast, and into the table and the other arm, with the base rolling
CRUISE = "cruise"  # the first joint turns steadily to and fro
ECHO = "echo"  # a gentle sway; and the last wrist joint steps to and fro, once for each observation

ROWS = 50
CRUISE_SPEED = 0.6  # rad/s
ECHO_JOINT, ECHO_STEP = 12, 0.01
_BITS = 16


def mark(image: Image, number: int) -> None:
    """Writes a number into a picture's top rows, so that it survives resizing."""
    bits = (number >> np.arange(_BITS)) & 1
    image[: image.shape[0] // 8] = 255 * bits.repeat(image.shape[1] // _BITS)[:, None]


def read_mark(image: Image) -> int:
    middles = (2 * np.arange(_BITS) + 1) * image.shape[1] // (2 * _BITS)
    return int((image[image.shape[0] // 16, middles, 0] > 127) @ (1 << np.arange(_BITS)))


class BenchPolicy:
    """`note` is given each echo: when its call began and ended, its step's target, and each camera's mark."""

    def __init__(self, profile: Profile, seed: int, note: Callable[[Array], None] = lambda row: None) -> None:
        self._profile = profile
        self._random = np.random.default_rng(seed)
        self._note = note
        self._calls = 0
        self._goal, self._base = RAISED, np.zeros(2)
        self._heading = 1.0

    def reset(self) -> None:
        self._calls = 0

    def act(self, request: PolicyRequest) -> Array:
        began, joints = time.monotonic_ns(), request.observation.joints
        seconds: Array = np.arange(ROWS, dtype=np.float64)[:, None] * to_seconds(request.period)
        self._calls += 1
        if request.subtask == WANDER:
            return self._wander(joints, seconds)
        rows = np.tile(np.append(RAISED, [0.1, 0.0]), (ROWS, 1))
        if request.subtask == CRUISE:
            self._heading = -1.0 if joints[0] > 1.5 else 1.0 if joints[0] < 0.2 else self._heading
            rows[:, :1] = (joints[0] + self._heading * CRUISE_SPEED * seconds).clip(-0.2, 2.2)
        elif request.subtask == ECHO:
            rows[:, [0, 1, 7, 8]] += 0.15 * np.sin(to_seconds(request.observation.stamp) + seconds)
            rows[:, ECHO_JOINT] = ECHO_STEP * (self._calls % 2)
            marks = list(map(read_mark, request.observation.images.values()))
            self._note(np.array([began, time.monotonic_ns(), rows[0, ECHO_JOINT], *marks]))
        return rows

    def _wander(self, joints: Array, seconds: Array) -> Array:
        if self._calls % 3 == 1:
            self._goal = random_poses(self._profile, self._random, 1)[0]
            self._base = self._random.uniform([0.05, -0.6], [0.3, 0.6])
        reach = 1.5 * self._profile.limit("speed") * seconds
        return np.hstack([joints + (self._goal - joints).clip(-reach, reach), np.tile(self._base, (ROWS, 1))])
