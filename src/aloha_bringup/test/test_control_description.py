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
from predimem.core.hardware import FrameSpec
from predimem_arena.sim import kinematics, mujoco_model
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


@pytest.mark.parametrize(
    "name", ["cobot_magic", "cobot_magic_agilex", "cobot_magic_emulated", "piper", "piper_emulated"]
)
def test_each_optical_frame_is_where_the_simulator_has_that_camera(name):
    profile, scene = find_profile(name), get_task("arena/10").scene
    pose = np.resize([0.3, 1.0, -0.8, 0.2, 0.3, -0.4, 0.03], len(profile.joints))
    world = ArenaWorld(16, 16, arms=profile.arms)
    world.lay("arena/10", 0)
    world.step(pose, 0.5)
    twin = mujoco.MjData(mujoco_model.build(scene))
    mujoco_model.pose(scene, twin, world.state())
    mujoco.mj_forward(twin.model, twin)
    model, data = load(profile)
    for joint, value in zip(profile.joint_names, world.joints(), strict=True):
        data.joint(joint).qpos = value
    mujoco.mj_kinematics(model, data)
    origin = np.array([*kinematics.BASES[kinematics.RIGHT], 0]) - profile.arms[-1].mount
    for camera in profile.camera_names:
        seen, frame = twin.camera(camera.replace("cam_wrist", "cam_right_wrist")), data.body(camera)
        np.testing.assert_allclose(frame.xpos + origin, seen.xpos, atol=1e-6)
        # MuJoCo's cameras look along -z, with y up.
        np.testing.assert_allclose(frame.xmat.reshape(3, 3), seen.xmat.reshape(3, 3) * [1, -1, -1], atol=1e-4)


@pytest.mark.parametrize(("emulated", "above"), [(False, ["base_link"]), (True, ["base_link", "odom"])])
def test_the_tree_leaves_odom_to_a_real_base(emulated, above):
    frames = (FrameSpec(name="workspace", parent="base_link", xyz=(0.2, 0, 0.8)), *PROFILE.frames[:1])
    robot = fromstring(description.urdf(PROFILE.model_copy(update={"frames": frames}), emulated=emulated))  # noqa: S314
    parents = {joint.find("child").get("link"): joint.find("parent").get("link") for joint in robot.iterfind("joint")}
    chain = ["cam_high_color_optical_frame"]
    while chain[-1] in parents:
        chain.append(parents[chain[-1]])
    assert chain[1:] == ["cam_high_link", "workspace", *above]
    assert robot.find("joint[@name='workspace_joint']/origin").get("xyz") == "0.2 0 0.8"
    assert "cam_left_wrist" not in parents  # nothing says where it is


def test_a_frame_on_no_link_is_refused():
    with pytest.raises(InputError, match="frame cam_high_link 'left_hnd'; did you mean 'left_hand'"):
        description.urdf(PROFILE.model_copy(update={"frames": (FrameSpec(name="cam_high", parent="left_hnd"),)}))


def test_a_profile_without_arms_is_refused():
    with pytest.raises(InputError, match="panda has no arms"):
        description.urdf(find_profile("panda"))


if __name__ == "__main__":
    for file, make in SHIPPED.items():
        (PACKAGE / file).write_text(make(PROFILE))
