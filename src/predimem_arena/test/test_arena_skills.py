"""Skills under a planner that stumbles, a robot that is held, and a grip that fails."""

import numpy as np
import pytest

from piper_driver import geometry
from predimem.core.errors import PrediMemError
from predimem.core.messages import WATCH, Observation, SimState
from predimem.core.protocols import PolicyRequest
from predimem.core.units import to_ns, to_seconds
from predimem_arena.experts.skills.policy import SkillsPolicy
from predimem_arena.sim import kinematics
from predimem_arena.snapshot import Snapshot
from predimem_arena.tasks.catalogue import get_task
from support.arena_rollouts import PROFILE, WORLD, Lapse, Timetable, play, seed_with


class Butterfingers(SkillsPolicy):
    """Opens the left gripper between two times, whatever the plan says."""

    def __init__(self, start, end):
        super().__init__()
        self._span = (start, end)

    def act(self, request):
        actions = super().act(request)
        times = to_seconds(request.observation.stamp) + to_seconds(request.period) * np.arange(len(actions))
        actions[(times > self._span[0]) & (times < self._span[1]), 6] = geometry.OPEN
        return actions


def first_chunk(task, subtask):
    WORLD.reset(task, 0)
    policy = SkillsPolicy()
    policy.observe(SimState("episode", 0, task, WORLD.state()))
    observation = Observation("episode", 0, WORLD.joints(), {})
    return policy.act(PolicyRequest(observation, subtask, PROFILE.action_period, to_ns(0.3)))


@pytest.mark.parametrize(
    ("task", "subtask"),
    [
        ("arena/04", "close the top drawer"),
        ("arena/04", "pick up the tin"),
        ("arena/10", "pour into the mug for the first time"),
        ("arena/25", "put the butter on the left plate"),
    ],
)
def test_a_subtask_that_is_done_or_cannot_be_done_stays_at_neutral(task, subtask):
    assert np.allclose(first_chunk(task, subtask), WORLD.joints(), atol=1e-4)


def test_a_skill_starts_when_the_reply_takes_over():
    moved = np.abs(first_chunk("arena/04", "Open the top drawer.") - WORLD.joints()).max(axis=1) > 1e-6
    assert np.argmax(moved) == 8  # the first row after 0.3 s


@pytest.mark.parametrize("subtask", ["", "dance", "open the occupied drawer", "pick up the cheese"])
def test_text_that_names_no_skill_is_an_error(subtask):
    with pytest.raises(PrediMemError, match="skills cannot"):
        first_chunk("arena/04", subtask)


def test_skills_need_the_simulator():
    with pytest.raises(PrediMemError, match="only runs in the arena"):
        SkillsPolicy().act(PolicyRequest(Observation("episode", 0, np.zeros(14), {}), "pick up the butter", 1, 0))


@pytest.mark.parametrize(
    ("task", "wrong", "when"),
    [
        ("arena/01", "put the cookies in the right basket", lambda now: now.position("cookies")[2] > 0.16),
        ("arena/01", "pick up the sauce", lambda now: now.time > 1),
        ("arena/10", "pour into the mug for the second time", lambda now: now.tilt("bottle") > 1.3),
    ],
)
def test_one_wrong_answer_does_no_harm(task, wrong, when):
    result = play(task, seed_with(task, 0), Lapse(wrong, when)).result
    assert wrong in result.subtasks
    assert result.success, result.reason


@pytest.mark.parametrize(
    ("task", "when"),
    [
        ("arena/04", lambda now: now.time > 1.5),
        ("arena/10", lambda now: now.time > 5.5),
        ("arena/25", lambda now: now.time > 0.5),
    ],
)
def test_a_skill_goes_on_after_a_hold(task, when):
    rollout = play(task, seed_with(task, 0), Lapse(WATCH, when, calls=3))
    hold = next(event.seconds for event in rollout.result.events if event.text == "the subtask is watch")
    now = rollout.snapshots[round(10 * hold) + 10]
    assert max(np.linalg.norm(now.hand(arm)[0] - kinematics.neutral(arm)[:3]) for arm in (0, 1)) > 0.1
    assert rollout.result.success, rollout.result.reason


def test_a_numbered_pour_runs_once():
    planner = Timetable("pick up the bottle", *["pour into the mug for the first time"] * 3)
    tipped = np.array([now.tilt("bottle") > 1 for now in play("arena/10", 0, planner).snapshots])
    assert np.count_nonzero(tipped[1:] & ~tipped[:-1]) == 1


def test_a_dropped_item_is_picked_up_again():
    result = play("arena/25", seed_with("arena/25", 0), policy=Butterfingers(5.3, 5.9), time_limit=45).result
    assert result.subtasks[:4] == ("pick up the butter", "put the butter on the right plate") * 2
    assert result.success, result.reason


def test_irregular_calls_far_from_time_zero_finish_a_skill():
    """As under the real-time clock, with a long stop between two calls in the middle of the pull."""
    WORLD.reset("arena/04", 0)
    policy, stamp, random = SkillsPolicy(), to_ns(1.8e9), np.random.default_rng(0)
    stopped = False
    for _ in range(28):
        policy.observe(SimState("episode", stamp, "arena/04", WORLD.state()))
        observation = Observation("episode", stamp, WORLD.joints(), {})
        chunk = policy.act(PolicyRequest(observation, "open the top drawer", PROFILE.action_period, 0))
        for row in chunk[1 : random.integers(5, 12)]:
            WORLD.step(row, to_seconds(PROFILE.action_period))
            stamp += PROFILE.action_period
        if not stopped and 0.01 < snapshot().opening("top drawer") < 0.13:
            WORLD.step(row, 1.0)
            stamp, stopped = stamp + to_ns(60), True
    assert stopped
    assert snapshot().is_open("top drawer")
    assert np.allclose(snapshot().hand(0)[0], kinematics.neutral(0)[:3], atol=1e-3)


def snapshot():
    return Snapshot(get_task("arena/04").scene, WORLD.state())
