"""A copy of the scene in which to render depth and to try a hand, without disturbing the physics."""

import math

import numpy as np
from numpy.typing import NDArray

from piper_driver.kinematics import turn_y, turn_z
from predimem.core.units import Array
from predimem_arena.experts.grasping.proposals import Cloud
from predimem_arena.sim import kinematics, mujoco_model, robot_mjcf
from predimem_arena.sim.engine import mujoco
from predimem_arena.sim.scene import Scene
from predimem_arena.snapshot import ARM_QPOS

# One camera cannot see two opposite faces. So there are three: on the arm's side of the item, and left and right.
_AZIMUTHS = np.radians([0, 80, -80])
_ELEVATION = math.radians(50)
_DISTANCE = 0.35
_CREASE = 0.5  # of a pixel's width: a point this far off the line between its neighbours lies at an edge
_HIDDEN = 0.7  # a camera that sees less than this share of the item looks through the furniture
_GLANCE = (0.12, 20)  # the field and the pixels of the images that tell
_FURNITURE = 1  # its group of geoms
_ALL, _UNFURNISHED = np.array([[1, 1, 0, 0, 0, 0], [1, 0, 0, 0, 0, 0]], np.uint8)


class GraspProbe:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._model = built = mujoco_model.build(scene)
        self._data = mujoco.MjData(built)
        arms = [built.body(f"{side}_hand").rootid[0] for side in kinematics.ARMS]
        roots, seen = built.body_rootid[built.geom_bodyid], built.geom_group < mujoco_model.UNSEEN_GROUP
        furniture = np.isin(roots, [built.body(fixture.name).id for fixture in scene.fixtures])
        built.geom_group[seen] = _FURNITURE * furniture[seen]
        # A real pipeline would take the arms out of its cloud, or out of the way.
        built.geom_group[np.isin(roots, arms)] = mujoco_model.UNSEEN_GROUP
        parts = ("hand", *(f"finger_{name}" for name in robot_mjcf.FINGERS))
        self._hands = [
            np.isin(built.geom_bodyid, [built.body(f"{side}_{part}").id for part in parts]) for side in kinematics.ARMS
        ]

    def show(self, values: Array) -> None:
        mujoco_model.pose(self._scene, self._data, values)
        mujoco.mj_kinematics(self._model, self._data)
        mujoco.mj_comPos(self._model, self._data)

    def scan(self, item: str, heading: float, field: float, pixels: int) -> tuple[Cloud, Array, Array]:
        """Depth images, `field` metres wide at the item, as one cloud; then the first camera's origin and rotation."""
        body = self._data.body(item)
        cameras = [_camera(body.xpos, heading + azimuth) for azimuth in _AZIMUTHS]
        views = []
        for camera in cameras:
            whole, clear = (self._render(camera, *_GLANCE, groups) for groups in (_ALL, _UNFURNISHED))
            seen, possible = (np.sum(self._model.geom_bodyid[view[2]] == body.id) for view in (whole, clear))
            views.append(self._render(camera, field, pixels, _ALL if seen >= _HIDDEN * possible else _UNFURNISHED))
        points, normals, geoms = (np.concatenate(part) for part in zip(*views, strict=True))
        origin, rotation = cameras[0]
        colours, on_item = self._model.geom_rgba[geoms, :3], self._model.geom_bodyid[geoms] == body.id
        return Cloud((points - origin) @ rotation, colours, normals @ rotation, on_item, rotation[2]), origin, rotation

    def collides(self, arm: int, path: Array) -> bool:
        """Whether the hand runs into anything at any row of seven joint values."""
        data, start = self._data, arm * ARM_QPOS
        for joints in path:
            data.qpos[start : start + 6], data.qpos[start + 6 : start + 8] = joints[:6], joints[6] / 2
            mujoco.mj_kinematics(self._model, data)
            mujoco.mj_collision(self._model, data)
            if self._hands[arm][data.contact.geom[data.contact.dist < 0]].any():
                return True
        return False

    def _render(
        self, camera: tuple[Array, Array], field: float, pixels: int, groups: NDArray[np.uint8]
    ) -> tuple[Array, Array, NDArray[np.int32]]:
        """By casting rays, which needs no OpenGL and gives the same depth whatever the graphics driver."""
        origin, rotation = camera
        steps = np.linspace(-0.5, 0.5, pixels) * field / _DISTANCE
        rays = np.stack([*np.meshgrid(steps, steps), np.ones((pixels, pixels))], -1) @ rotation.T
        geoms, depth = np.empty(pixels**2, np.int32), np.empty(pixels**2)
        mujoco.mj_multiRay(
            self._model,
            self._data,
            origin,
            rays.ravel(),
            groups,
            True,
            -1,
            geoms,
            depth,
            None,
            pixels**2,
            2 * _DISTANCE,
        )
        points = origin + rays * depth.reshape(pixels, pixels, 1)
        normals, hit = _normals(points, _CREASE * field / pixels), geoms >= 0
        return points.reshape(-1, 3)[hit], normals.reshape(-1, 3)[hit], geoms[hit]


def _camera(target: Array, heading: float) -> tuple[Array, Array]:
    rotation = turn_z(heading) @ turn_y(_ELEVATION) @ [[0, 0, 1], [-1, 0, 0], [0, -1, 0]]
    return target - _DISTANCE * rotation[:, 2], rotation


def _normals(points: Array, crease: float) -> Array:
    """From each pixel's four neighbours. They face the camera."""
    here = points[1:-1, 1:-1]
    left, right, above, below = points[1:-1, :-2], points[1:-1, 2:], points[:-2, 1:-1], points[2:, 1:-1]
    cross = np.cross(below - above, right - left)
    cross /= np.maximum(np.linalg.norm(cross, axis=-1, keepdims=True), 1e-12)
    bends = [np.abs((((a + b) / 2 - here) * cross).sum(axis=-1)) for a, b in ((left, right), (above, below))]
    spans = [np.linalg.norm(a + b - 2 * here, axis=-1) for a, b in ((left, right), (above, below))]
    smooth = (np.maximum(*bends) < crease / 2) & (np.maximum(*spans) < 4 * crease)
    return np.pad(cross * smooth[..., None], ((1, 1), (1, 1), (0, 0)))
