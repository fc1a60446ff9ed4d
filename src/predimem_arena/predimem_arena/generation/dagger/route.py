"""A skill's trajectory without a clock: an arm is wherever on it that it is nearest to."""

from collections.abc import Sequence

import numpy as np

from piper_driver.kinematics import poses_of
from predimem.core.units import Array
from predimem_arena.experts.skills.trajectory import SAMPLE, Move, trace
from predimem_arena.sim import kinematics

PACE = 0.85  # of the skills' speed, which leaves the robot room to catch up
_LEAD = 0.05  # seconds by which a command is ahead of the measured arm
_AHEAD = 0.9  # seconds that an arm may have gained on its route between two looks
_SNUG = 0.006  # metres off the route that need no backing off
_GRIPPING = 0.012  # metres off the route within which a gripper may close or open
_BACKING = 2.0  # metres back along the route for each one beside it
_BACKED = 0.02  # metres of backing off from which the hand waits until it has done so
_JOINING = 0.3  # seconds to get back on the route, at least
_JOIN_SPEED = np.array([0.8] * 6 + [0.15])
_SCRUBBING = 0.045  # metres above the table at which a hand has a brush on a plate
_WRIST = 0.08  # metres that a turn of the hand by one radian counts for


def _places(arm: int, joints: Array) -> Array:
    """(samples, 6), in metres: the hand's position, its pitch and roll, and its opening."""
    poses = poses_of(kinematics.BASES[arm], joints[:, :6])
    return np.column_stack([poses[:, :3], _WRIST * poses[:, 3:], joints[:, 6]])


class Route:
    """Joint vectors hold the gripper's command. The gate is the move that first grips, lets go or tips."""

    def __init__(self, arm: int, start: Array, moves: Sequence[Move]) -> None:
        self._arm, self.start, self.moves = arm, start, moves
        trajectory = trace(arm, start, moves)
        self._joints = trajectory.joints
        self._places = _places(arm, self._joints)
        self._travelled = np.r_[0, np.linalg.norm(np.diff(self._places[:, :3], axis=0), axis=1).cumsum()]
        last = len(self._joints) - 1
        starts, ends = (
            np.minimum(np.round(at / SAMPLE).astype(int), last) for at in (trajectory.starts, trajectory.ends)
        )
        grips = [
            i for i in range(1, len(moves)) if moves[i].grip != moves[i - 1].grip and _stays(*moves[i - 1 : i + 1])
        ]
        gate = next(iter(grips or (i for i, move in enumerate(moves) if move.commits)), None)
        self._gate = (last, last) if gate is None else (int(starts[gate]), int(ends[gate]))
        self._gated, self._grips = gate is not None, bool(grips)
        closes = bool(grips) and moves[grips[0]].grip < moves[grips[0] - 1].grip
        self._squeeze = range(ends[grips[0]], starts[grips[1]] if grips[1:] else last + 1) if closes else range(0)
        self._released = int(ends[grips[-1]]) if closes and grips[1:] else last + 1
        self._homeward = int(starts[-1])
        self._index = self._resume = 0
        self._backed = 0.0
        self.committed = False  # the arm has gone through the gate
        self.distance = 0.0  # of the hand from the route

    @property
    def squeezing(self) -> bool:
        """Something should be between the fingers."""
        return self._index in self._squeeze

    @property
    def released(self) -> bool:
        """What the hand had gripped has been let go."""
        return self._index >= self._released

    @property
    def finished(self) -> bool:
        return self._index >= self._homeward and self._travelled[-1] - self._travelled[self._index] < 0.012

    def locate(self, joints: Array) -> None:
        gaps = self._places - _places(self._arm, joints[None])
        distances = np.linalg.norm(gaps, axis=1)
        first, last = (self._index, self._index + round(_AHEAD / SAMPLE)) if self.committed else (0, self._gate[1])
        self._index = self._resume = first + int(distances[first : last + 1].argmin())
        beside = float(np.linalg.norm(gaps[self._index, :3]))
        if self._gated and self._index > self._gate[0] and (beside < _GRIPPING or not self._grips):
            self.committed = True
        elif self._grips and not self.committed:
            # Sliding sideways into place would knock the thing over, so the hand backs off and comes again.
            self._index = min(self._index, self._gate[0])
            amiss = float(distances[self._index]) - _SNUG
            room = self._travelled[self._gate[0]] - _BACKING * amiss
            self._resume = min(self._index, int(np.searchsorted(self._travelled, room))) if amiss > 0 else self._index
        self._backed = float(self._travelled[self._index] - self._travelled[self._resume])
        self.distance = float(np.linalg.norm(gaps[self._index, :5]))

    def chunk(self, joints: Array, times: Array) -> Array:
        """(times, 7): from the joints last located, back onto the route and on along it."""
        offset = joints - self._joints[self._resume]
        joining = max(_JOINING, float((np.abs(offset) / _JOIN_SPEED).max()))
        # A hand that backs off gets there before it goes on.
        wait = 0.7 * (joining - _JOINING) + min(self._backed / _BACKED, 1) * _JOINING
        due = self._resume + PACE * np.maximum(times + _LEAD - wait, 0) / SAMPLE
        ahead = np.column_stack([np.interp(due, np.arange(len(self._joints)), column) for column in self._joints.T])
        left = (1 + np.cos(np.pi * np.minimum(times / joining, 1))) / 2
        return np.asarray(ahead + left[:, None] * offset)

    def to_gate(self, seconds: float) -> float:
        """How far along the route, in metres, the hand will then be from where it grips, lets go or brushes."""
        then = min(self._resume + round(PACE * seconds / SAMPLE), len(self._joints) - 1)
        if not self._grips:
            return float(np.clip(self._places[then, 2] - _SCRUBBING, 0, 0.1)) if self._gated else 0.1
        edges = [self._gate[0], *([self._released] if self._released < len(self._joints) else [])]
        return (
            0.0
            if edges[0] <= then <= edges[-1]
            else float(np.abs(self._travelled[edges] - self._travelled[then]).min())
        )


def _stays(before: Move, after: Move) -> bool:
    return bool(np.abs(before.pose - after.pose).max() < 0.01)
