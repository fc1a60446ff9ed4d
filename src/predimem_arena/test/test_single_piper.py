import numpy as np
import pytest

from aloha_bringup import profiles
from predimem.core.errors import InputError
from predimem.core.settings import Settings
from predimem.runtime.lockstep import run_episode
from predimem.runtime.registry import find_policy
from predimem_arena.experts.oracle import OraclePlanner
from predimem_arena.scoring.referee import ArenaReferee
from predimem_arena.world import ArenaWorld

PROFILE = profiles.find_profile("piper_emulated")


def test_one_arm_does_a_task_that_needs_no_other():
    result = run_episode(
        ArenaWorld(16, 16, arms=PROFILE.arms),
        OraclePlanner(),
        find_policy("skills", PROFILE).load(),
        ArenaReferee(),
        profile=PROFILE,
        task="arena/10",
        seed=0,
        settings=Settings(),
        planner_cameras=(),
        policy_cameras=(),
    )
    assert result.outcome == "success", result.reason


def test_a_task_for_two_arms_is_refused_with_those_that_are_not():
    with pytest.raises(InputError, match=r"arena/04 needs a second arm to open the top drawer.*arena/10"):
        ArenaWorld(16, 16, arms=PROFILE.arms).reset("arena/04", 0)


def test_its_cameras_are_the_twins_and_show_no_left_arm():
    one, two = ArenaWorld(64, 48, arms=PROFILE.arms), ArenaWorld(64, 48)
    for world in (one, two):
        world.reset("arena/10", 0)
    assert np.array_equal(one.render("cam_wrist"), one.render("cam_right_wrist"))
    differs = (one.render("cam_high") != two.render("cam_high")).any(axis=(0, 2))
    assert differs[:16].any()
    assert not differs[32:].any()
