"""From a sampler's proposals to the moves of a pick."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from piper_driver.kinematics import full_inverse
from predimem.core.units import Array
from predimem_arena.experts.grasping.probe import GraspProbe
from predimem_arena.experts.grasping.proposals import BITE, DEPTH, ROTATION, SCORE, TRANSLATION, WIDTH, Sampler
from predimem_arena.experts.skills.trajectory import Move
from predimem_arena.sim import kinematics
from predimem_arena.sim.scene import Scene
from predimem_arena.snapshot import Snapshot

# The skills that follow carry, pour and set down an item as if they had gripped it themselves. A grasp may be this
# far from their own, and may leave the item tilted this much.
REACHED = (0.001, 0.01)  # metres, and about radians
MAX_SHIFT = 0.025
MAX_TILT = math.radians(15)
MAX_CHECKED = 60  # proposals that are tried for reach and collision
# Each of these costs as much as the difference between the best score and none.
_SHIFT, _TILT, _SWING = 0.004, math.radians(3), math.radians(90)
_JITTER = 0.5  # of that cost, so that seeds differ
_SAME = (0.005, math.radians(8))  # a grasp this close to one that failed is no other grasp
_APPROACH = np.linspace(1, 0, 7)[:, None]  # shares of the way in, at which the hand is tried

_probe = cache(GraspProbe)


class NoGraspError(Exception):
    """None of the proposals is left."""


@dataclass(frozen=True, eq=False)
class GraspChoice:
    item: str
    arm: int
    position: Array  # between the fingers
    rotation: Array  # the hand's: it approaches along its z, and closes along its y
    width: float
    proposed: int
    offset: Array  # of `position` from the item


@dataclass(frozen=True)
class GraspChooser:
    sampler: Sampler
    field: float = 0.14  # metres around the item that each depth image covers
    pixels: int = 40  # along its side

    def choose(  # noqa: PLR0913
        self,
        scene: Scene,
        values: Array,
        *,
        arm: int,
        item: str,
        moves: Sequence[Move],
        failed: Sequence[GraspChoice],
        rng: np.random.Generator,
    ) -> tuple[GraspChoice, list[Move]]:
        """`moves` are those of the skill's own pick. They come back led to the chosen grasp."""
        probe, centre = _probe(scene), Snapshot(scene, values).position(item)
        grip = next(index for index, move in enumerate(moves) if move.commits)
        usual = moves[grip].pose[:3], kinematics.orientation(arm, moves[grip].pose)
        probe.show(values)
        cloud, origin, frame = probe.scan(item, kinematics.bearing(arm, centre), self.field, self.pixels)
        rows = self.sampler(cloud)
        proposed, (positions, rotations) = len(rows), _hands(rows, origin, frame, usual[1])
        shift = np.linalg.norm(positions - usual[0], axis=1)
        tilt = np.arccos((rotations[:, 2] @ usual[1][2]).clip(-1, 1))  # between the two hands' ideas of up
        fit = (shift < MAX_SHIFT) & (tilt < MAX_TILT) & (rows[:, WIDTH] > 0)
        rows, positions, rotations, shift, tilt = (each[fit] for each in (rows, positions, rotations, shift, tilt))
        fresh = np.ones(len(rows), bool)
        for other in (other for other in failed if other.item == item):
            near = np.linalg.norm(positions - centre - other.offset, axis=1) < _SAME[0]
            fresh &= ~(near & (_angles(rotations, other.rotation) < _SAME[1]))
        cost = (
            shift / _SHIFT
            + tilt / _TILT
            + _swing(arm, moves, grip, rotations) / _SWING
            + _JITTER * rng.random(len(rows))
        )
        cost -= rows[:, SCORE] / max(rows[:, SCORE].max(initial=0), 1e-9)
        refused = Counter({"unfit to carry": proposed - len(rows), "tried before": int((~fresh).sum())})
        for index in np.flatnonzero(fresh)[np.argsort(cost[fresh], kind="stable")[:MAX_CHECKED]]:
            position, rotation = positions[index], rotations[index]
            joints = full_inverse(kinematics.BASES[arm], position, rotation)
            if not reaches(arm, joints, position, rotation):
                refused["out of reach"] += 1
                continue
            led = list(moves)
            for at in _around(moves, grip):
                led[at] = _shifted(arm, moves[at], position - usual[0], rotation @ usual[1].T, joints[3])
            if probe.collides(arm, _way(arm, led[max(grip - 2, 0)], led[grip - 1])):
                refused["in collision"] += 1
                continue
            return GraspChoice(
                item, arm, position, rotation, float(rows[index, WIDTH]), proposed, position - centre
            ), led
        causes = "".join(f", {count} {cause}" for cause, count in refused.items() if count)
        raise NoGraspError(f"no grasp for the {item}: {proposed} proposed{causes}")


def _hands(rows: Array, origin: Array, frame: Array, usual: Array) -> tuple[Array, Array]:
    """Each proposal as a position and rotation of the hand in the world, turned the way up that is nearer to usual."""
    axes = frame @ rows[:, ROTATION].reshape(-1, 3, 3)
    approach, closing = axes[..., 0], axes[..., 1] * np.where(axes[..., 1] @ usual[:, 1] < 0, -1, 1)[:, None]
    positions = origin + rows[:, TRANSLATION] @ frame.T + (rows[:, DEPTH, None] - BITE) * approach
    return positions, np.stack([np.cross(closing, approach), closing, approach], -1)


def _angles(rotations: Array, other: Array) -> Array:
    return np.asarray(np.arccos(((np.einsum("nij,ij->n", rotations, other) - 1) / 2).clip(-1, 1)))


def _swing(arm: int, moves: Sequence[Move], grip: int, rotations: Array) -> Array:
    """About how far joint 4 must swing to turn the hand aside. That grows without bound as the wrist straightens."""
    bends = kinematics.inverse(arm, np.array([moves[at].pose for at in _around(moves, grip)]))[:, 4]
    least = np.abs(bends).min() if bends.min() * bends.max() > 0 else 0.0
    aside = np.abs(rotations[:, :, 2] @ kinematics.orientation(arm, moves[grip].pose)[:, 1])
    return np.asarray(3 * aside / (least + 0.03))


def _around(moves: Sequence[Move], grip: int) -> list[int]:
    """The standoff, the grasp open and closed, the lift, and any way back through the standoff."""
    standoff = moves[max(grip - 2, 0)].pose
    return [at for at, move in enumerate(moves[:-1]) if -2 <= at - grip < 2 or np.array_equal(move.pose, standoff)]


def _shifted(arm: int, move: Move, shift: Array, turn: Array, near: float) -> Move:
    pose = np.array([*(move.pose[:3] + shift), *move.pose[3:]])
    joints = full_inverse(kinematics.BASES[arm], pose[:3], turn @ kinematics.orientation(arm, move.pose), near)
    return replace(move, pose=pose, twist=np.append(joints - kinematics.inverse(arm, pose), 0.0))


def _way(arm: int, start: Move, end: Move) -> Array:
    """Joint values between two moves, as `trace` has them. The end comes first, since most collisions are there."""
    twists = [np.zeros(7) if move.twist is None else move.twist for move in (start, end)]
    angles = kinematics.inverse(arm, start.pose + _APPROACH * (end.pose - start.pose))
    joints = np.column_stack([angles, np.full(len(angles), end.grip)])
    return np.asarray(joints + twists[0] + _APPROACH * (twists[1] - twists[0]))


def reaches(arm: int, joints: Array, position: Array, rotation: Array) -> bool:
    at, turned = kinematics.forward(arm, joints)
    return math.dist(at, position) < REACHED[0] and bool(np.abs(turned - rotation).max() < REACHED[1])
