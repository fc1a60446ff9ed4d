"""Off-screen rendering. OpenGL is loaded at the first picture, and belongs to the thread that asked for it."""

import atexit
import functools
import importlib
import os
import weakref
from typing import Any

import numpy as np

from predimem.core.errors import InputError, unknown
from predimem.core.units import Array, Image
from predimem_arena.sim import mujoco_model, robot_mjcf
from predimem_arena.sim.engine import mujoco
from predimem_arena.sim.randomization import Randomization, RandomizedModel
from predimem_arena.sim.scene import Scene
from predimem_arena.snapshot import Snapshot

_BACKENDS = ("egl", "osmesa", "glfw", "cgl")
_UNLIT = (0.16, 0.17, 0.18, 1.0)


def check_opengl() -> None:
    """Raises `InputError` unless this machine can render."""
    _context()


@functools.cache
def _context() -> Any:
    """The process's one OpenGL context. Renderers draw into buffers of their own, so its size does not matter."""
    backend = os.environ.get("MUJOCO_GL", "").strip().lower() or "egl"
    if backend not in _BACKENDS:
        raise unknown("MUJOCO_GL", backend, _BACKENDS)
    try:
        context = importlib.import_module(f"mujoco.{backend}").GLContext(1, 1)
        context.make_current()
    except Exception as error:  # each backend fails in its own way, down to AttributeError
        cause = " ".join(str(error).split()).partition(". ")[0]
        raise InputError(
            f"cannot render: OpenGL through {backend} did not start ({type(error).__name__}: {cause}); "
            "run `sudo apt install libegl1 libegl-mesa0 libgl1-mesa-dri` and leave MUJOCO_GL unset"
        ) from error
    atexit.register(context.free)  # before the display goes, or its destructor complains
    return context


def _free(buffers: mujoco.MjrContext) -> None:
    _context().make_current()
    buffers.free()


class SceneRenderer:
    """Draws states of one scene. It has a model of its own, so a picture can never disturb the physics."""

    def __init__(self, scene: Scene, width: int, height: int) -> None:
        _context().make_current()
        self._scene = scene
        self._randomized = RandomizedModel(scene)
        self._model = self._randomized.model
        self._model.vis.global_.offwidth, self._model.vis.global_.offheight = width, height
        self._data = mujoco.MjData(self._model)
        self._buffers = mujoco.MjrContext(self._model, mujoco.mjtFontScale.mjFONTSCALE_50)
        # At exit the context may be gone already, and the buffers with it.
        weakref.finalize(self, _free, self._buffers).atexit = False
        self._view = mujoco.MjvScene(self._model, self._model.ngeom)
        for effect in ("SHADOW", "REFLECTION", "SKYBOX", "HAZE"):
            self._view.flags[getattr(mujoco.mjtRndFlag, f"mjRND_{effect}")] = False
        self._options = mujoco.MjvOption()
        self._camera = mujoco.MjvCamera()
        self._camera.type = mujoco.mjtCamera.mjCAMERA_FIXED
        self._viewport = mujoco.MjrRect(0, 0, width, height)

    def render(self, values: Array, camera: str, randomization: Randomization | None = None) -> Image:
        if camera not in robot_mjcf.CAMERAS:
            raise unknown("camera", camera, robot_mjcf.CAMERAS)
        _context().make_current()
        self._randomized.apply(randomization, self._buffers)
        now = Snapshot(self._scene, values)
        for name, lamp in self._scene.lamps.items():
            self._model.geom(f"{name} lamp").rgba = (*lamp.colour, 1.0) if now.lit(name) else _UNLIT
        mujoco_model.pose(self._scene, self._data, values)
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_comPos(self._model, self._data)
        mujoco.mj_camlight(self._model, self._data)
        self._camera.fixedcamid = self._model.camera(camera).id
        geoms = mujoco.mjtCatBit.mjCAT_STATIC.value | mujoco.mjtCatBit.mjCAT_DYNAMIC.value
        mujoco.mjv_updateScene(self._model, self._data, self._options, None, self._camera, geoms, self._view)
        # Scenes share the OpenGL context, so another one's buffer may be bound.
        mujoco.mjr_setBuffer(mujoco.mjtFramebuffer.mjFB_OFFSCREEN, self._buffers)
        mujoco.mjr_render(self._viewport, self._view, self._buffers)
        pixels = np.empty((self._viewport.height, self._viewport.width, 3), np.uint8)
        mujoco.mjr_readPixels(pixels, None, self._viewport, self._buffers)
        return pixels[::-1].copy()
