import numpy as np
import pytest

from predimem_arena.sim.randomization import draw_randomization
from predimem_arena.sim.robot_mjcf import CAMERAS
from predimem_arena.tasks.catalogue import all_tasks, get_task
from predimem_arena.world import ArenaWorld

TASK = "arena/25"


@pytest.fixture(scope="module")
def worlds():
    return ArenaWorld(128, 96), ArenaWorld(128, 96, perturb=True)


def test_it_changes_every_camera_and_no_state(worlds):
    for world in worlds:
        world.reset(TASK, 3)
        world.step(world.joints() + 0.01, 0.2)
    plain, perturbed = worlds
    assert np.array_equal(plain.state(), perturbed.state())
    for camera in CAMERAS:
        assert (plain.render(camera) != perturbed.render(camera)).any(axis=2).mean() > 0.5


def test_a_seed_keeps_its_look_whatever_was_drawn_between(worlds):
    plain, perturbed = worlds
    pictures = []
    for seed in (3, 4, 3):
        perturbed.reset(TASK, seed)
        pictures.append(perturbed.render("cam_high"))
    assert np.array_equal(pictures[0], pictures[2])
    plain.reset(TASK, 3)
    perturbed.randomization = None
    assert np.array_equal(perturbed.render("cam_high"), plain.render("cam_high"))


def test_the_look_gives_no_hidden_fact_away(worlds):
    pictures = []
    for fact in range(len(get_task("arena/04").facts)):
        worlds[1].reset("arena/04", 5, fact)
        pictures.append(worlds[1].render("cam_high"))
    assert all(np.array_equal(picture, pictures[0]) for picture in pictures)


def test_every_task_has_room_for_distractors():
    assert all(draw_randomization(task, seed).distractors for task in all_tasks() for seed in range(2))
