import subprocess
import sys

import numpy as np
import pytest
from arena_rollouts import TASKS

from predimem.errors import InputError
from predimem_arena.catalogue import all_tasks, get_suite, get_task
from predimem_arena.placement import draw_fact, first_state
from predimem_arena.snapshot import FACT, Snapshot


@pytest.mark.parametrize("name", ["arena/04", "arena/4", " Arena / 04 ", "ARENA/4"])
def test_task_names_are_forgiving(name):
    assert get_task(name).name == "arena/04"


def test_unknown_names_list_the_choices():
    with pytest.raises(InputError, match="arena/25"):
        get_task("arena/99")
    with pytest.raises(InputError, match="did you mean 'core'"):
        get_suite("cores")


def test_the_core_suite_has_one_task_of_each_category():
    assert [task.category for task in get_suite("Core")] == ["sequence", "occlusion", "counting", "transferring"]
    assert set(get_suite("core")) <= set(get_suite("arena")) <= set(all_tasks())


def test_listing_and_scoring_need_no_simulator():
    code = "import sys, predimem_arena.catalogue, predimem_arena.referee; sys.exit('mujoco' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", TASKS)
def test_facts_are_uniform_over_seeds(name):
    task = get_task(name)
    counts = np.bincount([draw_fact(task, seed) for seed in range(1200)], minlength=len(task.facts))
    expected = 1200 / len(task.facts)
    assert np.abs(counts - expected).max() < 4 * np.sqrt(expected)


@pytest.mark.parametrize("name", TASKS)
def test_everything_starts_anywhere_in_ten_by_ten_centimetres(name):
    task = get_task(name)
    states = [Snapshot(task.scene, first_state(task, seed)) for seed in range(300)]
    for thing in [*(fixture.name for fixture in task.scene.fixtures), *task.scene.items]:
        assert (np.ptp([state.position(thing)[:2] for state in states], axis=0) > 0.09).all(), thing
    for fixture in task.scene.fixtures:
        assert np.ptp([state.frame(fixture.name)[1][1, 0] for state in states]) > 0.15


@pytest.mark.parametrize("name", TASKS)
def test_the_fact_leaves_the_layout_alone(name):
    task = get_task(name)
    drawn = first_state(task, 7)
    assert np.array_equal(drawn, first_state(task, 7, int(drawn[FACT])))
    placed = [*(fixture.name for fixture in task.scene.fixtures), *(p.item.name for p in task.scene.props if p.area)]
    for fact in range(len(task.facts)):
        forced = Snapshot(task.scene, first_state(task, 7, fact))
        assert all(np.array_equal(forced.position(one), Snapshot(task.scene, drawn).position(one)) for one in placed)
