"""Cheap pictures of stored states, for training. A scored episode sees upstream's own."""

from __future__ import annotations

import functools
import hashlib
import math
from pathlib import Path
from typing import Any
from xml.etree import ElementTree as ET

import cv2
import mujoco
import numpy as np
import PIL.Image

from . import meshes, scenes
from .bodies import fixed_bodies

TEXTURE_SIDE = 1024
FEW_FACES = 1000  # such a mesh stays as it is
FINEST, COARSEST, ARM_CELL = 0.005, 0.03, 0.018  # metres between vertices
CELLS = 16  # along a mesh's radius
SUPERSAMPLING = 2  # in software it is cheaper than multisampling
SEEN, ARM = 1, 2  # geom groups
_LARGEST = scenes.RENDER["width"], scenes.RENDER["height"]


class Painter:
    """For one task's scene."""

    def __init__(self, xml: str) -> None:
        self._model = model = mujoco.MjModel.from_xml_string(_with_small_textures(xml))
        self._data, self._fixed = mujoco.MjData(model), fixed_bodies(model)
        self.values = model.nq + 7 * len(self._fixed)
        cells = {}
        for geom in np.flatnonzero((model.geom_group == SEEN) & (model.geom_type == mujoco.mjtGeom.mjGEOM_MESH)):
            cell = np.clip(model.geom_rbound[geom] / CELLS, FINEST, COARSEST)
            if model.body(model.geom_bodyid[geom]).name.startswith("robot0_link"):
                model.geom_group[geom], cell = ARM, ARM_CELL
            cells[model.geom_dataid[geom]] = cell
        for mesh, cell in cells.items():
            if model.mesh_facenum[mesh] > FEW_FACES:
                meshes.coarsen(model, mesh, cell)
        model.vis.global_.offwidth, model.vis.global_.offheight = _LARGEST
        model.vis.quality.shadowsize = model.vis.quality.offsamples = 0  # no light casts a shadow
        _opengl().make_current()
        self._context = mujoco.MjrContext(model, mujoco.mjtFontScale.mjFONTSCALE_50)
        self._scene, self._options, self._camera = mujoco.MjvScene(model, 1000), mujoco.MjvOption(), mujoco.MjvCamera()
        self._camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
        self._options.sitegroup[:] = self._options.geomgroup[:] = 0
        self._options.geomgroup[SEEN] = 1

    def close(self) -> None:
        self._context.free()

    def draw(self, configuration: Any, camera: str, width: int, height: int) -> Any:
        """Upright, and squeezed from 4:3 as upstream squeezes it."""
        model, data = self._model, self._data
        data.qpos[:], poses = configuration[: model.nq], configuration[model.nq :].reshape(-1, 7)
        model.body_pos[self._fixed], model.body_quat[self._fixed] = poses[:, :3], poses[:, 3:]
        for stage in (mujoco.mj_kinematics, mujoco.mj_comPos, mujoco.mj_camlight):
            stage(model, data)
        self._camera.fixedcamid = model.camera(camera).id
        # The wrist's camera has the arm behind it, and only that one can look over the walls.
        on_wrist = bool(model.cam_bodyid[self._camera.fixedcamid])
        self._options.geomgroup[ARM], self._scene.flags[mujoco.mjtRndFlag.mjRND_SKYBOX] = not on_wrist, on_wrist
        mujoco.mjv_updateScene(model, data, self._options, None, self._camera, mujoco.mjtCatBit.mjCAT_ALL, self._scene)
        unit = min(math.ceil(SUPERSAMPLING * max(width / 4, height / 3)), _LARGEST[0] // 4)
        viewport, image = mujoco.MjrRect(0, 0, 4 * unit, 3 * unit), np.empty((3 * unit, 4 * unit, 3), np.uint8)
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._context)
        mujoco.mjr_render(viewport, self._scene, self._context)
        mujoco.mjr_readPixels(image, None, viewport, self._context)
        return cv2.resize(image[::-1], (width, height), interpolation=cv2.INTER_AREA)


@functools.lru_cache(None)
def _opengl() -> Any:
    return mujoco.GLContext(*_LARGEST)


def _with_small_textures(xml: str) -> str:
    root = ET.fromstring(xml)  # noqa: S314 - the checkout's own
    for texture in root.iter("texture"):
        if "file" in texture.attrib:
            texture.set("file", _shrunk(texture.attrib["file"]))
    return ET.tostring(root, encoding="unicode")


@functools.lru_cache(None)
def _shrunk(file: str) -> str:
    """A copy in the working folder, which is a scratch one."""
    path = Path(f"{hashlib.sha256(file.encode()).hexdigest()}.png").absolute()
    with PIL.Image.open(file) as image:
        image.convert("RGB").reduce(max(1, min(image.size) // TEXTURE_SIDE)).save(path, compress_level=0)
    return str(path)
