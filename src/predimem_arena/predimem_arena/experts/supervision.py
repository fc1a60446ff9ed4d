"""Tells from the simulator's state, as a person would from the sight, when a policy needs help with its subtask."""

from collections import deque

import numpy as np

from piper_driver.kinematics import poses_of
from predimem.core.units import Array
from predimem_arena.experts.skills.parsing import parse
from predimem_arena.experts.skills.trajectory import SAMPLE, trace
from predimem_arena.sim import kinematics
from predimem_arena.snapshot import Snapshot
from predimem_arena.tasks.steps import Pick

# Metres from the path that `skills` would take: in general, and around the moment at which it grips, pours or lets go.
ASTRAY, ASTRAY_AT_WORK = 0.06, 0.025
AT_WORK = (-0.7, 1.5)  # seconds from that moment
STALL_SECONDS, STALL_DISTANCE = 2.5, 0.01
SLOWEST, SPARE_SECONDS = 1.5, 3.0  # times the skill's duration, and beyond that
PUSHED_OVER = 0.15  # rad
EMPTY_GRIP = 0.008  # metres narrower than the item
_LEVERS = np.array([1, 1, 1, 0.05, 0.05])  # turn a hand's pitch and roll into metres


class SubtaskSupervisor:
    """For one subtask, from the state in which the policy is given it."""

    def __init__(self, subtask: str, start: Snapshot) -> None:
        self._start, self._overdue = start, start.time + 2 * SPARE_SECONDS
        self._picked = next((name for name in start.scene.items if Pick(name).text == subtask), None)
        self._recent: deque[tuple[float, Array]] = deque()
        self._path: tuple[int, Array, Array] | None = None  # the arm, its poses, and the room around each
        skill = parse(start.scene, subtask)
        for arm in skill.arms:
            if moves := skill.moves(start, arm):
                path = trace(arm, start.joints(arm), moves)
                times = SAMPLE * np.arange(len(path.joints))
                commit = next(at for at, move in zip(path.starts, moves, strict=True) if move.commits)
                at_work = (times >= commit + AT_WORK[0]) & (times <= commit + AT_WORK[1])
                poses = poses_of(kinematics.BASES[arm], path.joints[:, :6]) * _LEVERS
                self._path = arm, poses, np.where(at_work, ASTRAY_AT_WORK, ASTRAY)
                self._overdue = start.time + SLOWEST * times[-1] + SPARE_SECONDS
                break

    def trouble(self, now: Snapshot) -> str:
        """To be called with each state. Empty while all is well."""
        hands = np.array([kinematics.pose_of(arm, now.joints(arm)) * _LEVERS for arm in (0, 1)])
        self._recent.append((now.time, hands))
        while len(self._recent) > 1 and self._recent[1][0] <= now.time - STALL_SECONDS:
            self._recent.popleft()
        travel = np.ptp([poses for _, poses in self._recent], axis=0).max()
        signs = {
            "the hand goes astray": self._astray(hands),
            "a finger pushes an item over": any(self._pushes(now, item) for item in now.scene.items),
            "the hand has closed on nothing": self._missed(now),
            "the arms stall": self._recent[0][0] <= now.time - STALL_SECONDS and travel < STALL_DISTANCE,
            "the subtask takes too long": now.time > self._overdue,
        }
        return next((sign for sign, shown in signs.items() if shown), "")

    def _astray(self, hands: Array) -> bool:
        if self._path is None:
            return False
        arm, poses, room = self._path
        return bool((np.linalg.norm(poses - hands[arm], axis=1) > room).all())

    def _pushes(self, now: Snapshot, item: str) -> bool:
        touched = now.holder(item) is None and not now.released(item)
        return touched and now.tilt(item) > self._start.tilt(item) + PUSHED_OVER

    def _missed(self, now: Snapshot) -> bool:
        if self._picked is None or now.holder(self._picked) is not None:
            return False
        arm, narrow = now.scene.arms[self._picked], 2 * now.scene.items[self._picked].half_width - EMPTY_GRIP
        return bool(now.joints(arm)[6] < narrow <= self._start.joints(arm)[6])
