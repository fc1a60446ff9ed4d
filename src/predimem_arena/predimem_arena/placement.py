"""Draws an episode's first state from its seed."""

import itertools
import math
import zlib

import numpy as np

from predimem.errors import InputError, PrediMemError
from predimem.units import Array
from predimem_arena import kinematics
from predimem_arena.scene import Area, Scene
from predimem_arena.snapshot import ARM_QPOS, FACT, GRIPS, QPOS, Snapshot, layout_of
from predimem_arena.task import Task

_LAYOUT_STREAM, _FACT_STREAM = 0, 1
_ITEM_FOOTPRINT = (-0.045, 0.045, 0.045)  # with room for the open fingers
_ATTEMPTS = 1000

_Spot = tuple[float, float, float]  # x, y, yaw


def draw_fact(task: Task, seed: int) -> int:
    return int(_stream(task, seed, _FACT_STREAM).integers(len(task.stories)))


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
        values[start + 6 : start + 8] = kinematics.OPEN / 2
        values[GRIPS + arm] = kinematics.OPEN
    for name, start in layout.fixtures.items():
        values[start : start + 3] = spots[name]
    furnished = Snapshot(scene, values)
    for name, start in layout.items.items():
        if name in spots:
            floor, yaw = np.array([*spots[name][:2], 0.0]), spots[name][2]
        else:
            floor, yaw = furnished.slot(*task.stories[fact].starts[name]), 0.0
        # Yaw counts from the arm's bearing, so an item that starts in a slot stands as if the arm had put it there.
        yaw += kinematics.bearing(scene.arms[name], floor)
        height = floor[2] + scene.items[name].half_height
        values[start : start + 7] = (floor[0], floor[1], height, math.cos(yaw / 2), 0, 0, math.sin(yaw / 2))
    return values


def _stream(task: Task, seed: int, stream: int) -> np.random.Generator:
    if seed < 0:
        raise InputError(f"seed {seed} is negative; use a whole number from 0 up")
    return np.random.default_rng([zlib.crc32(task.name.encode()), stream, seed])


def _draw_spots(scene: Scene, random: np.random.Generator) -> dict[str, _Spot]:
    """A spot in its area for everything that has one, drawn again until no footprints overlap."""
    things = [(fixture.name, fixture.area, fixture.footprint) for fixture in scene.fixtures]
    things += [(prop.item.name, prop.area, _ITEM_FOOTPRINT) for prop in scene.props if prop.area]
    for _ in range(_ATTEMPTS):
        spots = {name: _draw_spot(area, random) for name, area, _ in things}
        bounds = [_bounds(spots[name], footprint) for name, _, footprint in things]
        if not any(np.all(a[0] < b[1]) and np.all(b[0] < a[1]) for a, b in itertools.combinations(bounds, 2)):
            return spots
    raise PrediMemError(f"found no room for {', '.join(name for name, _, _ in things)}; move their areas apart")


def _draw_spot(area: Area, random: np.random.Generator) -> _Spot:
    return random.uniform(*area.x), random.uniform(*area.y), random.uniform(-area.yaw, area.yaw)


def _bounds(spot: _Spot, footprint: tuple[float, float, float]) -> tuple[Array, Array]:
    near, far, width = footprint
    corners = np.array([(x, y) for x in (near, far) for y in (-width, width)])
    placed = corners @ kinematics.turn_z(spot[2])[:2, :2].T + spot[:2]
    return placed.min(axis=0), placed.max(axis=0)
