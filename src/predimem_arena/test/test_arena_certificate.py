"""Each task needs memory: the recent frames cannot settle its decisions, though earlier ones could."""

import functools

import pytest
from arena_rollouts import PROFILE, TASKS

from predimem.errors import InputError
from predimem_arena.certificate import TOLERANCE, certified_pairs, difference, record_moment, record_moments
from predimem_arena.task import Moment

SEED = 3


@functools.cache
def recordings(task):
    return record_moments(PROFILE, task, SEED, {moment for pair in certified_pairs(task) for moment in pair})


def gap(first, second, camera="cam_high"):
    return difference(first.images[camera], second.images[camera])


@pytest.mark.parametrize("task", TASKS)
def test_moments_that_call_for_different_subtasks_look_alike(task):
    assert certified_pairs(task)
    for pair in certified_pairs(task):
        first, second = (recordings(task)[moment] for moment in pair)
        assert first.instruction == second.instruction
        assert first.subtask != second.subtask
        assert len(first.window) == len(second.window) == 5
        for one, other in zip(first.window, second.window, strict=True):
            for camera in PROFILE.camera_names:
                assert gap(one, other, camera) <= TOLERANCE, (pair, camera)


def test_the_tolerance_catches_a_lit_lamp():
    left, right = (recordings("arena/01")[Moment(fact, 2)].frames[0] for fact in (0, 1))
    assert gap(left, right) > 2 * TOLERANCE


@pytest.mark.parametrize("fact", range(3))
def test_the_tolerance_catches_the_item_in_its_open_drawer(fact):
    occupied, empty = (recordings("arena/04")[Moment(of, 6)] for of in (fact, (fact + 1) % 3))
    opened = 2 * fact + 1
    assert gap(occupied.frames[occupied.keyframes[opened]], empty.frames[empty.keyframes[opened]]) > 2 * TOLERANCE
    assert gap(occupied.frames[0], empty.frames[0]) == 0


def test_the_tolerance_catches_a_tilt():
    poured = recordings("arena/10")[Moment(0, 2)]
    upright = poured.keyframes[-1]
    assert gap(poured.frames[upright], poured.frames[upright - 5]) > 2 * TOLERANCE


def test_the_tolerance_catches_two_items_swapped():
    first, second = (recordings("arena/25")[Moment(fact, 0)].window[-1] for fact in (0, 1))
    assert gap(first, second) > 2 * TOLERANCE


def test_a_recording_has_every_frame_from_the_chosen_cameras():
    recording = record_moment(PROFILE, "arena/25", SEED, Moment(2, 1), ["cam_high"])
    assert [frame.number for frame in recording.frames] == list(range(len(recording.frames)))
    assert list(recording.frames[0].images) == ["cam_high"]
    assert (recording.subtask, len(recording.keyframes)) == ("put the butter on the left plate", 2)


def test_a_moment_outside_the_task_is_refused():
    with pytest.raises(InputError, match="no subtask 9"):
        record_moment(PROFILE, "arena/25", SEED, Moment(0, 9))
