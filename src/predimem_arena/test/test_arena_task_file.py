"""A user's task file, and the leaders that stand in for a person."""

import os
from pathlib import Path

import pytest

from predimem.core.errors import InputError
from predimem_arena.snapshot import Snapshot
from predimem_arena.tasks.catalogue import FILES_VARIABLE, all_tasks, get_task
from predimem_arena.tasks.task import Moment
from predimem_arena.world import ArenaWorld
from support.arena_playthroughs import tell
from support.arena_rollouts import play

SAMPLE = (Path(__file__).parent / "samples" / "arena-task-v1.yaml").read_text()
KITCHEN = (Path(__file__).parent / "samples" / "arena-task-v1-kitchen.yaml").read_text()
SUBTASKS = ("watch", "pick up the red can", "put the red can in the bin", "done")


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.setenv(FILES_VARIABLE, "")

    def load(text, encoding="utf-8", name="task.yaml"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return get_task(str(tmp_path / name))

    return load


def test_a_file_is_a_task_that_this_process_and_its_children_know_by_name(load, tmp_path):
    task = load(SAMPLE)
    assert (task.subtasks(1), task.decisions) == (SUBTASKS, ((Moment(0, 2), Moment(1, 2)),))
    assert get_task("Lab/Sample") is task not in all_tasks()
    assert os.environ[FILES_VARIABLE] == str(tmp_path / "task.yaml")
    assert ArenaWorld(16, 16).reset(task.name, 0).time_limit == 40
    with pytest.raises(InputError, match="both name their task lab/sample"):
        load(SAMPLE, name="copy.yaml")


PUT_BACK = """
name: lab/put-back
instruction: Lift the bottle, and put it back.
time_limit: 60
furniture: {tray: {x: 0.4, y: -0.15}, signal: {x: 0.68, y: 0.28, colours: [red, blue]}}
items: {bottle: }
stories:
"""
LIFT = "pick up the bottle, put the bottle on the tray"


def stories(*told):
    return PUT_BACK + "".join(f"  - {{fact: a, starts: {{bottle: tray}}, {story}}}\n" for story in told)


def test_the_oracle_has_an_item_lifted_that_is_already_where_it_goes(load):
    task = load(stories(f"steps: [{LIFT}, {LIFT}]"))
    result = play(task.name, 0).result
    assert (result.outcome, result.subtasks) == ("success", task.subtasks(0))


@pytest.mark.parametrize(
    ("told", "needing"),
    [
        ([f"steps: [{LIFT}]"], [{0, 2}]),  # its start and its end look alike
        ([f"steps: [{LIFT}], lamps: {{red: 2}}"], [set()]),  # unless a lamp tells them apart
        ([f"steps: [watch, {LIFT}], lamps: {{red: 2}}"], [{1, 3}]),
        ([f"steps: [{LIFT}], lamps: {{red: 60}}", f"steps: [{LIFT}, {LIFT}], lamps: {{blue: 2}}"], [{0, 2}, {2, 4}]),
    ],
)
def test_the_moments_that_need_memory_are_worked_out(load, told, needing):
    task = load(stories(*told))
    assert [task.memory_moments(fact) for fact in range(len(told))] == needing
    assert bool(task.decisions) == any(needing)


def test_listed_pairs_are_those_to_swap_and_hide_no_others(load):
    task = load(stories(f"steps: [{LIFT}, {LIFT}]") + "alike: [[{story: 1, step: 1}, {story: 1, step: 5}]]")
    assert (task.decisions, task.memory_moments(0)) == (((Moment(0, 0), Moment(0, 4)),), {0, 2, 4})


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_it_works_as_people_save_it(load, encoding):
    text = (
        SAMPLE.replace("\n  ", "\n\t").replace("\n", "\r\n\r\n").replace("red can", "Red  Can").replace("bin,", "bin.,")
    )
    assert load(text, encoding, "My task.YAML").subtasks(1) == SUBTASKS


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("version: 1", "version: 3", "upgrade PrediMem"),
        ("lab/sample", "arena/99", "start with arena/"),
        ("time_limit: 40", "time_limit: !!python/name:builtins.len", "could not determine a constructor"),
        ("yaw: 0.1}", "yaaw: 0.1}", "unknown key 'furniture.left basket.yaaw'; did you mean 'yaw'"),
        ("lamps: {bin", "lamp: {bin", "did you mean 'lamps'"),
        ("[{story: 1,", "[{storey: 1,", "did you mean 'story'"),
        ("x: 0.22", "x: 22", "less than or equal to 1"),
        ("x: 0.22, ", "", "tray needs both x and y"),
        ("  tray: {x", '  a"<b: {kind: tray, x', "should match pattern"),
        ("  tray: {x", "  world: {kind: tray, x", "'world' is taken"),
        ("  tray: {x", "  Bin: {kind: tray, x", "listed twice"),
        ("x: 0.22, y: -0.05", "x: 0.43, y: -0.12", "no room"),
        ("kind: sauce", "kind: source", "unknown kind of item 'source'"),
        ("    starts: {red can: tray}\n", "", "story 1: the red can needs either x and y, or a place"),
        ("in the bin", "in the bim", "story 2: unknown place 'bim'"),
        ("watch, pick up the red can", "watch", "needs 'pick up the red can' before it"),
        (", put the red can in the bin", "", "ends with the red can in a hand"),
        ("bin, done", "bin, watch", "only be the first"),
        ("can, put", "can, pour into the bin, put", "exactly one bottle"),
        ("watch, pick up", "watch, grab", "cannot read the step 'grab the red can'"),
        ("story: 2, step: 3", "story: 3, step: 3", "step 3 of story 3, and there is none"),
    ],
)
def test_a_mistake_is_named(load, old, new, message):
    assert old in SAMPLE
    with pytest.raises(InputError, match=message):
        load(SAMPLE.replace(old, new))
    assert not os.environ[FILES_VARIABLE]


def test_the_oracle_solves_a_file_with_a_door_flashes_and_an_absent_item(load):
    task = load(KITCHEN)
    assert task.subtasks(1)[2] == "pour onto the popcorn for the first time"
    told = tell(task.name, 1)
    assert (tuple(told.subtasks), told.progress.goal_holds) == (task.subtasks(1), True)
    states = [Snapshot(task.scene, values) for values in told.states[:15]]
    assert [now.time for now in states if now.lit("cyan")] == pytest.approx([1.6, 1.8, 2.0, 2.2])
    assert states[0].position("butter")[0] < -0.5


def test_a_file_can_borrow_a_shipped_scene(load):
    text = "{name: lab/peek, instruction: Peek., time_limit: 20, scene: Arena/3, stories: [%s]}"
    story = "{fact: none, steps: [pick up the cheese, put the cheese in the basket]}"
    assert load(text % story).scene is get_task("arena/03").scene


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("time_limit: 70", "time_limit: 70\nscene: arena/04", "both a scene and furniture"),
        ("[orange, cyan]", "[orange, cyann]", "unknown colour 'cyann'"),
        ("[orange, cyan]", "[cyan, cyan]", "two lamps are called 'cyan'"),
        ("[violet]", "[violet, red]", "only a signal takes colours, and a mug one"),
        ("kind: stand, ", "kind: pan, ", "only a stand takes slots"),
        ("milk: {}", "milk: {colours: [red]}", "the milk is an item"),
        ("end: 2.3", "end: 1.5", "ends at 1.5 s"),
        ("lamp: cyan", "lamp: green", "unknown lamp 'green'"),
        ("absent: [butter]", "absent: [popcorn]", "the popcorn is absent, yet"),
        ("onto the popcorn", "onto the milk", "unknown thing 'milk'"),
    ],
)
def test_a_mistake_in_the_newer_keys_is_named(load, old, new, message):
    assert old in KITCHEN
    with pytest.raises(InputError, match=message):
        load(KITCHEN.replace(old, new))
