"""The five twins: the oracle's episodes, what the person shows, and the ways to fail."""

import functools
import itertools
from collections import Counter

import numpy as np
import pytest

from predimem.core.errors import PrediMemError
from predimem.core.messages import DONE, WATCH, Command, JointReading, SimState
from predimem.core.protocols import Answer
from predimem.core.units import to_seconds
from predimem_arena.certificate import TOLERANCE, difference, record_moments
from predimem_arena.experts.oracle import OraclePlanner
from predimem_arena.experts.skills.parsing import parse
from predimem_arena.generation.annotations import Annotator
from predimem_arena.scoring.referee import ArenaReferee
from predimem_arena.sim.person.labels import with_person
from predimem_arena.sim.placement import draw_fact, first_state
from predimem_arena.snapshot import Snapshot
from predimem_arena.tasks.catalogue import get_suite, get_task
from support.arena_rollouts import PROFILE, WORLD, play, seed_with

SEED = 5
TWINS = [task.name for task in get_suite("twins")]
POUR, BRUSH, TRANSFER, SHELL, BREAKFAST = TWINS
SHOWS = [POUR, BRUSH, SHELL, BREAKFAST]


@functools.cache
def rollout(name):
    return play(name, SEED)


def story_of(name):
    return get_task(name).stories[draw_fact(get_task(name), SEED)]


def frames_of(name):
    return np.array([state.values for state in rollout(name).of(SimState)[::2]])


def after_the_show(name, seed, fact):
    WORLD.reset(name, seed, fact)
    WORLD.step(WORLD.joints(), get_task(name).stories[fact].show.seconds + 0.1)
    return Snapshot(get_task(name).scene, WORLD.state())


class Misled(OraclePlanner):
    """The oracle, with some of its answers replaced."""

    def __init__(self, answers):
        super().__init__()
        self._answers = answers

    def plan(self, query):
        return Answer(self._answers.get(self.subtask, self.subtask))


@pytest.mark.parametrize("name", TWINS)
def test_the_oracle_succeeds_with_time_to_spare(name):
    task, result = get_task(name), rollout(name).result
    assert result.success, result.reason
    assert result.seconds < task.time_limit / 1.5
    said = [text for text, _ in itertools.groupby(decision.subtask for decision in result.decisions)]
    assert tuple(said) == task.subtasks(draw_fact(task, SEED))


def test_the_breakfast_takes_over_three_minutes_and_few_keyframes():
    result = rollout(BREAKFAST).result
    assert story_of(BREAKFAST).fact.endswith("pour once")  # the shorter kind
    assert result.seconds > 180
    assert len(result.keyframes) < 30


@pytest.mark.parametrize("name", [TRANSFER, BREAKFAST])
def test_both_arms_carry_something(name):
    states = rollout(name).snapshots
    assert all(any(now.held_by(arm) for now in states) for arm in (0, 1))


@pytest.mark.parametrize("name", [POUR, SHELL, BREAKFAST])
def test_the_person_earns_the_robot_nothing(name):
    referee, scene = ArenaReferee(), get_task(name).scene
    states = rollout(name).of(SimState)
    for state in itertools.takewhile(lambda state: Snapshot(scene, state.values).held_by(0) is None, states):
        if Snapshot(scene, state.values).held_by(1):
            break
        progress = referee.update(state)
        assert (progress.finished, progress.violation, progress.goal_holds) == (0, "", False)
    assert Snapshot(scene, state.values).person_done


@pytest.mark.parametrize("name", SHOWS)
def test_nothing_jumps(name):
    states = rollout(name).snapshots
    for item in get_task(name).scene.items:
        path = np.array([now.position(item) for now in states])
        assert np.linalg.norm(np.diff(path, axis=0), axis=1).max() < 0.075  # in a tenth of a second


@pytest.mark.parametrize("name", SHOWS)
def test_the_oracle_and_the_labels_keep_the_same_frames_of_a_show(name):
    scene, frames = get_task(name).scene, frames_of(name)
    during = [number for number, values in enumerate(frames) if number and Snapshot(scene, values).person_at_work]
    labelled = with_person(name, frames, range(len(frames)))
    sights = [number for number in labelled if number in during]
    assert len(sights) == len(story_of(name).show.sights)
    assert set(sights) <= set(rollout(name).result.keyframes)
    assert set(range(during[-1] + 2, len(frames))) <= set(labelled)


def test_labels_leave_a_task_without_a_person_alone():
    assert with_person(TRANSFER, frames_of(TRANSFER), [0, 7, 9]) == [0, 7, 9]


def kept_labels(name):
    annotator, frames = Annotator(), frames_of(name)
    labels = [annotator.facts(name, frames[number]) for number in with_person(name, frames, [0])]
    assert all(list(label) == list(labels[0]) for label in labels)
    assert np.abs([list(label.values()) for label in labels]).max() < 1.3
    return [{key for key, value in label.items() if value == 1} for label in labels[1:]]


def test_the_shell_games_keyframes_say_where_the_ball_is():
    reveal, *swaps = kept_labels(SHELL)
    (mat,) = (key.removeprefix("ball on ") for key in reveal if key.startswith("ball on "))
    assert len(swaps) == 3
    for labels in swaps:
        assert not any(key.startswith(("ball", "cup")) for key in labels)
        (pair,) = (key.removeprefix("person swaps ").split(" and ") for key in labels if "swaps" in key)
        mat = dict(zip(pair, reversed(pair), strict=True)).get(mat, mat)
    assert rollout(SHELL).snapshots[-1].place_of("ball") == mat


def test_the_breakfasts_keyframes_give_the_recipe():
    order, labels = [], kept_labels(BREAKFAST)
    for keys in labels:
        order += sorted({key.split()[0] for key in keys if key.endswith("on plate")} - set(order))
    assert f"{', '.join(order)}; pour once" == story_of(BREAKFAST).fact
    assert sum("person pours" in keys for keys in labels) == 1


def test_guessing_a_cup_wins_a_third_of_the_time_even_for_one_who_saw_the_ball():
    ends = Counter((story.starts["ball"], story.steps[-1].text) for story in get_task(SHELL).stories)
    assert (len(ends), set(ends.values())) == (9, {4})


def test_the_fastest_shuffle_takes_the_ball_where_its_story_says():
    task = get_suite("shell-speeds")[-1]
    for fact in range(0, len(task.stories), 5):
        now, show = after_the_show(task.name, fact, fact), task.stories[fact].show
        assert all(np.linalg.norm((now.position(i) - now.slot(mat, 0))[:2]) < 0.012 for i, mat in show.leaves.items())


def test_a_seed_is_the_same_game_at_every_speed():
    firsts = [first_state(task, SEED)[:-1] for task in get_suite("shell-speeds")]  # all but when the show ends
    assert all(np.array_equal(first, firsts[0]) for first in firsts)
    seconds = [task.stories[0].show.seconds for task in get_suite("shell-speeds")]
    assert seconds == sorted(set(seconds), reverse=True)


def test_the_same_commands_bring_the_person_in_at_the_same_time():
    WORLD.reset(BRUSH, SEED)
    targets, started = WORLD.joints(), False
    for message in rollout(BRUSH).messages:
        if isinstance(message, JointReading):
            WORLD.step(targets, to_seconds(PROFILE.command_period) if started else 0.0)
            started = True
        elif isinstance(message, Command):
            targets = message.targets
    assert np.allclose(WORLD.state(), rollout(BRUSH).of(SimState)[-1].values, rtol=0, atol=1e-9)


def test_a_stored_state_shows_the_person():
    def picture(number):
        WORLD.restore(POUR, frames_of(POUR)[number])
        return WORLD.render("cam_high")

    _, pointing, gone, *_ = rollout(POUR).result.keyframes
    assert difference(picture(pointing), picture(gone)) > 2 * TOLERANCE


@pytest.mark.parametrize(("name", "chosen"), [(POUR, (0, 1, 2)), (BRUSH, (0, 6)), (TRANSFER, (2,)), (SHELL, (3,))])
def test_moments_that_call_for_different_subtasks_look_alike(name, chosen):
    pairs = [get_task(name).decisions[index] for index in chosen]  # those that take least playing
    recordings = record_moments(PROFILE, name, SEED, {moment for pair in pairs for moment in pair})
    for first, second in ((recordings[one], recordings[other]) for one, other in pairs):
        assert first.instruction == second.instruction
        assert first.subtask != second.subtask
        for index, camera in itertools.product((0, -1), PROFILE.camera_names):
            assert difference(first.window[index].images[camera], second.window[index].images[camera]) <= TOLERANCE


def test_the_cleared_table_does_not_give_the_breakfast_away():
    def pictures():
        return [WORLD.render(camera) for camera in PROFILE.camera_names]

    task = get_task(BREAKFAST)
    WORLD.restore(
        BREAKFAST, next(values for values in frames_of(BREAKFAST) if Snapshot(task.scene, values).person_done)
    )
    cleared = pictures()
    other = next(fact for fact, story in enumerate(task.stories) if story.steps[1] != story_of(BREAKFAST).steps[1])
    after_the_show(BREAKFAST, SEED, other + 1)  # and with a second pour
    assert max(map(difference, cleared, pictures())) <= TOLERANCE / 2


def test_the_wrong_cup_is_a_violation():
    right = story_of(SHELL).steps[-1].text
    wrong = next(side for side in ("left", "right") if side not in right)
    result = play(SHELL, SEED, Misled({right: f"lift the {wrong} cup"})).result
    assert (result.outcome, result.finished) == ("violation", 0)
    assert result.reason == f"moved the {wrong} cup, which hid nothing"


def test_reaching_into_the_shuffle_is_a_violation():
    result = play(SHELL, seed_with(SHELL, 0), Misled({WATCH: "lift the right cup"})).result
    assert (result.outcome, result.reason) == ("violation", "touched the cup while the person was at work")


def test_overlooking_the_swap_is_a_violation():
    planner = Misled({"brush the left plate second": "brush the middle plate second"})
    result = play(BRUSH, seed_with(BRUSH, 0), planner).result
    assert (result.outcome, result.finished, result.reason) == ("violation", 2, "brushed the wrong plate second")


def test_brushing_a_fourth_time_is_a_violation():
    states, referee = rollout(BRUSH).of(SimState), ArenaReferee()
    third = next(decision.frame for decision in rollout(BRUSH).result.decisions if decision.subtask.endswith("third"))
    *_, last = map(referee.update, [*states, *states[2 * third :]])
    assert last.violation == "brushed once too often"


def test_done_during_the_reveal_earns_nothing():
    result = play(SHELL, SEED, Misled({WATCH: DONE})).result
    assert (result.outcome, result.finished) == ("incomplete", 0)


@pytest.mark.parametrize(
    "subtask", ["lift the correct cup", "lift the cup with the ball", "brush the next plate first"]
)
def test_skills_takes_no_hints(subtask):
    with pytest.raises(PrediMemError, match="skills cannot"):
        parse(get_task(SHELL).scene, subtask)
