"""Draws an episode's first state from its seed."""

import itertools
import math
import zlib

import numpy as np

from piper_driver import geometry
from piper_driver.kinematics import turn_z
from predimem.core.errors import InputError, PrediMemError
from predimem.core.units import Array
from predimem_arena.sim import kinematics
from predimem_arena.sim.person import performance
from predimem_arena.sim.scene import Area, Fixture, Scene
from predimem_arena.snapshot import ARM_QPOS, FACT, GRIPS, QPOS, Snapshot, layout_of
from predimem_arena.tasks.task import Task

_LAYOUT_STREAM, _FACT_STREAM = 0, 1
_ITEM_FOOTPRINT = (-0.045, 0.045, 0.045)  # with room for the open fingers
_DOOR_MARGIN = 0.05  # between a door's edge and an item's centre
_OFFSTAGE = -1.0  # the x of absent items: behind the robot, where no camera looks
_ATTEMPTS = 1000

_Spot = tuple[float, float, float]  # x, y, yaw


def draw_fact(task: Task, seed: int) -> int:
    fact = int(_stream(task, seed, _FACT_STREAM).integers(len(task.stories)))
    return fact - fact % 2 if task.drawn else fact


def first_state(task: Task, seed: int, fact: int | None = None) -> Array:
    """The state before it settles. The layout has a stream of its own, so it says nothing about the fact."""
    if fact is None:
        fact = draw_fact(task, seed)
    elif not 0 <= fact < len(task.stories):
        raise InputError(f"{task.name} has no fact {fact}; choose from 0 to {len(task.stories) - 1}")
    scene, layout = task.scene, layout_of(task.scene)
    spots = _draw_spots(scene, _stream(task, seed, _LAYOUT_STREAM))
    values = np.zeros(layout.size)
    values[FACT] = fact
    for arm in (kinematics.LEFT, kinematics.RIGHT):
        start = QPOS + arm * ARM_QPOS
        values[start : start + 6] = kinematics.inverse(arm, kinematics.neutral(arm))
        values[start + 6 : start + 8] = geometry.OPEN / 2
        values[GRIPS + arm] = geometry.OPEN
    for name, start in layout.fixtures.items():
        values[start : start + 3] = spots[name]
    furnished, story = Snapshot(scene, values), task.stories[fact]
    for name, start in layout.items.items():
        if name in story.absent:
            floor, yaw = np.array([_OFFSTAGE, 0.15 * story.absent.index(name), 0.0]), 0.0
        elif name in story.starts:
            floor, yaw = furnished.slot(*story.starts[name]), 0.0
        else:
            floor, yaw = np.array([*spots[name][:2], 0.0]), spots[name][2]
        # Yaw counts from the arm's bearing, so an item that starts in a slot stands as if the arm had put it there.
        # Doubles are not turned, or the facets that they are drawn with would tell them apart.
        yaw += 0.0 if scene.items[name].alike else kinematics.bearing(scene.arms[name], floor)
        height = floor[2] + scene.items[name].half_height
        values[start : start + 7] = (floor[0], floor[1], height, math.cos(yaw / 2), 0, 0, math.sin(yaw / 2))
    if scene.person:
        performance.set_up(story.show, scene, values)
    return values


def _stream(task: Task, seed: int, stream: int) -> np.random.Generator:
    if seed < 0:
        raise InputError(f"seed {seed} is negative; use a whole number from 0 up")
    return np.random.default_rng([zlib.crc32((task.drawn_as or task.name).encode()), stream, seed])


def _draw_spots(scene: Scene, random: np.random.Generator) -> dict[str, _Spot]:
    """A spot in its area for everything that has one, drawn again until nothing is in another's way."""
    things = [(fixture.name, fixture.area, fixture.footprint) for fixture in scene.fixtures]
    things += [(prop.item.name, prop.area, _ITEM_FOOTPRINT) for prop in scene.props if prop.area]
    for _ in range(_ATTEMPTS):
        spots: dict[str, _Spot] = {}
        for name, area, _ in things:
            spots[name] = _draw_spot(area, spots[area.around] if area.around else (0.0, 0.0, 0.0), random)
        bounds = [_bounds(spots[name], footprint) for name, _, footprint in things]
        if any(np.all(a[0] < b[1]) and np.all(b[0] < a[1]) for a, b in itertools.combinations(bounds, 2)):
            continue
        if all(_swings_freely(scene, name, spots) for name in scene.doors):
            return spots
    raise PrediMemError(f"found no room for {', '.join(name for name, _, _ in things)}; move their areas apart")


def _draw_spot(area: Area, origin: _Spot, random: np.random.Generator) -> _Spot:
    return origin[0] + random.uniform(*area.x), origin[1] + random.uniform(*area.y), random.uniform(-area.yaw, area.yaw)


def _swings_freely(scene: Scene, name: str, spots: dict[str, _Spot]) -> bool:
    door, owner = scene.doors[name], scene.owners[name]
    hinge, rotation = _placed(spots[owner.name], door.hinge), turn_z(spots[owner.name][2])[:2, :2]
    obstacles = [(np.array(spots[item][:2]), _DOOR_MARGIN) for item in scene.items if item in spots]
    for other in scene.fixtures:
        if other is owner:
            continue
        # A door passes over a plate, but not over what may stand on it.
        slots = [(place.floor[0] + x, place.floor[1] + y) for place in other.places for x, y in place.slots]
        obstacles += [(_placed(spots[other.name], slot), _DOOR_MARGIN) for slot in slots]
        if not _is_flat(other):
            obstacles.append((np.clip(hinge, *_bounds(spots[other.name], other.footprint)), 0.0))
    return not any(
        math.dist(hinge, point) < door.width + margin and ((point - hinge) @ rotation)[0] <= margin + 0.01
        for point, margin in obstacles
    )


def _is_flat(fixture: Fixture) -> bool:
    return all(shape.at[2] + shape.size[-1] < 0.005 for shape in fixture.shapes)


def _placed(spot: _Spot, point: tuple[float, float]) -> Array:
    return np.asarray(turn_z(spot[2])[:2, :2] @ point + spot[:2])


def _bounds(spot: _Spot, footprint: tuple[float, float, float]) -> tuple[Array, Array]:
    near, far, width = footprint
    corners = np.array([(x, y) for x in (near, far) for y in (-width, width)])
    placed = corners @ turn_z(spot[2])[:2, :2].T + spot[:2]
    return placed.min(axis=0), placed.max(axis=0)
