"""Gives a scene's model a `Look`, and takes it off again."""

from typing import Any

import numpy as np

from predimem_arena.sim import mujoco_model
from predimem_arena.sim.engine import mujoco
from predimem_arena.sim.mujoco_model import UNSEEN_GROUP
from predimem_arena.sim.randomization import MAX_DISTRACTORS, TEXELS, Look
from predimem_arena.sim.scene import Scene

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


class DressedModel:
    """For drawing only."""

    def __init__(self, scene: Scene) -> None:
        self.model = built = mujoco.MjModel.from_xml_string(mujoco_model.mjcf(scene).replace("</mujoco>", _EXTRAS))
        self._plain = {name: getattr(built, name).copy() for name in _VARIED}
        self._ambient = built.vis.headlight.ambient.copy()
        furniture = [built.body(fixture.name).id for fixture in scene.fixtures]
        self._furniture = np.isin(built.body_rootid[built.geom_bodyid], furniture)
        self._furniture[[built.geom(f"{lamp} lamp").id for lamp in scene.lamps]] = False
        self._worn: Look | None = None

    def wear(self, look: Look | None, buffers: mujoco.MjrContext) -> None:
        """The buffers' OpenGL context must be current."""
        if look is self._worn:
            return
        built, self._worn = self.model, look
        for name, values in self._plain.items():
            getattr(built, name)[:] = values
        built.vis.headlight.ambient = self._ambient if look is None else look.ambient
        if look:
            built.light_dir[0], built.light_diffuse[0] = look.light / np.linalg.norm(look.light), look.diffuse
            self._paint(look, buffers)
            for name, (shift, turn) in look.cameras.items():
                _move(built.camera(name), shift, turn)
            for number, shape in enumerate(look.distractors):
                geom = built.geom(f"distractor {number}")
                geom.type = getattr(mujoco.mjtGeom, f"mjGEOM_{shape.kind.upper()}")
                geom.size[: len(shape.size)] = shape.size
                geom.pos, geom.sameframe, geom.group, geom.rgba = shape.at, 0, 0, (*(shape.colour or ()), 1)

    def _paint(self, look: Look, buffers: mujoco.MjrContext) -> None:
        built = self.model
        for name, image in (("table", look.table), ("grain", look.grain)):
            texture = built.texture(name)
            texture.data[:] = np.resize(image, texture.data.shape)  # the same on each side of a cube
            mujoco.mjr_uploadTexture(built, buffers, texture.id)
        built.geom("table").matid, built.geom("table").rgba = built.material("table").id, (1, 1, 1, 1)
        built.geom("wall").rgba = (*look.wall, 1)
        built.geom_matid[self._furniture] = built.material("grain").id


def _move(camera: Any, shift: np.ndarray, turn: np.ndarray) -> None:
    moved = np.zeros(3)
    mujoco.mju_rotVecQuat(moved, shift, camera.quat)
    camera.pos += moved
    mujoco.mju_quatIntegrate(camera.quat, turn, 1)
