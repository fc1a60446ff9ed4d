"""The script that watches a rollout steps in when it must, and only then."""

import numpy as np
import pytest

from predimem.core.messages import Episode, Phase, SimState, Subtask
from predimem.core.units import to_ns
from predimem_arena.experts.scripted_takeover import Controls, ScriptedTakeover
from predimem_arena.experts.skills import motions
from predimem_arena.experts.skills.trajectory import SAMPLE, Move, trace
from predimem_arena.experts.supervision import SubtaskSupervisor
from predimem_arena.snapshot import Snapshot
from predimem_arena.tasks.catalogue import get_task
from support.arena_rollouts import PROFILE, WORLD

TASK, PICK = "arena/25", "pick up the cheese"
SCENE = get_task(TASK).scene


def aside(moves):
    return [Move(move.pose + np.array([0, 0.08, 0, 0, 0]), move.grip, 0.7) for move in moves]


@pytest.mark.parametrize(
    ("spoil", "trouble"),
    [
        (list, ""),
        (aside, "the hand goes astray"),
        (lambda moves: [Move(moves[0].pose, 0.0, 1.0), *moves], "the hand has closed on nothing"),
        (lambda moves: [moves[0], Move(moves[0].pose, moves[0].grip, 4.0)], "the arms stall"),
    ],
)
def test_a_policy_is_left_alone_until_it_strays_misses_or_stalls(spoil, trouble):
    WORLD.reset(TASK, 0)
    start, arm, targets = Snapshot(SCENE, WORLD.state()), SCENE.arms["cheese"], WORLD.joints()
    supervisor, seen = SubtaskSupervisor(PICK, start), ""
    for joints in trace(arm, start.joints(arm), spoil(motions.pick(start, arm, "cheese"))).joints[::2]:
        targets[7 * arm : 7 * arm + 7] = joints
        WORLD.step(targets, 2 * SAMPLE)
        seen = seen or supervisor.trouble(Snapshot(SCENE, WORLD.state()))
    assert seen == trouble


@pytest.mark.parametrize(("planned", "seconds"), [("done", 0), ("pick up the butter", 0.6), ("watch", 3), (PICK, None)])
def test_a_planner_is_corrected_once_and_the_sooner_the_worse_its_answer(planned, seconds):
    WORLD.reset(TASK, 0)
    asked, state = [], WORLD.state()
    operator = ScriptedTakeover(PROFILE, Controls(lambda text: asked.append((now, text)), asked.append, print))
    for now in range(0, to_ns(4), to_ns(0.1)):
        operator.receive(Episode("e", now, 0, "", Phase.RUNNING), now)
        operator.receive(SimState("e", now, TASK, state), now)
        operator.receive(Subtask("e", now, 0, planned), now)
        operator.step(now)
    assert asked == ([] if seconds is None else [(to_ns(seconds), PICK)])
