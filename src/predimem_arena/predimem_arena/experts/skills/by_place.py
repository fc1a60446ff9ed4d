"""Skills for things that look alike, which a subtask can only name by where they stand."""

import numpy as np

from predimem_arena.experts.skills.poses import APPROACH, GRIP_HEIGHT, SQUEEZE, backed_off, carrying, in_hand, pose_at
from predimem_arena.experts.skills.trajectory import Move
from predimem_arena.sim import kinematics
from predimem_arena.sim.kinematics import OPEN
from predimem_arena.sim.snapshot import Snapshot

_BEHIND = 0.1  # a lifted cup is set down this much further from the robot, where it hides nothing
_STROKE = 0.025  # to either side of a plate's centre
_STROKE_SECONDS = 0.4


def lift(now: Snapshot, arm: int, mat: str) -> list[Move]:
    name = now.like_on("cup", mat)
    if name is None or now.held_by(arm):
        return []
    item = now.scene.items[name]
    point = now.position(name) + np.array([0, 0, GRIP_HEIGHT])
    grasp, release = pose_at(arm, point, item.pitch), pose_at(arm, point + np.array([_BEHIND, 0, 0.001]), item.pitch)
    grip = 2 * item.half_width - SQUEEZE
    return [
        Move(backed_off(arm, grasp, *item.standoff), OPEN, APPROACH - 0.3),
        Move(grasp, OPEN, 0.7, flows=True),
        Move(grasp, grip, 0.4, commits=True),
        Move(backed_off(arm, grasp, 0.0, 0.075), grip, 0.6),
        Move(backed_off(arm, release, 0.0, 0.075), grip, 0.6, flows=True),
        Move(release, grip, 0.6, flows=True),
        Move(release, OPEN, 0.4),
        Move(backed_off(arm, release, *item.standoff), OPEN, 0.5),
        Move(kinematics.neutral(arm), OPEN, 0.8, flows=True),
    ]


def brush(now: Snapshot, arm: int, mat: str) -> list[Move]:
    name, plate = now.held_by(arm), now.like_on("plate", mat)
    if name not in now.scene.brushes or plate is None:
        return []
    item = now.scene.items[name]
    # The bristles bend by half their length.
    height = now.scene.items[plate].half_height + item.bristles / 2 + item.half_height
    centre, offset = now.position(plate) + np.array([0, 0, height]), in_hand(now, arm, now.position(name))
    left, right = (carrying(arm, centre + np.array([0, side * _STROKE, 0]), item.pitch, offset) for side in (1, -1))
    grip = 2 * item.half_width - SQUEEZE
    return [
        Move(backed_off(arm, left, 0.0, 0.07), grip, APPROACH + 0.25),
        Move(left, grip, 0.5, flows=True, commits=True),
        *(Move(end, grip, _STROKE_SECONDS) for end in (right, left, right)),
        Move(backed_off(arm, right, 0.0, 0.07), grip, 0.5),
        Move(kinematics.neutral(arm, item.pitch), grip, 0.8, flows=True),
    ]
