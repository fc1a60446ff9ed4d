"""Domain randomisation, for `--perturb`: light, textures, the cameras' poses, and distractors. Only pictures change."""

import colorsys
import math
import zlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from predimem.core.units import Array, Image
from predimem_arena.sim import mujoco_model, robot_mjcf
from predimem_arena.sim.engine import mujoco
from predimem_arena.sim.mujoco_model import UNSEEN_GROUP
from predimem_arena.sim.placement import first_state
from predimem_arena.sim.scene import Geom, Scene
from predimem_arena.snapshot import Snapshot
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
# Distractors belong to the world's body and come after its own geoms; all else keeps its order.
_EXTRAS = f"""
<asset>
  <texture name="table" type="2d" builtin="flat" width="{TEXELS}" height="{TEXELS}"/>
  <texture name="grain" type="cube" builtin="flat" width="{TEXELS}"/>
  <material name="table" texture="table" texuniform="true" texrepeat="4 4" specular="0"/>
  <material name="grain" texture="grain" specular="0"/>
</asset>
<worldbody>
  {"".join(f'<geom name="distractor {n}" size="1" group="{UNSEEN_GROUP}"/>' for n in range(MAX_DISTRACTORS))}
</worldbody>
</mujoco>"""
_VARIED = (
    *("geom_type", "geom_size", "geom_pos", "geom_sameframe", "geom_group", "geom_rgba", "geom_matid"),
    *("cam_pos", "cam_quat", "light_dir", "light_diffuse"),
)


@dataclass(frozen=True, eq=False)
class Randomization:
    light: Array  # its direction
    diffuse: Array  # RGB
    ambient: Array
    table: Image  # textures
    grain: Image  # multiplies the furniture's colours
    wall: Array
    cameras: dict[str, tuple[Array, Array]]  # a shift and a rotation vector, in the camera's own frame
    distractors: tuple[Geom, ...]


def draw_randomization(task: Task, seed: int, number: int = 0) -> Randomization:
    """It depends on the seed's layout, and not on its hidden fact. A seed's own is its number 0."""
    random = np.random.default_rng([zlib.crc32(task.name.encode()), _STREAM, seed, *[number] * bool(number)])
    tint = random.uniform(0.9, 1.1, 3)
    base = _colour(random, saturation=(0, 0.3), value=(0.45, 0.8))
    return Randomization(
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


def _distractors(start: Snapshot, random: np.random.Generator) -> tuple[Geom, ...]:
    """Low things on the free table, under the hands' paths."""
    scene, wanted = start.scene, int(random.integers(2, MAX_DISTRACTORS + 1))
    taken = [start.position(prop.item.name)[:2] for prop in scene.props if prop.area]
    shapes: list[Geom] = []
    for _ in range(_ATTEMPTS):
        spot = np.array([random.uniform(*limits) for limits in _TABLE])
        if len(shapes) == wanted or _on_furniture(start, spot) or any(math.dist(spot, t) < 2 * _ROOM for t in taken):
            continue
        taken.append(spot)
        (depth, width), height = random.uniform(0.015, 0.035, 2).tolist(), random.uniform(0.006, 0.016)
        red, green, blue = _colour(random, saturation=(0.2, 0.7), value=(0.3, 0.9)).tolist()
        at, colour = (float(spot[0]), float(spot[1]), height), (red, green, blue)
        shapes.append(
            Geom("box", (depth, width, height), at, colour)
            if random.random() < 0.5
            else Geom("cylinder", (width, height), at, colour)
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


class RandomizedModel:
    """A scene's model, for drawing only, to which one `Randomization` after another can be applied."""

    def __init__(self, scene: Scene) -> None:
        self.model = built = mujoco.MjModel.from_xml_string(mujoco_model.mjcf(scene).replace("</mujoco>", _EXTRAS))
        self._plain = {name: getattr(built, name).copy() for name in _VARIED}
        self._ambient = built.vis.headlight.ambient.copy()
        furniture = [built.body(fixture.name).id for fixture in scene.fixtures]
        self._furniture = np.isin(built.body_rootid[built.geom_bodyid], furniture)
        self._furniture[[built.geom(f"{lamp} lamp").id for lamp in scene.lamps]] = False
        self._applied: Randomization | None = None

    def apply(self, randomization: Randomization | None, buffers: mujoco.MjrContext) -> None:
        """The buffers' OpenGL context must be current."""
        if randomization is self._applied:
            return
        built, self._applied = self.model, randomization
        for name, values in self._plain.items():
            getattr(built, name)[:] = values
        built.vis.headlight.ambient = self._ambient if randomization is None else randomization.ambient
        if randomization:
            built.light_dir[0], built.light_diffuse[0] = (
                randomization.light / np.linalg.norm(randomization.light),
                randomization.diffuse,
            )
            self._paint(randomization, buffers)
            for name, (shift, turn) in randomization.cameras.items():
                _move(built.camera(name), shift, turn)
            for number, shape in enumerate(randomization.distractors):
                geom = built.geom(f"distractor {number}")
                geom.type = getattr(mujoco.mjtGeom, f"mjGEOM_{shape.kind.upper()}")
                geom.size[: len(shape.size)] = shape.size
                geom.pos, geom.sameframe, geom.group, geom.rgba = shape.at, 0, 0, (*(shape.colour or ()), 1)

    def _paint(self, randomization: Randomization, buffers: mujoco.MjrContext) -> None:
        built = self.model
        for name, image in (("table", randomization.table), ("grain", randomization.grain)):
            texture = built.texture(name)
            texture.data[:] = np.resize(image, texture.data.shape)  # the same on each side of a cube
            mujoco.mjr_uploadTexture(built, buffers, texture.id)
        built.geom("table").matid, built.geom("table").rgba = built.material("table").id, (1, 1, 1, 1)
        built.geom("wall").rgba = (*randomization.wall, 1)
        built.geom_matid[self._furniture] = built.material("grain").id


def _move(camera: Any, shift: np.ndarray, turn: np.ndarray) -> None:
    moved = np.zeros(3)
    mujoco.mju_rotVecQuat(moved, shift, camera.quat)
    camera.pos += moved
    mujoco.mju_quatIntegrate(camera.quat, turn, 1)
