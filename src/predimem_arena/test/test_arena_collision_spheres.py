"""The guard's spheres against the twin's own geometry, and against what the skills must be allowed to do."""

import itertools

import numpy as np
import pytest

from aloha_bringup import profiles
from piper_driver import geometry
from piper_driver.model import PiperModel
from predimem.core.hardware import ArmSpec
from predimem.core.messages import Command
from predimem.motion.workspace_guard import WorkspaceGuard
from predimem.runtime import registry
from predimem.runtime.lockstep import run_episode
from predimem_arena.scoring.referee import ArenaReferee
from predimem_arena.sim import robot_mjcf
from predimem_arena.sim.engine import mujoco
from predimem_arena.world import ArenaWorld

MODEL = PiperModel()
ARMS = profiles.find_profile("cobot_magic").with_firmware(["S-V1.6-2"] * 2).arms


def surface(kind, size):
    """Points on a box's edges, or on rings along a cylinder, in its own frame."""
    if kind == mujoco.mjtGeom.mjGEOM_BOX:
        return np.array(list(itertools.product((-1, 1), (-1, 0, 1), np.linspace(-1, 1, 7)))) * size
    angles, heights = np.meshgrid(np.linspace(0, 2 * np.pi, 12), np.linspace(-1, 1, 15))
    return np.stack([size[0] * np.cos(angles), size[0] * np.sin(angles), size[1] * heights], -1).reshape(-1, 3)


def test_the_spheres_cover_every_part_of_the_twins_arms():
    bodies = robot_mjcf.arm_body(0)
    model = mujoco.MjModel.from_xml_string(
        f'<mujoco><compiler angle="radian"/><default>{robot_mjcf.DEFAULTS}</default>'
        f"<worldbody>{bodies}</worldbody></mujoco>"
    )
    data, random = mujoco.MjData(model), np.random.default_rng(0)
    for _ in range(30):
        joints = random.uniform(*np.array([*geometry.JOINT_RANGES, (0, geometry.OPEN)]).T)
        data.qpos[:] = [*joints[:6], joints[6] / 2, joints[6] / 2]
        mujoco.mj_kinematics(model, data)
        centres = MODEL.sphere_centres(ARMS[:1], joints[None])[0, 0]
        for geom in range(model.ngeom):
            local = surface(model.geom_type[geom], model.geom_size[geom])
            points = local @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom]
            outside = (np.linalg.norm(points[:, None] - centres, axis=-1) - MODEL.radii).min(axis=1)
            assert outside.max() < 0.001, (geom, local[outside.argmax()], outside.max())


def test_a_turned_mount_turns_the_arm():
    joints = np.array([[0.2, 1, -1, 0.3, 0.4, 0.5, 0]])
    turned = MODEL.sphere_centres([ArmSpec(name="a", mount=(0, 0, 0), yaw=0.7)], joints)
    assert np.allclose(turned, MODEL.sphere_centres([ArmSpec(name="a", mount=(0, 0, 0))], joints + 0.7 * np.eye(7)[0]))


def test_under_a_workspace_the_resting_arm_makes_way():
    simulated, guarded = map(profiles.find_profile, ("cobot_magic_sim", "cobot_magic_emulated"))
    guard, nearest = WorkspaceGuard(guarded.arms, guarded.workspace, MODEL), {}
    for profile in (simulated, guarded):
        sent = []
        result = run_episode(
            ArenaWorld(64, 48, arms=profile.arms),
            registry.find_planner("oracle").load(),
            registry.find_policy("skills", profile).load(),
            ArenaReferee(),
            profile=profile,
            task="arena/25",
            seed=900_000,
            planner_cameras=(),
            policy_cameras=(),
            time_limit=5,
            tap=sent.append,
        )
        assert result.finished == 1
        nearest[profile.name] = guard.margins(np.array([m.targets for m in sent if isinstance(m, Command)]))[
            :, -1
        ].min()
    assert nearest[simulated.name] < 0
    assert nearest[guarded.name] > 0.005


@pytest.mark.parametrize("name", ["skills", "builtin"])
def test_the_arenas_policies_move_alike_on_arms_of_either_firmware(name):
    current = profiles.find_profile("cobot_magic_sim")
    assert current.firmware == ("S-V1.9-1",) * 2
    (new_joints, new_state), (joints, state) = map(
        pick_up, [name] * 2, (current, current.with_firmware(["S-V1.6-2", ""]))
    )
    np.testing.assert_allclose(new_state, state, atol=2e-3)
    np.testing.assert_allclose(np.degrees(joints - new_joints), [0, 2, -2, *[0] * 11], atol=0.1)


def pick_up(name, profile):
    world = registry.find_suite().world(profile)
    run_episode(
        world,
        registry.find_planner("oracle").load(),
        registry.find_policy(name, profile).load(),
        ArenaReferee(),
        profile=profile,
        task="arena/25",
        seed=900_000,
        planner_cameras=(),
        policy_cameras=() if name == "skills" else profile.camera_names,
        time_limit=2.5,
    )
    moved = world.joints(), world.state()
    world.reset("arena/25", 900_000)
    assert np.abs(moved[0] - world.joints()).max() > 0.2
    return moved


def test_the_guards_shortcut_never_changes_its_answer():
    profile, random = profiles.find_profile("cobot_magic"), np.random.default_rng(0)
    guard, pose, answers = (
        WorkspaceGuard(profile.arms, profile.workspace, MODEL),
        np.array([0, 1, -1, 0, 0, 0, 0.0] * 2),
        set(),
    )
    for _ in range(150):
        path = pose + np.linspace(0, 1, 5)[:, None] * random.normal(0, 0.4, 14) * (random.random(14) < 0.4)
        answers.add(answer := guard.obstacle(path))
        assert answer == WorkspaceGuard(profile.arms, profile.workspace, MODEL).obstacle(path)
        moved = np.linalg.norm(np.diff(MODEL.sphere_centres(profile.arms, path[[0, -1]]), axis=0), axis=-1).max(axis=-1)
        assert (moved <= np.abs(path[-1] - pose).reshape(2, 7) @ MODEL.levers + 1e-12).all()
        pose = pose if answer else path[-1]
    assert len(answers) > 2
