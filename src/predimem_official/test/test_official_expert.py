"""The Panda's expert in a world without physics, and the coarse meshes. `test_official_real` has the real scenes."""

import numpy as np
import pytest

from predimem.core.errors import ModelError
from predimem.core.messages import DONE, clean_subtask
from predimem_official.expert.motion import CLOSE, OPEN, hand_rotation
from predimem_official.expert.solutions import SKILLS, SOLUTIONS
from predimem_official.expert.teacher import Oracle, label
from predimem_official.inside import meshes
from support.toy_kitchen import Kitchen


def play(world, oracle, until=lambda: False):
    """Returns the subtasks that were due."""
    said = []
    for _ in range(150):
        oracle.update(now := world.look())
        said += [oracle.subtask] * (said[-1:] != [oracle.subtask])
        if oracle.subtask == DONE or until():
            break
        for action in label(now, oracle.subtask, 5):
            world.step(action)
    return said


@pytest.mark.parametrize("seed", range(4))
def test_from_any_pose_each_item_goes_over_the_wall_and_into_the_basket(seed):
    world, oracle = Kitchen(np.random.default_rng(seed)), Oracle(3)
    assert play(world, oracle) == [*(skill.text for skill in SOLUTIONS[3]), DONE]
    assert all(np.abs(at - world.basket)[:2].max() < 0.03 for at in world.items.values())
    assert (oracle.retries, oracle.misplaced(world.look())) == (0, None)
    world.items["cream cheese"][0] += 0.2
    assert oracle.misplaced(world.look()) == "cream cheese"


def test_an_item_that_is_dropped_is_picked_up_again_unless_it_is_out_of_reach():
    world, oracle = Kitchen(np.random.default_rng(0)), Oracle(3)
    play(world, oracle, until=lambda: oracle.index == 1)
    # Told too early to fetch the next item, it keeps this one.
    assert label(world.look(), "pick up the chocolate pudding", 5) == pytest.approx(np.tile([0] * 6 + [1], (5, 1)))
    world.drop()
    assert play(world, oracle, until=lambda: oracle.index == 2) == [skill.text for skill in SOLUTIONS[3][:3]]
    assert (oracle.retries, oracle.out_of_reach(world.look())) == (1, None)
    world.items["chocolate pudding"][2] = 0.01
    assert oracle.out_of_reach(world.look()) == "chocolate pudding"
    assert np.abs(label(world.look(), oracle.subtask, 5)[:, :6]).max() < 1e-9


@pytest.mark.parametrize(
    ("touched", "rise", "grip"), [(None, -1, OPEN), ("cream cheese", 1, OPEN), ("chocolate pudding", -1, CLOSE)]
)
def test_a_finger_that_lands_on_the_item_is_lifted_and_one_on_its_neighbour_closes(touched, rise, grip):
    world = Kitchen(np.random.default_rng(0))
    world.hand, world.rotation = world.items["cream cheese"] + (0, 0.008, 0.02), hand_rotation()
    world.opening, world.touched = 0.08, touched
    (action,) = label(world.look(), "pick up the cream cheese", 1)
    assert (np.sign(action[2]), action[6]) == (rise, grip)


def test_every_task_has_a_solution_and_other_text_is_refused():
    assert list(SOLUTIONS) == list(range(1, 27))
    assert all(clean_subtask(text) == text for text in SKILLS)
    now = Kitchen(np.random.default_rng(0)).look()
    for text, words in (("juggle", "do not know 'juggle'"), ("open the microwave", "this scene has no door")):
        with pytest.raises(ModelError, match=words):
            label(now, text, 5)


def test_a_coarse_mesh_covers_the_same_surface_with_the_same_texture():
    side = np.linspace(0, 0.1, 41)
    vertices = np.array([(x, y, 0.3 * x) for x in side for y in side])
    corners = np.arange(41 * 41).reshape(41, 41)[:-1, :-1].reshape(-1, 1)
    faces = np.vstack([corners + np.array([0, 41, 1]), corners + np.array([1, 41, 42])])
    mapping = np.array([[3.0, 1], [-2, 5], [0, 0]])
    moved, kept = meshes.cluster(vertices, faces, 0.0101)
    before, after = vertices[faces[kept]], moved[faces[kept]]
    assert len(kept) < len(faces) / 8
    assert np.abs(moved - vertices).max() < 0.0101
    areas = np.cross(after[:, 1] - after[:, 0], after[:, 2] - after[:, 0])[:, 2] / 2
    assert 0.008 < areas.sum() <= 0.01
    assert meshes.carry_texture(before, after, before @ mapping) == pytest.approx(after @ mapping)
