"""One arm's plan on the clock, and whether the arm is keeping to it."""

import math
from collections.abc import Sequence

import numpy as np

from predimem.core.units import Array
from predimem_arena.experts.skills.trajectory import SAMPLE, Move, brake, trace

REST = 0.4  # seconds at the neutral pose after a skill
_SETTLE = 0.3  # seconds for an arm that has left its plan to come to where the new one starts
_LAG, _LEAD = 0.16, 0.04  # how late or early an arm on its plan may be, in seconds
_TOLERANCE = np.array([0.04] * 6 + [0.008])


class ArmTrack:
    """Times are seconds. Joint vectors hold the gripper's command, not its opening, so that a grip never slackens."""

    def __init__(self, arm: int, joints: Array, now: float) -> None:
        self.arm = arm
        self._times: Array = np.array([now])
        self._joints: Array = joints[None].copy()
        self._moves: Sequence[Move] = ()
        self._ends: Array = np.empty(0)
        self._commit = math.inf
        self._watched_from = now
        self._confirmed = now  # the arm kept to the plan until then
        self.strayed = False

    @property
    def end(self) -> float:
        return float(self._times[-1])

    @property
    def last(self) -> Array:
        return np.array(self._joints[-1])

    def at(self, times: Array) -> Array:
        return np.column_stack([np.interp(times, self._times, column) for column in self._joints.T])

    def committed(self, time: float) -> bool:
        return time >= self._commit

    def check(self, joints: Array, now: float) -> None:
        if self.strayed or now < self._watched_from:
            return
        first, last = np.searchsorted(self._times, (now - _LAG, now + _LEAD))
        nearby = self._joints[max(first - 1, 0) : last + 1]
        if (np.abs(nearby - joints) < _TOLERANCE).all(axis=1).any():
            self._confirmed = now
        else:
            self.strayed = True

    def stop(self, time: float) -> None:
        """Drop the plan from `time` on. What comes before stays, since the robot is already following it."""
        if time < self.end:
            before, position = self.at(np.array([time - SAMPLE, time]))
            self._splice(time, brake(position, (position - before) / SAMPLE))
        self._moves, self._ends, self._commit = (), np.empty(0), math.inf

    def follow(self, moves: Sequence[Move], time: float) -> None:
        """Add moves to a stopped track, from `time` or as soon after it as the arm is at rest."""
        start = max(time, self.end)
        trajectory = trace(self.arm, self.last, moves)
        self._splice(start, trajectory.joints)
        self._moves, self._ends = moves, start + trajectory.ends
        commits = (start + float(at) for at, move in zip(trajectory.starts, moves, strict=True) if move.commits)
        self._commit = next(commits, math.inf)

    def recover(self, joints: Array, time: float) -> bool:
        """Start again from where the arm is. Returns whether a committed skill goes on; any other is dropped."""
        reached = self._confirmed - _LAG
        remaining = [move for move, end in zip(self._moves, self._ends, strict=True) if end > reached]
        resumes = self.committed(self._confirmed) and bool(self._moves)
        remaining = remaining or list(self._moves[-1:])
        self._times, self._joints = np.array([time + _SETTLE]), joints[None].copy()
        self._watched_from = self._confirmed = self.end
        self.strayed = False
        self.stop(self.end)
        if resumes:
            self.follow(remaining, time)
            self._commit = -math.inf
        return resumes

    def _splice(self, time: float, samples: Array) -> None:
        keep = (self._times < time) & (self._times > time - 5)  # far more of the past than any reply's delay
        self._times = np.concatenate([self._times[keep], time + np.arange(len(samples)) * SAMPLE])
        self._joints = np.concatenate([self._joints[keep], samples])
