import math
from types import SimpleNamespace

import numpy as np
import pytest

from piper_driver.kinematics import full_inverse, turn_y, turn_z
from predimem.core.errors import InputError
from predimem_arena.experts.grasping import antipodal
from predimem_arena.experts.grasping.choice import GraspChooser, NoGraspError, reaches
from predimem_arena.experts.grasping.probe import GraspProbe
from predimem_arena.experts.grasping.proposals import BITE, ROTATION, SCORE, TRANSLATION, WIDTH, checked, load_sampler
from predimem_arena.experts.skills import motions
from predimem_arena.experts.skills.trajectory import SAMPLE, trace
from predimem_arena.sim import kinematics
from predimem_arena.sim.placement import first_state
from predimem_arena.snapshot import Snapshot, layout_of
from predimem_arena.tasks.catalogue import get_task

TASK = get_task("arena/04")
SCENE, ARM = TASK.scene, TASK.scene.arms["butter"]


def with_butter(x, y, yaw):
    values = first_state(TASK, 0)
    start = layout_of(SCENE).items["butter"]
    values[start : start + 2] = x, y
    values[start + 3 : start + 7] = math.cos(yaw / 2), 0, 0, math.sin(yaw / 2)
    return values


def scan(values, item="butter"):
    (probe := GraspProbe(SCENE)).show(values)
    return probe.scan(item, kinematics.bearing(ARM, Snapshot(SCENE, values).position(item)), 0.14, 40)


def choose(sampler, values, failed=(), moves=None):
    moves = moves or motions.pick(Snapshot(SCENE, values), ARM, "butter")
    rng = np.random.default_rng(0)
    return GraspChooser(sampler).choose(SCENE, values, arm=ARM, item="butter", moves=moves, failed=failed, rng=rng)


def graspnet_row(values, position, hand, depth=0.04):
    """As AnyGrasp would give a hand that stands there: x approaches, y closes, and the tips are `depth` ahead."""
    _, origin, camera = scan(values)
    rotation = camera.T @ np.column_stack([hand[:, 2], -hand[:, 1], np.cross(hand[:, 2], -hand[:, 1])])
    translation = camera.T @ (position + (BITE - depth) * hand[:, 2] - origin)
    return np.array([[0.7, 0.06, 0.03, depth, *rotation.ravel(), *translation, -1]], np.float32)


def test_the_solver_finds_any_pose_of_an_arm_with_its_elbow_up():
    rng = np.random.default_rng(0)
    for joints in rng.uniform([-2, 1.2, -2.2, -1.7, -1.2, -2], [2, 2.2, -0.6, 1.7, 1.2, 2], (200, 6)):
        arm = int(rng.integers(2))
        pose = kinematics.forward(arm, joints)
        np.testing.assert_allclose(full_inverse(kinematics.BASES[arm], *pose, near=joints[3]), joints, atol=1e-6)
    far = np.array([0.9, 0.0, 0.1]), np.eye(3)
    assert not reaches(0, full_inverse(kinematics.BASES[0], *far), *far)


@pytest.mark.parametrize("yaw", [-1.9, 0.07, 0.6, 2.83])
def test_the_best_proposal_closes_on_two_faces_of_a_box(yaw):
    values = with_butter(0.22, -0.1, yaw)
    cloud, origin, camera = scan(values)
    rows = checked(antipodal.propose(cloud))
    best, box = rows[rows[:, SCORE].argmax()], turn_z(yaw)
    along = np.abs(camera @ best[ROTATION].reshape(3, 3)[:, 1] @ box)
    assert along.max() > 0.999
    assert best[WIDTH] == pytest.approx(2 * SCENE.items["butter"].shapes[0].size[along.argmax()], abs=0.001)
    assert math.dist(origin + camera @ best[TRANSLATION], Snapshot(SCENE, values).position("butter")) < 0.008
    assert np.linalg.det(rows[::50, ROTATION].reshape(-1, 3, 3)) == pytest.approx(1)


def test_nothing_is_proposed_for_what_is_too_wide():
    cloud = scan(first_state(TASK, 0), "tin")[0]  # seen through its cabinet
    assert cloud.on_item.sum() > 500
    assert not len(antipodal.propose(cloud))


def test_a_graspnet_row_is_where_the_arm_goes():
    values = with_butter(0.4, -0.15, 0.5)
    position = Snapshot(SCENE, values).position("butter") + np.array([0.002, -0.001, 0.008])
    hand = turn_z(0.5) @ turn_y(math.radians(90 + 52)) @ turn_z(0.05)
    group = SimpleNamespace(grasp_group_array=graspnet_row(values, position, hand))
    _, moves = choose(lambda _: checked(group), values)
    path = trace(ARM, Snapshot(SCENE, values).joints(ARM), moves)
    closed = path.joints[int(path.ends[[move.commits for move in moves].index(True)] / SAMPLE)]
    at, turned = kinematics.forward(ARM, closed)
    np.testing.assert_allclose(at, position, atol=1e-4)
    np.testing.assert_allclose(turned, hand, atol=1e-3)
    assert abs(closed[3]) > 0.1
    assert path.joints[-1, 3] == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("shift", "yaw", "pitch", "cause"),
    [
        ((0, 0, -0.015), 0, 45, "1 in collision"),
        ((0, 0.02, 0), 0, 45, "1 in collision"),
        ((0, 0, 0), 0, 90, "1 unfit to carry"),
        ((0.1, 0, 0), 0, 45, "1 unfit to carry"),
        ((0, 0, 0), 1.5, 45, "1 out of reach"),
    ],
)
def test_each_filter_refuses_and_says_so(shift, yaw, pitch, cause):
    values = with_butter(0.3, -0.29, yaw)
    hand = turn_z(yaw) @ turn_y(math.radians(90 + pitch))
    row = graspnet_row(values, Snapshot(SCENE, values).position("butter") + shift, hand)
    with pytest.raises(NoGraspError, match=f"no grasp for the butter: 1 proposed, {cause}"):
        choose(lambda _: row, values)


def test_a_grasp_that_failed_is_not_chosen_again():
    values = first_state(TASK, 3)
    first, _ = choose(antipodal.propose, values)
    second, _ = choose(antipodal.propose, values, [first])
    turn = math.acos(min(1, (np.sum(first.rotation * second.rotation) - 1) / 2))
    assert math.dist(first.position, second.position) >= 0.005 or turn >= math.radians(8)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("import absent_anygrasp", "cannot load .* ModuleNotFoundError"),
        ("x = 1", "has no function"),
        ("def propose(cloud): return [[1, 2, 3]]", r"shape \(1, 3\)"),
        ("def propose(cloud): return [[float('nan')] * 17]", "NaN"),
        ("def propose(cloud): return [[1.0] * 17]", "no rotation matrix"),
        ("def propose(cloud): return 1 / 0", "failed: ZeroDivisionError"),
    ],
)
def test_a_bad_sampler_is_named(tmp_path, text, words):
    (path := tmp_path / "mine.py").write_text(text)
    with pytest.raises(InputError, match=words):
        load_sampler(path)(None)
