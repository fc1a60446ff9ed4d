"""Each task can be solved, and needs memory: the recent frames cannot settle its decisions, though earlier ones can."""

import functools
import itertools

import numpy as np
import PIL.Image
import pytest

from predimem.core.errors import InputError
from predimem_arena.certificate import TOLERANCE, difference, record_moment, record_moments
from predimem_arena.tasks.catalogue import get_task
from predimem_arena.tasks.task import Moment
from support.arena_playthroughs import SEED, gaps, picture, tell
from support.arena_rollouts import PROFILE, TASKS

SMALL = (96, 96)  # what the built-in planner sees


@pytest.mark.parametrize("name", TASKS)
def test_the_oracle_finishes_every_story_and_never_flickers(name):
    task = get_task(name)
    for fact in range(len(task.facts)):
        told = tell(name, fact)
        assert tuple(told.subtasks) == task.subtasks(fact)
        assert (told.progress.goal_holds, told.progress.violation) == (True, "")


@pytest.mark.parametrize("name", TASKS)
def test_moments_that_call_for_different_subtasks_look_alike(name):
    task = get_task(name)
    assert task.decisions
    for first, second in task.decisions:
        assert task.instruction(first.fact) == task.instruction(second.fact)
        assert task.subtasks(first.fact)[first.due] != task.subtasks(second.fact)[second.due]
    assert {view: gap for view, gap in gaps(name).items() if gap > TOLERANCE} == {}


@pytest.mark.parametrize("name", TASKS)
def test_what_parts_two_stories_has_been_plain_in_a_small_picture(name):
    task = get_task(name)

    @functools.cache
    def seen(fact, rest):
        image = PIL.Image.fromarray(picture(name, tell(name, fact).rests[rest][1]))
        return np.asarray(image.resize(SMALL, PIL.Image.Resampling.BOX))

    for one, other in itertools.combinations(range(len(task.facts)), 2):
        if task.instruction(one) == task.instruction(other):
            both = zip(task.subtasks(one), task.subtasks(other), strict=False)
            parting = next(due for due, (first, second) in enumerate(both) if first != second)
            rests = [rest for rest, (due, _) in enumerate(tell(name, one).rests) if due <= parting]
            assert any(difference(seen(one, rest), seen(other, rest)) > 2 * TOLERANCE for rest in rests), (one, other)


def test_shut_drawers_hide_their_content_to_the_last_pixel():
    first, *others = (picture("arena/04", tell("arena/04", fact).states[0]) for fact in range(3))
    assert all(np.array_equal(first, other) for other in others)


def test_a_recording_in_closed_loop_holds_the_windows_and_the_evidence():
    before, after = Moment(0, 1), Moment(0, 2)
    recordings = record_moments(PROFILE, "arena/10", SEED, [before, after])
    first, second = recordings[before], recordings[after]
    assert (first.subtask, second.subtask) == ("pour into the mug for the first time", "put the bottle on the tray")
    assert len(first.window) == len(second.window) == 5
    for one, other in zip(first.window, second.window, strict=True):
        assert all(difference(one.images[camera], other.images[camera]) <= TOLERANCE for camera in PROFILE.camera_names)
    upright, tipped = (second.frames[second.keyframes[-1] - back].images["cam_high"] for back in (0, 5))
    assert difference(upright, tipped) > 2 * TOLERANCE


def test_a_recording_has_every_frame_from_the_chosen_cameras():
    recording = record_moment(PROFILE, "arena/25", SEED, Moment(2, 1), ["cam_high"])
    assert [frame.number for frame in recording.frames] == list(range(len(recording.frames)))
    assert list(recording.frames[0].images) == ["cam_high"]
    assert (recording.subtask, len(recording.keyframes)) == ("put the butter on the left plate", 2)


def test_a_moment_outside_the_task_is_refused():
    with pytest.raises(InputError, match="no subtask 9"):
        record_moment(PROFILE, "arena/25", SEED, Moment(0, 9))
