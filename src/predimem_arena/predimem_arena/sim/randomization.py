"""What `--perturb` varies: light, textures, the cameras' poses, and distractors. It changes pictures alone."""

import colorsys
import math
import zlib
from dataclasses import dataclass

import numpy as np

from predimem.core.units import Array, Image
from predimem_arena.sim import robot_mjcf
from predimem_arena.sim.placement import first_state
from predimem_arena.sim.scene import Shape
from predimem_arena.sim.snapshot import Snapshot
from predimem_arena.tasks.task import Task

TEXELS = 64  # along a texture's side
MAX_DISTRACTORS = 4

_STREAM = 2  # after those of the layout and the fact
_CAMERA_SHIFT = {"cam_high": 0.02}  # metres along each axis
_WRIST_SHIFT = 0.003
_CAMERA_TURN = math.radians(2)  # about each axis
_TABLE = ((0.17, 0.8), (-0.36, 0.36))  # where distractors may stand, in x and y
_ROOM = 0.05  # between a distractor's centre and anything else
_ATTEMPTS = 60


@dataclass(frozen=True, eq=False)
class Look:
    light: Array  # its direction
    diffuse: Array  # RGB
    ambient: Array
    table: Image  # textures
    grain: Image  # multiplies the furniture's colours
    wall: Array
    cameras: dict[str, tuple[Array, Array]]  # a shift and a rotation vector, in the camera's own frame
    distractors: tuple[Shape, ...]


def draw_look(task: Task, seed: int) -> Look:
    """It depends on the seed's layout, and not on its hidden fact."""
    random = np.random.default_rng([zlib.crc32(task.name.encode()), _STREAM, seed])
    tint = random.uniform(0.9, 1.1, 3)
    base = _colour(random, saturation=(0, 0.3), value=(0.45, 0.8))
    return Look(
        light=np.array([*random.uniform(-0.7, 0.7, 2), -1]),
        diffuse=random.uniform(0.3, 0.6) * tint,
        ambient=random.uniform(0.38, 0.58) * tint,
        table=_texture(random, base, contrast=random.uniform(0.1, 0.3)),
        grain=_texture(random, np.ones(3), contrast=random.uniform(0.05, 0.2)),
        wall=_colour(random, saturation=(0, 0.4), value=(0.4, 0.95)),
        cameras={
            name: (
                random.uniform(-1, 1, 3) * _CAMERA_SHIFT.get(name, _WRIST_SHIFT),
                random.uniform(-1, 1, 3) * _CAMERA_TURN,
            )
            for name in robot_mjcf.CAMERAS
        },
        distractors=_distractors(Snapshot(task.scene, first_state(task, seed, fact=0)), random),
    )


def _colour(random: np.random.Generator, saturation: tuple[float, float], value: tuple[float, float]) -> Array:
    return np.array(colorsys.hsv_to_rgb(random.random(), random.uniform(*saturation), random.uniform(*value)))


def _texture(random: np.random.Generator, colour: Array, contrast: float) -> Image:
    """Checks, stripes or blotches. Whole numbers of waves fit, so it tiles without a seam."""
    turns = np.indices((TEXELS, TEXELS)).transpose(1, 2, 0) * 2 * np.pi / TEXELS
    count = int(random.choice((1, 2, 8)))
    waves = np.sin(turns @ random.integers(-4, 5, (2, count)) + random.uniform(0, 2 * np.pi, count))
    pattern = np.sign(waves.prod(axis=-1)) if count < 8 else np.tanh(waves.sum(axis=-1) / 2)
    return np.asarray(255 * colour * (1 - contrast * (pattern[..., None] + 1) / 2), np.uint8)


def _distractors(start: Snapshot, random: np.random.Generator) -> tuple[Shape, ...]:
    """Low things on the free table, under the hands' paths."""
    scene, wanted = start.scene, int(random.integers(2, MAX_DISTRACTORS + 1))
    taken = [start.position(prop.item.name)[:2] for prop in scene.props if prop.area]
    shapes: list[Shape] = []
    for _ in range(_ATTEMPTS):
        spot = np.array([random.uniform(*limits) for limits in _TABLE])
        if len(shapes) == wanted or _on_furniture(start, spot) or any(math.dist(spot, t) < 2 * _ROOM for t in taken):
            continue
        taken.append(spot)
        (depth, width), height = random.uniform(0.015, 0.035, 2).tolist(), random.uniform(0.006, 0.016)
        red, green, blue = _colour(random, saturation=(0.2, 0.7), value=(0.3, 0.9)).tolist()
        at, colour = (float(spot[0]), float(spot[1]), height), (red, green, blue)
        shapes.append(
            Shape("box", (depth, width, height), at, colour)
            if random.random() < 0.5
            else Shape("cylinder", (width, height), at, colour)
        )
    return tuple(shapes)


def _on_furniture(start: Snapshot, spot: Array) -> bool:
    for fixture in start.scene.fixtures:
        origin, rotation = start.frame(fixture.name)
        x, y = (spot - origin[:2]) @ rotation[:2, :2]
        near, far, width = fixture.footprint
        if near - _ROOM < x < far + _ROOM and abs(y) < width + _ROOM:
            return True
    for name, door in start.scene.doors.items():
        origin, rotation = start.frame(start.scene.owners[name].name)
        if math.dist(spot, origin[:2] + rotation[:2, :2] @ door.hinge) < door.width + _ROOM:
            return True
    return False
