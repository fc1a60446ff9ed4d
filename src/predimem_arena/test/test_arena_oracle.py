"""The oracle with skills, and the labels drawn from their episodes."""

import itertools

import numpy as np
import pytest

from predimem.core.messages import DONE, ActionChunk, SimState
from predimem.core.units import to_ns, to_seconds
from predimem_arena.experts.oracle import OraclePlanner
from predimem_arena.generation.annotations import Annotator
from predimem_arena.scoring.referee import ArenaReferee
from predimem_arena.sim.placement import draw_fact
from predimem_arena.tasks.catalogue import get_task
from support.arena_rollouts import CORE, PROFILE, play, seed_with

SEED = 11
TASKS = [*CORE, "arena/21"]  # and one with a door; the certificates' tests play every story of every task
FRAME = to_ns(0.2)


@pytest.fixture(scope="module")
def rollouts():
    return {task: play(task, SEED) for task in TASKS}


def switches(rollout):
    """The first state of each of the oracle's subtasks."""
    oracle, found = OraclePlanner(), []
    for state in rollout.of(SimState):
        oracle.observe(state)
        if not found or oracle.subtask != found[-1][0]:
            found.append((oracle.subtask, state))
    return found


@pytest.mark.parametrize("name", TASKS)
def test_the_oracle_succeeds_with_time_to_spare_and_never_flickers(rollouts, name):
    task, result = get_task(name), rollouts[name].result
    assert result.success, result.reason
    assert result.seconds < task.time_limit / 1.5
    assert tuple(text for text, _ in switches(rollouts[name])) == task.subtasks(draw_fact(task, SEED))


def test_the_oracle_waits_for_a_jostled_item_to_settle():
    task, seed = get_task("arena/01"), 233  # the sauce lands on the cookies
    assert tuple(text for text, _ in switches(play(task.name, seed))) == task.subtasks(draw_fact(task, seed))


@pytest.mark.parametrize("name", TASKS)
def test_the_bank_has_the_frame_at_each_switch(rollouts, name):
    expected = tuple(-(-state.stamp // FRAME) for _, state in switches(rollouts[name]))
    assert rollouts[name].result.keyframes == expected


def test_the_bank_has_a_frame_of_each_flash():
    rollout = play("arena/07", seed_with("arena/07", 2), time_limit=6.5)
    snapshots = rollout.snapshots
    lit = [snapshots[2 * frame].lit("red") for frame in rollout.result.keyframes]
    assert lit == [False, True, True, True, False]


@pytest.mark.parametrize("name", TASKS)
def test_done_is_said_only_while_the_goal_holds(rollouts, name):
    oracle, referee = OraclePlanner(), ArenaReferee()
    for state in rollouts[name].of(SimState):
        oracle.observe(state)
        assert referee.update(state).goal_holds or oracle.subtask != DONE


@pytest.mark.parametrize("name", TASKS)
def test_chunks_keep_to_the_limits_and_agree(rollouts, name):
    chunks = [chunk for chunk in rollouts[name].of(ActionChunk) if len(chunk.actions)]
    period = to_seconds(PROFILE.action_period)
    for chunk in chunks:
        assert (len(chunk.actions) - 1) * period >= 1.2
        assert (np.abs(np.diff(chunk.actions, axis=0)) / period <= 0.801 * PROFILE.limit("speed")).all()
        assert (np.abs(np.diff(chunk.actions, 2, axis=0)) / period**2 <= 0.801 * PROFILE.limit("acceleration")).all()
    for earlier, later in itertools.pairwise(chunks):
        rows = (later.stamp - earlier.stamp) / PROFILE.action_period + np.arange(8)  # until the later one takes over
        promised = [np.interp(rows, np.arange(len(joint)), joint) for joint in earlier.actions.T]
        assert np.abs(np.transpose(promised) - later.actions[:8]).max() < 0.01


@pytest.mark.parametrize("name", TASKS)
def test_labels_keep_their_keys_and_range(rollouts, name):
    annotator = Annotator()
    labels = [annotator.facts(name, state.values) for state in rollouts[name].of(SimState)[::5]]
    assert all(list(label) == list(labels[0]) for label in labels)
    assert np.abs([list(label.values()) for label in labels]).max() < 1.3


def test_the_hidden_item_is_labelled_only_while_its_drawer_is_open(rollouts):
    fact, annotator = draw_fact(get_task("arena/04"), SEED), Annotator()
    drawer = ("top", "middle", "bottom")[fact]
    for index, (_, state) in enumerate(switches(rollouts["arena/04"])[:7]):
        labels = annotator.facts("arena/04", state.values)
        if index == 2 * fact + 1:
            assert labels["tin visible"] == labels[f"tin in {drawer} drawer"] == 1
        else:
            assert not any(value for key, value in labels.items() if key.startswith("tin"))
