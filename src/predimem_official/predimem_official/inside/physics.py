"""Upstream's environment at a fraction of its cost, for training data. No score comes from it.

The scene, its placement and the physics are upstream's. Left out are the meshes and textures that only pictures need,
two of the three times that robosuite works out each physics step, and the sensors that nothing reads.
"""

from __future__ import annotations

import math
from pathlib import Path
from typing import Any
from unittest import mock
from xml.etree import ElementTree as ET

import mujoco
import numpy as np

from . import scenes

BLOCK = 5  # physics steps for which the controller is taken to be linear in the joints
POSTURE_GAIN = 10.0  # robosuite's, for the elbow


class FastEnv:
    """Has what upstream's loop asks of an environment."""

    def __init__(self, kind: Any, scene: Path) -> None:
        self.xml = ""  # the whole scene
        with self._without_visuals():
            self._env = scenes.build(kind.__base__, scene, cameras=False, has_offscreen_renderer=False)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._env, name)

    def reset(self) -> dict[str, Any]:
        with self._without_visuals():
            self._env.reset()
        self._model, self._data = model, data = self.sim.model._model, self.sim.data._data
        (robot,) = self.robots
        self._controller, self._speed = robot.controller, robot.gripper.speed
        self._site, self._hand = robot.eef_site_id, model.body(robot.robot_model.eef_name).id
        self._blocks = round(self.env.control_timestep / model.opt.timestep) // BLOCK
        self._closed = 0.0  # the fingers' target, from -1 to 1
        self._turned = np.array(self._controller.goal_ori)
        self._jacobian, self._mass = np.zeros((6, model.nv)), np.zeros((model.nv, model.nv))
        self._angles, self._speeds, self._controls = data.qpos[:7], data.qvel[:7], data.ctrl
        return self._observe()

    def step(self, action: list[float]) -> tuple[dict[str, Any], float, bool, dict[str, Any]]:
        model, data, controls = self._model, self._data, self._controls
        delta = np.clip(action[:6], -1, 1) * self._controller.output_max
        closing, stroke = float(np.sign(action[6])) * self._speed, float(model.actuator_ctrlrange[7, 1])
        for block in range(self._blocks):
            mujoco.mj_step1(model, data)
            if not block:
                goal = data.site_xpos[self._site] + delta[:3]
                if delta[3:].any():  # else robosuite keeps its last goal
                    self._turned = _rotation(delta[3:]) @ data.site_xmat[self._site].reshape(3, 3)
            rest, stiffness, damping = self._linearise(goal)
            for step in range(BLOCK):
                torques = rest - stiffness.dot(self._angles) - damping.dot(self._speeds)
                controls[:7] = torques  # the actuators clip them as robosuite does
                self._closed = min(1.0, max(-1.0, self._closed + closing))
                controls[7] = opening = stroke * (1 - self._closed) / 2
                controls[8] = -opening
                (mujoco.mj_step if step else mujoco.mj_step2)(model, data)
        return self._observe(), 0.0, False, {}

    def _linearise(self, goal: Any) -> tuple[Any, Any, Any]:
        """Operational space control, with position and orientation uncoupled, and a posture in its null space."""
        model, data, controller = self._model, self._data, self._controller
        mujoco.mj_jacSite(model, data, self._jacobian[:3], self._jacobian[3:], self._site)
        mujoco.mj_fullM(model, self._mass, data.qM)
        jacobian, mass = self._jacobian[:, :7], self._mass[:7, :7]
        mobility = jacobian @ np.linalg.solve(mass, jacobian.T)
        posture = mass - jacobian.T @ np.linalg.solve(mobility, jacobian)
        mobility[:3, 3:] = mobility[3:, :3] = 0
        drive = np.linalg.solve(mobility, jacobian).T
        turn = self._turned @ data.site_xmat[self._site].reshape(3, 3).T
        error = np.concatenate([goal - data.site_xpos[self._site], (turn - turn.T)[(2, 0, 1), (1, 2, 0)] / 2])
        spring = drive * controller.kp
        rest = spring @ (error + jacobian @ self._angles) + POSTURE_GAIN * posture @ controller.initial_joint
        damping = (drive * controller.kd) @ jacobian + 2 * math.sqrt(POSTURE_GAIN) * posture
        return rest + data.qfrc_bias[:7], spring @ jacobian + POSTURE_GAIN * posture, damping

    def _observe(self) -> dict[str, Any]:
        data = self._data
        return {
            "robot0_eef_pos": data.site_xpos[self._site].copy(),
            "robot0_eef_quat": data.xquat[self._hand][[1, 2, 3, 0]],
            "robot0_gripper_qpos": data.qpos[7:9].copy(),
        }

    def _without_visuals(self) -> Any:
        """LIBERO compiles its scene when it is built, and again at each reset."""
        from robosuite.utils.binding_utils import MjSim

        def compile_bare(xml: str) -> Any:
            self.xml = xml
            return MjSim(mujoco.MjModel.from_xml_string(without_visuals(xml)))

        return mock.patch.object(MjSim, "from_xml_string", compile_bare)


def without_visuals(xml: str) -> str:
    """Only group 0 has mass. A geom that is only seen stays as a point, since robosuite looks its name up."""
    root = ET.fromstring(xml)  # noqa: S314 - the checkout's own
    for geom in root.iter("geom"):
        if geom.get("group", "0") != "0" and geom.get("contype") == geom.get("conaffinity") == "0":
            geom.attrib.pop("mesh", None)
            geom.attrib.update(type="sphere", size="0.001")
    used = {geom.get("mesh") for geom in root.iter("geom")}
    for assets in root.findall("asset"):
        for asset in list(assets):
            asset.attrib.pop("texture", None)
            if asset.tag == "texture" or (asset.tag == "mesh" and asset.get("name") not in used):
                assets.remove(asset)
    return ET.tostring(root, encoding="unicode")


def _rotation(vector: Any) -> Any:
    angle, quaternion, matrix = float(np.linalg.norm(vector)), np.zeros(4), np.zeros(9)
    mujoco.mju_axisAngle2Quat(quaternion, vector / angle, angle)
    mujoco.mju_quat2Mat(matrix, quaternion)
    return matrix.reshape(3, 3)
