import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from piper_driver import geometry
from predimem.core.errors import InputError, PrediMemError
from predimem.core.messages import Command, SimState
from predimem_arena.experts.skills import trajectory
from predimem_arena.sim import kinematics, mujoco_model, robot_mjcf
from predimem_arena.sim.engine import mujoco
from predimem_arena.tasks.catalogue import get_task
from predimem_arena.world import ArenaWorld
from support.arena_rollouts import PROFILE, WORLD, play

MODEL = mujoco_model.build(get_task("arena/25").scene)
ANGLES = st.tuples(*(st.floats(low, high) for low, high in geometry.JOINT_RANGES))


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=False)


def test_the_robot_matches_the_profile():
    assert PROFILE.camera_names == robot_mjcf.CAMERAS
    ranges = np.array([*geometry.JOINT_RANGES, (0, geometry.OPEN)] * 2)
    assert np.array_equal(ranges.T, [PROFILE.limit("min"), PROFILE.limit("max")])
    assert np.allclose(np.tile(trajectory.SPEED, 2), 0.8 * PROFILE.limit("speed"))
    assert np.allclose(np.tile(trajectory.ACCELERATION, 2), 0.8 * PROFILE.limit("acceleration"))


@settings(deadline=None)
@given(ANGLES, st.sampled_from([kinematics.LEFT, kinematics.RIGHT]))
def test_forward_kinematics_agrees_with_mujoco(angles, arm):
    data = mujoco.MjData(MODEL)
    data.qpos[8 * arm : 8 * arm + 6] = angles
    mujoco.mj_kinematics(MODEL, data)
    hand = data.body(f"{kinematics.ARMS[arm]}_hand")
    position, rotation = kinematics.forward(arm, np.array(angles))
    assert np.allclose(rotation, hand.xmat.reshape(3, 3))
    assert np.allclose(position, hand.xpos + geometry.HAND_LENGTH * rotation[:, 2])


@settings(deadline=None)
@given(st.floats(0.3, 0.45), st.floats(-0.1, 0.2), st.floats(0.02, 0.2), st.floats(0.6, 0.8), st.floats(-1.5, 1.5))
def test_inverse_kinematics_reaches_the_pose(x, y, z, pitch, roll):
    pose = kinematics.within_reach(kinematics.LEFT, np.array([x, y, z, pitch, roll]))
    joints = kinematics.inverse(kinematics.LEFT, pose)
    assert np.allclose(kinematics.pose_of(kinematics.LEFT, joints), pose)
    assert np.allclose(kinematics.forward(kinematics.LEFT, joints)[1], kinematics.orientation(kinematics.LEFT, pose))


def test_an_episode_is_the_same_in_a_used_world_that_renders():
    targets = [command.targets for command in play("arena/25", 3, time_limit=7).of(Command)]

    def replay(world, *, renders):
        world.reset("arena/25", 3)
        for index, target in enumerate(targets):
            world.step(target, 0.02)
            if renders and index % 20 == 0:
                world.render("cam_left_wrist")
        return world.state().tobytes()

    play("arena/04", 1, time_limit=3)
    assert replay(WORLD, renders=True) == replay(ArenaWorld(64, 48), renders=False)


def test_the_closed_loop_repeats_bit_for_bit():
    first, second = ([state.values for state in play("arena/10", 2, time_limit=7).of(SimState)] for _ in range(2))
    assert np.array_equal(first, second)


def test_a_stored_state_renders_as_it_did():
    WORLD.reset("arena/01", 5)
    WORLD.step(WORLD.joints() + 0.05, 0.5)
    values, images = WORLD.state(), [WORLD.render(camera) for camera in robot_mjcf.CAMERAS]
    assert images[0].shape == (192, 256, 3)
    assert images[0].dtype == np.uint8
    WORLD.reset("arena/04", 0)
    WORLD.render("cam_high")
    WORLD.restore("arena/01", values)
    assert np.array_equal(WORLD.state(), values)
    assert np.array_equal([WORLD.render(camera) for camera in robot_mjcf.CAMERAS], images)


def test_physics_keeps_time_when_a_step_is_no_multiple_of_its_own():
    def joints_after(steps):
        WORLD.reset("arena/25", 0)
        target = WORLD.joints() - 0.03
        for seconds in steps:
            WORLD.step(target, seconds)
        return WORLD.joints()

    assert np.array_equal(joints_after([0.004] * 15), joints_after([0.06]))


def test_bad_input_is_named():
    world = ArenaWorld(32, 24)
    with pytest.raises(PrediMemError, match="reset first"):
        world.state()
    with pytest.raises(InputError, match="no fact 3"):
        world.reset("arena/04", 0, fact=3)
    with pytest.raises(InputError, match="negative"):
        world.reset("arena/04", -1)
    world.reset("arena/04", 0)
    with pytest.raises(InputError, match="recorded in"):
        world.restore("arena/10", world.state())
    with pytest.raises(InputError, match="cam_high"):
        world.render("cam_hi")
    with pytest.raises(PrediMemError, match="finite"):
        world.step(np.full(14, np.nan), 0.02)
    with pytest.raises(PrediMemError, match="from 0 up"):
        world.step(world.joints(), -1)


def test_rendering_leaves_nothing_on_stderr():
    done = run_python(
        "from predimem_arena.world import ArenaWorld\n"
        "world = ArenaWorld(32, 24); world.reset('arena/10', 0); world.render('cam_high')"
    )
    assert (done.returncode, done.stderr) == (0, "")


def test_without_opengl_physics_works_and_rendering_names_the_remedy():
    done = run_python(
        "import sys; sys.modules['OpenGL'] = None\n"
        "from predimem.core.errors import InputError\n"
        "from predimem_arena.world import ArenaWorld\n"
        "world = ArenaWorld(32, 24); world.reset('arena/10', 0)\n"
        "try: world.render('cam_high')\n"
        "except InputError as error: print(error)",
        MUJOCO_GL="egl",
    )
    assert (done.returncode, done.stderr, done.stdout.count("\n")) == (0, "", 1)
    assert "libegl1 libegl-mesa0 libgl1-mesa-dri" in done.stdout
