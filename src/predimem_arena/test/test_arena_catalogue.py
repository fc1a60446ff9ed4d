import itertools
import re
import subprocess
import sys

import numpy as np
import pytest

from predimem.core.errors import InputError
from predimem_arena.sim import items
from predimem_arena.sim.placement import draw_fact, first_state
from predimem_arena.sim.scene import Item
from predimem_arena.snapshot import FACT, Snapshot
from predimem_arena.tasks.arena.declaring import doubles
from predimem_arena.tasks.catalogue import all_tasks, get_suite, get_task
from support.arena_rollouts import CORE, TASKS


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


def test_the_arena_is_numbered_and_sorted_into_categories_as_upstream_is():
    assert TASKS == [f"arena/{number:02}" for number in range(1, 27)]  # noqa: SIM300
    numbers = {}
    for number, task in enumerate(get_suite("arena"), 1):
        numbers.setdefault(task.category, []).append(number)
    assert numbers == {
        "sequence": [1, 2, 3, 22],
        "occlusion": [4, 5, 11, 12, 13, 14, 17, 20, 21, 23, 24],
        "counting": [6, 7, 8, 9, 10, 15, 16],
        "transferring": [18, 19, 25, 26],
    }


def test_listing_and_scoring_need_no_simulator():
    code = (
        "import sys, predimem_arena.tasks.catalogue, predimem_arena.scoring.referee; sys.exit('mujoco' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("name", TASKS)
def test_facts_are_uniform_over_seeds(name):
    task = get_task(name)
    counts = np.bincount([draw_fact(task, seed) for seed in range(600)], minlength=len(task.facts))
    expected = 600 / len(task.facts)
    assert np.abs(counts - expected).max() < 4 * np.sqrt(expected)


@pytest.mark.parametrize("name", TASKS)
def test_everything_starts_anywhere_in_ten_by_ten_centimetres(name):
    task = get_task(name)
    areas = {fixture.name: fixture.area for fixture in task.scene.fixtures}
    areas |= {prop.item.name: prop.area for prop in task.scene.props if prop.area}
    fact = next(fact for fact, story in enumerate(task.stories) if not set(story.absent) & set(areas))
    states = [Snapshot(task.scene, first_state(task, seed, fact)) for seed in range(40)]
    for thing, area in areas.items():
        assert np.allclose(np.ptp([area.x, area.y], axis=1), 0.1), thing
        # What gets in another's way is drawn again, which thins the edges.
        assert (np.ptp([state.position(thing)[:2] for state in states], axis=0) > 0.06).all(), thing
    for fixture in task.scene.fixtures:
        assert np.ptp([state.frame(fixture.name)[1][1, 0] for state in states]) > 0.15


@pytest.mark.parametrize("name", TASKS)
def test_the_fact_leaves_the_layout_alone(name):
    task = get_task(name)
    drawn = first_state(task, 7)
    assert np.array_equal(drawn, first_state(task, 7, int(drawn[FACT])))
    placed = [*(fixture.name for fixture in task.scene.fixtures), *(p.item.name for p in task.scene.props if p.area)]
    states = [Snapshot(task.scene, first_state(task, 7, fact)) for fact in range(len(task.facts))]
    for one in placed:
        present = [now for now, story in zip(states, task.stories, strict=True) if one not in story.absent]
        assert len({tuple(now.position(one)) for now in present}) == 1


@pytest.mark.parametrize("name", TASKS)
def test_each_fact_calls_for_subtasks_of_its_own_and_is_certified(name):
    task = get_task(name)
    facts = range(len(task.facts))
    assert len(set(map(task.subtasks, facts))) == len(set(task.facts)) == len(facts) > 1
    assert all(map(task.needing_memory, facts))


@pytest.mark.parametrize("name", TASKS)
def test_an_instruction_names_only_items_that_are_there(name):
    task = get_task(name)
    words = set(re.findall(r"\w+", " ".join([task.summary, *(story.instruction for story in task.stories)])))
    assert words & {item.name for item in vars(items).values() if isinstance(item, Item)} <= set(task.scene.items)


def test_an_item_looks_the_same_everywhere_and_unlike_the_others_of_its_scene():
    known = {}
    for task in get_suite("arena"):
        assert all(known.setdefault(name, item) == item for name, item in task.scene.items.items())
        colours = [np.array(item.shapes[0].colour) for item in task.scene.items.values()]
        assert all(np.abs(one - other).max() >= 0.3 for one, other in itertools.combinations(colours, 2)), task.name


@pytest.mark.parametrize("name", CORE)
def test_reasoning_about_places_finds_the_moments_that_the_core_tasks_list(name):
    task = get_task(name)
    assert set(itertools.chain(*doubles(task.scene, task.stories))) == set(itertools.chain(*task.decisions))
