"""The moves of each skill, from the scene as it stands. No moves means that there is nothing to do, or no way to."""

import math

import numpy as np

from piper_driver.geometry import OPEN
from predimem.core.units import Array
from predimem_arena.experts.skills.trajectory import Move
from predimem_arena.sim import kinematics
from predimem_arena.snapshot import Snapshot

# No skill commits sooner than this, so that one wrong answer from the planner does no harm.
APPROACH = 1.3
SQUEEZE = 0.016  # how much narrower than the object the gripper is told to be
GRIP_HEIGHT = 0.004  # above an item's centre
_HANDLE_PITCH = math.radians(30)
_HANDLE_OPENING = 0.05
_HANDLE_LOOSE = 0.032  # just enough not to drag it
_HANDLE_STANDOFF = (0.045, 0.02)
_DOOR_STANDOFF = (0.04, 0.09)  # over the top of an open door
_DOOR_CHORDS = 6  # straight moves that stand for a door's whole arc
_POUR_HEIGHT = 0.15
_POUR_ROLL = 1.5
_POUR_SECONDS = 1.2  # each way
_SLOT_RADIUS = 0.035
_ASIDE = 0.07
_BEHIND = 0.1  # a lifted cup is set down this much further from the robot, where it hides nothing
_STROKE = 0.025  # to either side of a plate's centre
_STROKE_SECONDS = 0.4


def pose_at(arm: int, point: Array, pitch: float) -> Array:
    return kinematics.within_reach(arm, np.array([*point, pitch, 0.0]))


def backed_off(arm: int, pose: Array, back: float, up: float) -> Array:
    heading = kinematics.bearing(arm, pose)
    return pose_at(arm, pose[:3] + np.array([-back * math.cos(heading), -back * math.sin(heading), up]), pose[3])


def carrying(arm: int, point: Array, pitch: float, offset: Array, roll: float = 0.0) -> Array:
    """The level pose from which, once rolled, `offset` in the hand's frame lies at `point`."""
    pose = pose_at(arm, point, pitch)
    for _ in range(4):  # the hand's bearing depends on where it is
        pose = pose_at(arm, point - kinematics.orientation(arm, np.array([*pose[:4], roll])) @ offset, pitch)
    return pose


def in_hand(now: Snapshot, arm: int, point: Array) -> Array:
    position, rotation = now.hand(arm)
    return np.asarray((point - position) @ rotation)


def _covered(now: Snapshot, drawer: str) -> bool:
    """Whether a drawer above this one is in the way."""
    names = [other.name for other in now.scene.owners[drawer].drawers]
    return any(now.opening(other) > 0.02 for other in names[: names.index(drawer)])


def _handle_standoff(now: Snapshot, drawer: str) -> tuple[float, float]:
    return _DOOR_STANDOFF if drawer in now.scene.doors else _HANDLE_STANDOFF


def _standoff(now: Snapshot, item: str, place: str | None) -> tuple[float, float]:
    return (now.scene.places[place].standoff if place else None) or now.scene.items[item].standoff


def _crossing(arm: int, pitch: float, above: Array) -> Array | None:
    """The walls of a high drawer stand above the neutral pose, so the hand crosses at the height of its goal."""
    home = kinematics.neutral(arm, pitch)
    return np.array([*home[:2], above[2], *home[3:]]) if above[2] > home[2] + 0.025 else None


def withdraw(now: Snapshot, arm: int, joints: Array) -> list[Move]:
    """Takes a hand that was interrupted clear of whatever it was reaching for."""
    pose, held = kinematics.pose_of(arm, joints), now.held_by(arm)
    grip = float(joints[6])
    if held is None:
        for drawer in now.scene.drawers:
            if math.dist(pose[:3], now.handle(drawer)) < 0.04:
                grip = max(grip, _HANDLE_OPENING)
                return [Move(pose, grip), Move(backed_off(arm, pose, *_handle_standoff(now, drawer)), grip)]
        for name in now.scene.items:
            if math.dist(pose[:3], now.position(name)) < 0.07:
                standoff = _standoff(now, name, now.place_of(name))
                return [Move(pose, OPEN), Move(backed_off(arm, pose, *standoff), OPEN)]
    return [Move(backed_off(arm, pose, 0.0, 0.06), grip)] if held and pose[2] < 0.1 else []


def rest(now: Snapshot, arm: int) -> Move:
    """To the neutral pose, keeping hold of any item."""
    held = now.held_by(arm)
    if held is None:
        return Move(kinematics.neutral(arm), OPEN)
    item = now.scene.items[held]
    return Move(kinematics.neutral(arm, item.pitch), 2 * item.half_width - SQUEEZE)


def make_way(now: Snapshot, arm: int, seconds: float) -> list[Move]:
    """Outwards from the neutral pose, and back after so long."""
    home = rest(now, arm)
    aside = home.pose + np.array([0, math.copysign(_ASIDE, home.pose[1]), 0, 0, 0])
    return [Move(aside, home.grip, 0.4), Move(aside, home.grip, seconds - 0.4), home]


def slide(now: Snapshot, arm: int, drawer: str, *, out: bool) -> list[Move]:
    if now.held_by(arm) or (now.is_open(drawer) if out else now.is_shut(drawer)):
        return []
    if not now.is_open(drawer) and _covered(now, drawer):
        return []
    # A door's handle rolls a centimetre along the fingers as it swings, so the hand presses on past the frame.
    goal = now.scene.drawers[drawer].travel if out else -0.016 if drawer in now.scene.doors else -0.001
    start = pose_at(arm, now.handle(drawer), _HANDLE_PITCH)
    path = [pose_at(arm, point, _HANDLE_PITCH) for point in _handle_path(now, drawer, goal)]
    standoff, seconds = _handle_standoff(now, drawer), 0.9 if len(path) == 1 else 0.45
    # The hand eases off a door that it has pressed shut, or a finger would touch the door again as it opens.
    pressed = drawer in now.scene.doors and not out
    end = pose_at(arm, _handle_path(now, drawer, -0.008)[-1], _HANDLE_PITCH) if pressed else path[-1]
    return [
        Move(backed_off(arm, start, *standoff), _HANDLE_OPENING, APPROACH - 0.3),
        Move(start, _HANDLE_OPENING, 0.55, flows=True),
        Move(start, 0.004, commits=True),
        *(Move(pose, 0.004, seconds, flows=index > 0) for index, pose in enumerate(path)),
        *([Move(path[-1], _HANDLE_LOOSE)] if pressed else []),
        Move(end, _HANDLE_OPENING),
        Move(backed_off(arm, end, *standoff), _HANDLE_OPENING, 0.4),
        Move(kinematics.neutral(arm), OPEN, 0.7, flows=True),
    ]


def _handle_path(now: Snapshot, drawer: str, goal: float) -> list[Array]:
    """The points that a handle goes through on its way to an opening."""
    (origin, rotation), opening = now.frame(drawer), now.opening(drawer)
    if door := now.scene.doors.get(drawer):
        chords = max(1, round(_DOOR_CHORDS * abs(goal - opening) / door.travel))
        return [origin + rotation @ door.handle_at(at) for at in np.linspace(opening, goal, chords + 1)[1:]]
    return [now.handle(drawer) - (goal - opening) * rotation[:, 0]]


def pick(now: Snapshot, arm: int, name: str) -> list[Move]:
    item, place = now.scene.items[name], now.place_of(name)
    if now.held_by(arm) or now.holder(name) is not None or (place and now.scene.places[place].deep):
        return []
    if place and place in now.scene.drawers and (not now.is_open(place) or _covered(now, place)):
        return []
    grasp = pose_at(arm, now.position(name) + np.array([0, 0, GRIP_HEIGHT]), item.pitch)
    reached = kinematics.forward(arm, kinematics.inverse(arm, grasp))[0]
    if math.dist(reached, grasp[:3]) > 0.01 or 2 * item.half_width > OPEN:
        return []
    grip = 2 * item.half_width - SQUEEZE
    near, above = backed_off(arm, grasp, *_standoff(now, name, place)), backed_off(arm, grasp, 0.0, 0.1)
    crossing = _crossing(arm, item.pitch, above) if place in now.scene.drawers else None
    if place and now.scene.places[place].roofed:
        leave = [Move(backed_off(arm, grasp, 0.0, 0.012), grip, 0.3), Move(near, grip, 0.6, flows=True)]
    else:
        leave = [Move(above, grip, 0.6), *([] if crossing is None else [Move(crossing, grip, 0.7, flows=True)])]
    return [
        *([] if crossing is None else [Move(crossing, OPEN, 0.4)]),
        Move(near, OPEN, APPROACH - 0.3, flows=crossing is not None),
        Move(grasp, OPEN, 0.7, flows=True),
        Move(grasp, grip, 0.4, commits=True),
        *leave,
        Move(kinematics.neutral(arm, item.pitch), grip, 0.8 if crossing is None else 0.4, flows=True),
    ]


def put(now: Snapshot, arm: int, name: str, where: str) -> list[Move]:
    item, place = now.scene.items[name], now.scene.places[where]
    if now.held_by(arm) != name or (where in now.scene.drawers and (not now.is_open(where) or _covered(now, where))):
        return []
    slot = _free_slot(now, name, where)
    offset = in_hand(now, arm, now.position(name))
    release = carrying(arm, slot + np.array([0, 0, item.half_height + place.drop]), item.pitch, offset)
    grip = 2 * item.half_width - SQUEEZE
    clear = backed_off(arm, release, *_standoff(now, name, where))
    if place.roofed:
        return _slip_in(arm, clear, release, grip)
    above = backed_off(arm, release, 0.0, 0.02 if place.deep else 0.085)
    crossing = _crossing(arm, item.pitch, above)
    return [
        *([] if crossing is None else [Move(crossing, grip, 0.4)]),
        Move(above, grip, APPROACH, flows=crossing is not None),
        Move(release, grip, 0.3 if place.deep else 0.6, commits=True),
        Move(release, OPEN, 0.4),
        Move(above if place.deep else clear, OPEN, 0.5),
        *([] if crossing is None else [Move(crossing, OPEN, 0.7, flows=True)]),
        Move(kinematics.neutral(arm), OPEN, 0.8 if crossing is None else 0.4, flows=True),
    ]


def _slip_in(arm: int, front: Array, release: Array, grip: float) -> list[Move]:
    """Under a roof, from the front."""
    return [
        Move(front, grip, APPROACH),
        Move(backed_off(arm, release, 0.0, 0.012), grip, 0.6, commits=True),
        Move(release, grip, 0.3, flows=True),
        Move(release, OPEN, 0.4),
        Move(front, OPEN, 0.6),
        Move(kinematics.neutral(arm), OPEN, 0.8, flows=True),
    ]


def _free_slot(now: Snapshot, name: str, where: str) -> Array:
    """The first empty slot, or failing that the one with most room."""
    slots = [now.slot(where, index) for index in range(len(now.scene.places[where].slots))]
    others = [now.position(other) for other in now.scene.items if other != name and now.inside(other, where)]
    room = [min([_SLOT_RADIUS, *(math.dist(slot[:2], other[:2]) for other in others)]) for slot in slots]
    return slots[room.index(max(room))]


def pour(now: Snapshot, arm: int, target: str) -> list[Move]:
    name = now.held_by(arm)
    if name is None or name == target or not now.scene.items[name].spout:
        return []
    item = now.scene.items[name]
    roll = _POUR_ROLL if arm == kinematics.LEFT else -_POUR_ROLL  # towards the other arm, across the picture
    spout = in_hand(now, arm, now.position(name) + item.spout * now.axis(name))
    level = carrying(arm, now.position(target), item.pitch, spout, roll)
    level = pose_at(arm, np.array([*level[:2], _POUR_HEIGHT]), item.pitch)
    grip = 2 * item.half_width - SQUEEZE
    return [
        Move(level, grip, APPROACH),
        Move(np.array([*level[:4], roll]), grip, _POUR_SECONDS, commits=True),
        Move(level, grip, _POUR_SECONDS),
        Move(kinematics.neutral(arm, item.pitch), grip, 0.8),
    ]


def lift(now: Snapshot, arm: int, mat: str) -> list[Move]:
    """Cups look alike, so a subtask names one by the mat that it stands on. So it is with `brush` and plates."""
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
