"""Labels of what a single `cam_high` frame shows, for pretraining a vision tower."""

import itertools
import math

import numpy as np

from piper_driver import geometry
from predimem.core.units import Array
from predimem_arena.sim import kinematics, mujoco_model
from predimem_arena.sim.engine import mujoco
from predimem_arena.sim.person.labels import person_facts
from predimem_arena.sim.scene import Scene
from predimem_arena.snapshot import FACT, Snapshot
from predimem_arena.tasks.catalogue import get_task

# The workspace, which positions are scaled to.
_CENTRE, _EXTENT = np.array([0.35, 0.0, 0.15]), np.array([0.2, 0.25, 0.15])
_ASPECT = 4 / 3
_PROBES = 0.65 * np.array([(0, 0, 0), *itertools.product((-1, 1), repeat=3)])  # in an item's half sizes
_VISIBLE_PROBES = 2
_DRAWN_GROUPS = np.array([group < mujoco_model.UNSEEN_GROUP for group in range(6)], np.uint8)


class Annotator:
    """Reads stored states. It needs no OpenGL."""

    def __init__(self) -> None:
        self._models: dict[Scene, tuple[mujoco.MjModel, mujoco.MjData]] = {}

    def facts(self, task: str, values: Array) -> dict[str, float]:
        """The same keys for every state of a task, each about 0 to 1 or -1 to 1. A hidden item's are all zero."""
        scene = get_task(task).scene
        now = Snapshot(scene, values)
        facts: dict[str, float] = {}
        for arm, side in enumerate(kinematics.ARMS):
            facts |= _position(f"{side} hand", now.hand(arm)[0])
            facts[f"{side} hand grip"] = 1 - float(now.joints(arm)[6]) / geometry.OPEN
        facts |= {f"{name} open": now.opening(name) / drawer.travel for name, drawer in scene.drawers.items()}
        facts |= {f"{name} lamp": float(now.lit(name)) for name in scene.lamps}
        visible = self._visible(scene, values)
        facts |= person_facts(get_task(task), int(values[FACT]), now)
        # No frame shows which of several doubles is which, only where one stands.
        for alike in sorted({item.alike for item in scene.items.values()} - {""}):
            for name, place in scene.places.items():
                facts[f"a {alike} {place.preposition} {name}"] = float(now.like_on(alike, name) is not None)
        for item in (name for name, item in scene.items.items() if not item.alike):
            about = {
                f"{item} visible": 1.0,
                f"{item} held": float(now.holder(item) is not None),
                f"{item} tilt": min(now.tilt(item) / (math.pi / 2), 1.0),
                **_position(item, now.position(item)),
            }
            for name, place in scene.places.items():
                about[f"{item} {place.preposition} {name}"] = float(now.inside(item, name))
            facts |= about if item in visible else dict.fromkeys(about, 0.0)
        return facts

    def _visible(self, scene: Scene, values: Array) -> set[str]:
        if scene not in self._models:
            built = mujoco_model.build(scene)
            self._models[scene] = built, mujoco.MjData(built)
        built, data = self._models[scene]
        mujoco_model.pose(scene, data, values)
        mujoco.mj_kinematics(built, data)
        mujoco.mj_comPos(built, data)
        mujoco.mj_camlight(built, data)
        camera = data.camera("cam_high")
        half_view = math.tan(math.radians(built.camera("cam_high").fovy[0]) / 2) * np.array([_ASPECT, 1])
        visible, hit = set(), np.zeros(1, np.int32)
        for name, item in scene.items.items():
            body = data.body(name)
            probes = _PROBES * (item.half_width, item.half_width, item.half_height)
            rays = body.xpos + probes @ body.xmat.reshape(3, 3).T - camera.xpos
            seen = rays @ camera.xmat.reshape(3, 3)  # the camera looks along its -z
            hits = 0
            for ray in rays[(np.abs(seen[:, :2]) < -seen[:, 2:] * half_view).all(axis=1)]:
                mujoco.mj_ray(built, data, camera.xpos, ray, _DRAWN_GROUPS, True, -1, hit)
                hits += hit[0] >= 0 and built.geom_bodyid[hit[0]] == body.id
                if hits == _VISIBLE_PROBES:
                    visible.add(name)
                    break
        return visible


def _position(name: str, point: Array) -> dict[str, float]:
    return {f"{name} {axis}": value for axis, value in zip("xyz", ((point - _CENTRE) / _EXTENT).tolist(), strict=True)}
