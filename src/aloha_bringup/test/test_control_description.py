"""The URDF and the controllers' configuration. `python test_control_description.py` rewrites the shipped copies."""

from pathlib import Path
from xml.etree.ElementTree import fromstring

import mujoco
import numpy as np
import pytest
import yaml

from aloha_bringup.control import controllers, description
from aloha_bringup.profiles import find_profile
from predimem.core.errors import InputError
from predimem_arena.sim import kinematics
from predimem_arena.snapshot import Snapshot
from predimem_arena.tasks.catalogue import get_task
from predimem_arena.world import ArenaWorld

PACKAGE = Path(__file__).parents[1]
PROFILE = find_profile("cobot_magic")
SHIPPED = {"urdf/cobot_magic.urdf": description.urdf, "config/controllers.yaml": controllers.configuration}


def load(profile):
    spec = mujoco.MjSpec.from_string(description.urdf(profile))
    spec.compiler.fusestatic = False
    spec.compiler.boundmass = spec.compiler.boundinertia = 1.0
    model = spec.compile()
    return model, mujoco.MjData(model)


def tree(profile):
    return fromstring(description.urdf(profile))  # noqa: S314 - our own text


@pytest.mark.parametrize("name", SHIPPED)
def test_the_shipped_files_follow_from_the_default_profile(name):
    assert (PACKAGE / name).read_text() == SHIPPED[name](PROFILE), f"run `python {__file__}`"


def test_the_urdf_and_the_twin_put_the_flange_where_a_real_arm_reported_it():
    pose = np.tile([*np.radians([-46.378, -0.217, 0.295, -33.383, 24.0, 66.834]), 0.0063], 2)
    reported = np.array([0.020348, -0.050873, 0.180262]) + PROFILE.arms[0].mount
    model, data = load(PROFILE)
    for name, value in zip(PROFILE.joint_names, pose, strict=True):
        data.joint(name).qpos = value
    mujoco.mj_kinematics(model, data)
    hand = data.body("left_hand")
    np.testing.assert_allclose(hand.xpos - 0.12 * hand.xmat.reshape(3, 3)[:, 2], reported, atol=5e-5)

    world = ArenaWorld(16, 16, arms=PROFILE.arms)
    world.reset("arena/10", 0)
    world.step(pose, 3.0)
    position, rotation = Snapshot(get_task("arena/10").scene, world.state()).hand(0)
    np.testing.assert_allclose(world.joints()[:6], pose[:6], atol=1e-3)
    np.testing.assert_allclose(position - 0.12 * rotation[:, 2], reported, atol=2e-4)


@pytest.mark.parametrize(("shift", "yaw"), [((0, 0, 0), 0.0), ((0.1, -0.2, 0.05), 0.7)])
def test_the_hands_are_where_the_kinematics_put_them(shift, yaw):
    arms = [
        arm.model_copy(update={"mount": np.add(arm.mount, shift), "yaw": yaw})
        for arm in PROFILE.with_firmware(["S-V1.6-2"] * 2).arms
    ]
    model, data = load(PROFILE.model_copy(update={"arms": arms}))
    for pose in np.random.default_rng(0).uniform(PROFILE.limit("min"), PROFILE.limit("max"), (100, 14)):
        for name, value in zip(PROFILE.joint_names, pose, strict=True):
            data.joint(name).qpos = value
        mujoco.mj_kinematics(model, data)
        for index, (arm, joints) in enumerate(zip(arms, pose.reshape(2, 7), strict=True)):
            position, rotation = kinematics.forward(index, joints + np.eye(7)[0] * yaw)
            hand = data.body(f"{arm.name}_hand")
            np.testing.assert_allclose(hand.xpos, position + shift, atol=1e-8)
            np.testing.assert_allclose(hand.xmat.reshape(3, 3), rotation, atol=1e-8)


def test_the_fingers_part_by_the_gripper_joint():
    model, data = load(PROFILE)
    for slide in tree(PROFILE).iterfind("joint/mimic[@joint='left_gripper']/.."):
        data.joint(slide.get("name")).qpos = 0.05 * float(slide.find("mimic").get("multiplier"))
    mujoco.mj_kinematics(model, data)
    a, b, hand = (data.body(f"left_{name}").xpos for name in ("finger_a", "finger_b", "hand"))
    np.testing.assert_allclose(a - b, [0, 0.05, 0], atol=1e-9)
    np.testing.assert_allclose((a + b) / 2, hand, atol=1e-9)


def test_names_order_and_limits_are_the_profiles():
    joints = [
        joint.model_copy(update={"name": f"j{13 - n}", "min": -0.1 * n, "max": 0.2 + n, "speed": 0.5 + n})
        for n, joint in enumerate(PROFILE.joints)
    ]
    profile = PROFILE.model_copy(update={"joints": joints})
    robot = tree(profile)
    for joint in joints:
        limit = robot.find(f"joint[@name='{joint.name}']/limit")
        found = [float(limit.get(key)) for key in ("lower", "upper", "velocity")]
        assert found == pytest.approx([joint.min, joint.max, joint.speed])
    commanded = yaml.safe_load(controllers.configuration(profile))[controllers.FORWARD]["ros__parameters"]["joints"]
    assert commanded == [entry.get("name") for entry in robot.iterfind("ros2_control/joint")]
    assert commanded == list(profile.joint_names)


def test_a_profile_without_arms_is_refused():
    with pytest.raises(InputError, match="panda has no arms"):
        description.urdf(find_profile("panda"))


if __name__ == "__main__":
    for file, make in SHIPPED.items():
        (PACKAGE / file).write_text(make(PROFILE))
