"""Ways to fail, each played out in physics."""

import numpy as np
import pytest

from predimem.core.messages import DONE, SimState
from predimem.core.units import to_seconds
from predimem.policy.loading import IdlePolicy
from predimem_arena.experts.skills.policy import SkillsPolicy
from predimem_arena.scoring.referee import ArenaReferee
from predimem_arena.snapshot import Snapshot, layout_of
from predimem_arena.tasks.catalogue import get_task
from support.arena_playthroughs import obey, tell
from support.arena_rollouts import CORE, TASKS, WORLD, Lapse, Timetable, play, seed_with

SEARCH = get_task("arena/04").subtasks(0)[:6]


class Wrist(IdlePolicy):
    """Rocks the empty right hand as far as a pour does."""

    def act(self, request):
        actions = super().act(request)
        times = to_seconds(request.observation.stamp) + to_seconds(request.period) * np.arange(len(actions))
        actions[:, 12] = -1.6 * np.sin(times) ** 2
        return actions


class Swerve(SkillsPolicy):
    """Swings the right arm aside while its wrist is turned."""

    def act(self, request):
        actions = super().act(request)
        actions[:, 7] += 0.2 * actions[:, 12]
        return actions

    def observe(self, state):
        values = state.values.copy()
        values[12] -= 0.2 * values[17]  # or skills would notice, and correct it
        super().observe(type(state)(state.episode, state.stamp, state.task, values))


@pytest.mark.parametrize("task", CORE)
def test_doing_nothing_scores_zero(task):
    result = play(task, 0, policy=IdlePolicy(), time_limit=4).result
    assert (result.outcome, result.finished, result.goal_reached) == ("timeout", 0, False)


@pytest.mark.parametrize("task", CORE)
def test_saying_done_at_once_fails(task):
    result = play(task, 0, Timetable()).result
    assert (result.outcome, result.finished) == ("incomplete", 0)


@pytest.mark.parametrize("task", TASKS)
def test_left_alone_nothing_moves_and_nothing_scores(task):
    WORLD.reset(task, 0)
    first, moving = WORLD.state(), layout_of(get_task(task).scene).qpos
    WORLD.step(WORLD.joints(), 2.0)
    assert np.abs(WORLD.state() - first)[moving].max() < 0.002
    progress = ArenaReferee().update(SimState("episode", 0, task, WORLD.state()))
    assert (progress.finished, progress.violation, progress.goal_holds) == (0, "", False)


def test_the_wrong_basket_is_a_violation():
    planner = Timetable("pick up the cookies", "put the cookies in the right basket")
    result = play("arena/01", seed_with("arena/01", 0), planner).result
    assert (result.outcome, result.finished) == ("violation", 1)
    assert result.reason == "put the cookies in the right basket, which is the wrong place"


def test_the_wrong_order_is_a_violation():
    planner = Timetable("pick up the sauce", "put the sauce in the left basket")
    result = play("arena/01", seed_with("arena/01", 0), planner).result
    assert (result.reason, result.finished) == ("put the sauce in the left basket too early", 0)


def test_skipping_a_drawer_is_a_violation():
    result = play("arena/04", 0, Timetable(*SEARCH[:2], *SEARCH[4:])).result
    assert (result.reason, result.finished) == ("opened the bottom drawer out of turn", 2)


@pytest.mark.parametrize("fact", range(3))
def test_always_choosing_one_drawer_succeeds_only_when_the_seed_agrees(fact):
    planner = Timetable(*get_task("arena/04").subtasks(1)[:-1], seconds=4.8)
    result = play("arena/04", seed_with("arena/04", fact), planner).result
    assert result.success == (fact == 1)
    assert result.success or (result.reason, result.finished) == ("opened the middle drawer out of turn", 6)


@pytest.mark.parametrize(
    ("poured", "reason"),
    [
        (1, "the planner said done before the stage: pour into the mug for the second time"),
        (3, "poured from the bottle once too often"),
    ],
)
def test_only_the_right_number_of_pours_succeeds(poured, reason):
    planner = Timetable(*get_task("arena/10").subtasks(poured - 1)[:-1])
    result = play("arena/10", seed_with("arena/10", 1), planner).result
    assert (result.success, result.reason) == (False, reason)


def test_a_pour_after_the_last_stage_is_still_a_violation():
    once = get_task("arena/10").subtasks(0)[:-1]
    result = play("arena/10", seed_with("arena/10", 0), Timetable(*once, *once)).result
    assert (result.outcome, result.finished, result.goal_reached) == ("violation", 3, False)


def test_a_pour_has_to_be_over_the_mug():
    result = play("arena/10", 0, policy=Swerve()).result
    assert (result.reason, result.finished) == ("poured from the bottle and missed the mug", 1)


def test_tilting_an_empty_hand_counts_for_nothing():
    rollout = play("arena/10", 0, policy=Wrist(), time_limit=8)
    assert min(now.joints(1)[5] for now in rollout.snapshots) < -1.5
    assert (rollout.result.outcome, rollout.result.finished) == ("timeout", 0)


def test_done_while_still_holding_fails():
    class NeverLetsGo(SkillsPolicy):
        def act(self, request):
            actions = super().act(request)
            if request.subtask.startswith("put"):
                actions[:, 13] = 0.034
            return actions

    planner = Lapse(DONE, lambda now: now.time > 10 and now.inside("bottle", "tray"))
    rollout = play("arena/10", seed_with("arena/10", 0), planner, NeverLetsGo())
    assert rollout.snapshots[-1].inside("bottle", "tray")
    assert rollout.result.reason == "the planner said done before the stage: put the bottle on the tray"


def test_the_goal_must_still_hold_at_done():
    planner = Timetable(*get_task("arena/25").subtasks(0)[:-1], "pick up the cheese")
    result = play("arena/25", seed_with("arena/25", 0), planner).result
    assert (result.finished, result.reason) == (4, "the planner said done while the goal did not hold")


def test_the_mugs_have_their_turns():
    red, yellow = (f"pour into the {colour} mug for the first time" for colour in ("red", "yellow"))
    progress = obey("arena/16", 0, "pick up the milk", red, yellow)
    assert (progress.violation, progress.finished) == ("poured from the milk and missed the red mug", 2)


def test_an_item_has_to_go_back_to_its_own_tray():
    there = get_task("arena/24").subtasks(0)[:8]
    progress = obey("arena/24", 0, *there, "put the popcorn on the left tray")
    assert (progress.violation, progress.finished) == ("put the popcorn on the left tray, which is the wrong place", 8)


def test_the_door_moves_only_while_fingers_touch_it():
    states = [Snapshot(get_task("arena/21").scene, values) for values in tell("arena/21", 0).states]
    swinging = [now for now in states if not now.is_shut("microwave") and not now.is_open("microwave")]
    assert len(swinging) > 8
    assert not any(now.released("microwave") for now in swinging)
    assert max(np.linalg.norm(now.hand(0)[0] - now.handle("microwave")) for now in swinging) < 0.025


def test_a_door_ajar_is_not_shut_and_the_roof_is_not_inside():
    scene, end = get_task("arena/21").scene, tell("arena/21", 0).states[-1]
    ajar, on_top = end.copy(), end.copy()
    ajar[layout_of(scene).drawers["microwave"]] = np.radians(2)
    on_top[layout_of(scene).items["butter"] + 2] += 0.156
    assert [Snapshot(scene, values).is_shut("microwave") for values in (end, ajar)] == [True, False]
    assert [Snapshot(scene, values).place_of("butter") for values in (end, on_top)] == ["microwave", None]
