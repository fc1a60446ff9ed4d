"""One scene in MuJoCo: joint targets in, state vectors out."""

import math

import numpy as np

from piper_driver import geometry
from predimem.core.units import Array
from predimem_arena.sim import kinematics, mujoco_model, robot_mjcf
from predimem_arena.sim.engine import mujoco
from predimem_arena.sim.scene import Scene
from predimem_arena.snapshot import ARM_QPOS, GRIPS, layout_of

# The profile has one gripper joint an arm, the model two fingers that each travel half of it.
_SOURCE = np.array([0, 1, 2, 3, 4, 5, 6, 6, 7, 8, 9, 10, 11, 12, 13, 13])
_SHARE = np.tile([1, 1, 1, 1, 1, 1, 0.5, 0.5], 2)
_LOW, _HIGH = np.array([*geometry.JOINT_RANGES, (0.0, geometry.OPEN)] * 2).T
_ITEM_RADIUS = 0.03  # turns a spin into a speed
_SLIPPERY = 0.005  # of the fingers' friction
_BATCH = round(0.02 / mujoco_model.TIMESTEP)  # steps between looks at what the fingers touch


class Physics:
    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._layout = layout_of(scene)
        self._model = mujoco_model.build(scene)
        self._data = mujoco.MjData(self._model)
        self._dofs = {name: int(self._model.body(name).dofadr[0]) for name in scene.items}
        self._fingers = {
            geom: arm
            for arm, side in enumerate(kinematics.ARMS)
            for finger in robot_mjcf.FINGERS
            for geom in self._geoms(f"{side}_finger_{finger}")
        }
        bodies = {name: drawer.body for name, drawer in scene.drawers.items()} | {name: name for name in scene.items}
        self._touchable = {geom: name for name, body in bodies.items() for geom in self._geoms(body)}
        self._bodies = {name: self._model.body(name).id for name in scene.items}
        self._hands = [self._model.body(f"{side}_hand").id for side in kinematics.ARMS]
        self._rate = np.zeros((6, self._model.nv))
        self._friction = self._model.geom_friction.copy()

    def _geoms(self, body: str) -> list[int]:
        return [int(geom) for geom in np.flatnonzero(self._model.geom_bodyid == self._model.body(body).id)]

    def load(self, values: Array) -> None:
        """Start from a state, at rest, with no trace of what ran before."""
        mujoco.mj_resetData(self._model, self._data)
        for arm in (kinematics.LEFT, kinematics.RIGHT):
            self.set_slippery(arm, slippery=False)
        mujoco_model.pose(self._scene, self._data, values)
        targets = self.joints()
        targets[6::7] = values[GRIPS : GRIPS + 2]
        self.command(targets)
        self._data.ctrl[2 * ARM_QPOS :] = values[self._layout.person]

    def command(self, targets: Array) -> None:
        self._data.ctrl[: 2 * ARM_QPOS] = np.minimum(np.maximum(targets, _LOW), _HIGH)[_SOURCE] * _SHARE

    def set_slippery(self, arm: int, *, slippery: bool) -> None:
        """A contact has the greater friction of its two geoms, unless one has priority."""
        fingers = [geom for geom, own in self._fingers.items() if own == arm]
        self._model.geom_friction[fingers] = self._friction[fingers] * (_SLIPPERY if slippery else 1.0)
        self._model.geom_priority[fingers] = slippery

    def advance(self, steps: int) -> None:
        for done in range(0, steps, _BATCH):
            batch = min(_BATCH, steps - done)
            gripped = {(self._fingers[finger], name) for finger, name in self._touches() if name in self._dofs}
            if not gripped:
                mujoco.mj_step(self._model, self._data, batch)
                continue
            for _ in range(batch):
                mujoco.mj_step1(self._model, self._data)
                for arm, item in sorted(gripped):
                    self._add_centripetal_term(arm, item)
                mujoco.mj_step2(self._model, self._data)

    def perform(self, targets: Array) -> None:
        """A step for each row of the person's targets."""
        for row in targets:
            self._data.ctrl[2 * ARM_QPOS :] = row
            self.advance(1)

    def _add_centripetal_term(self, arm: int, item: str) -> None:
        """Completes the acceleration that the contacts between a hand and an item solve for.

        MuJoCo leaves the Jacobian's derivative out of contacts, so an item creeps through a swinging hand however
        hard it is gripped. A bottle would rise 3 mm a pour, and its height would give the count away. The item is
        still held by friction alone.
        """
        data, dof, body = self._data, self._dofs[item], self._bodies[item]
        mujoco.mj_jacDot(self._model, data, self._rate[:3], self._rate[3:], data.xpos[body], self._hands[arm])
        bias = self._rate @ data.qvel / 2  # a step at constant velocities covers half of it: a t^2 / 2
        bias[3:] = bias[3:] @ data.xmat[body].reshape(3, 3)  # a free joint spins in its body's frame
        jacobian = data.efc_J.reshape(-1, self._model.nv)
        with_hand = jacobian[:, arm * ARM_QPOS : (arm + 1) * ARM_QPOS].any(axis=1)
        data.efc_aref[:] += with_hand * (jacobian[:, dof : dof + 6] @ bias)

    def _touches(self) -> set[tuple[int, str]]:
        """Each finger's geom with each item or drawer that it touches."""
        return {
            (finger, self._touchable[other])
            for first, second in self._data.contact.geom.tolist()
            for finger, other in ((first, second), (second, first))
            if finger in self._fingers and other in self._touchable
        }

    def joints(self) -> Array:
        return np.asarray(np.bincount(_SOURCE, self._data.qpos[: 2 * ARM_QPOS]), np.float64)

    def efforts(self) -> Array:
        """What each joint's motor gives, against gravity too: N m, and for a gripper the N of each finger."""
        forces = (self._data.qfrc_actuator + self._data.qfrc_gravcomp)[: 2 * ARM_QPOS]
        return np.asarray(np.bincount(_SOURCE, forces * _SHARE), np.float64)

    def store(self, values: Array) -> None:
        """Write everything that physics decides into a state."""
        values[self._layout.qpos] = self._data.qpos
        values[GRIPS : GRIPS + 2] = 2 * self._data.ctrl[6 : 2 * ARM_QPOS : ARM_QPOS]
        for start in self._layout.touches.values():
            values[start : start + 2] = 0
        for finger, name in self._touches():
            values[self._layout.touches[name] + self._fingers[finger]] += 1
        for name, dof in self._dofs.items():
            velocity = self._data.qvel[dof : dof + 6].tolist()
            values[self._layout.speeds[name]] = math.hypot(*velocity[:3]) + _ITEM_RADIUS * math.hypot(*velocity[3:])
