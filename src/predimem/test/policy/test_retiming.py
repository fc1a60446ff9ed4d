"""What a policy is shown of an operator who trembles, pauses and marks subtasks early."""

import numpy as np
import pytest

from predimem.training.policy.retiming import Retiming

AT = np.arange(0, 20, 0.1)
NEVER = np.zeros(len(AT), bool)


def retimed(seconds, angles, seed):
    tremor = np.random.default_rng(seed).normal(0, (0.002, 0.002, 0.0004), (len(AT), 3))
    commands = np.outer(np.interp(AT, seconds, angles), (1, 0, 0)) + tremor
    return Retiming(AT, commands, np.array([False, False, True]), AT), commands[:, 0]


@pytest.mark.parametrize("seed", range(10))
def test_pauses_take_no_time_and_movements_keep_theirs(seed):
    retiming, _ = retimed((3, 5, 12, 14), (0, 2, 2, 0), seed)
    clock = retiming.clock(NEVER)
    assert clock[[25, 115, 199]] - clock[[0, 55, 145]] == pytest.approx(0, abs=0.15)
    assert clock[[50, 140]] - clock[[30, 120]] == pytest.approx(2, abs=0.01)
    assert retiming.clock(~NEVER) == pytest.approx(AT)
    assert (retiming.moves, retimed((0,), (0,), seed)[0].moves) == (True, False)


@pytest.mark.parametrize("creep", [0.005, 0.02, 0.06, 0.12])
def test_a_slow_movement_never_becomes_a_jump(creep):
    retiming, angles = retimed((0, 3, 17, 20), (0, 3, 3 + 14 * creep, 0), 0)
    clock = retiming.clock(NEVER)
    played = np.interp(np.arange(0, clock[-1], 0.1), clock, angles)
    assert np.diff(played).max() < 0.12


def test_a_subtask_lasts_until_its_movement_ends_and_no_chunk_reaches_into_the_next():
    retiming, _ = retimed((0, 5, 6, 9), (0, 5, 5, 2), 0)
    switches = set()
    for seed in range(30):
        told, ends = retiming.told_late(["out"] * 40 + ["back"] * 160, np.random.default_rng(seed))
        switch = told.index("back")
        assert (told[switch:], set(ends[switch:])) == (["back"] * (200 - switch), {199})
        assert all(50 < end < 60 and frame <= end for frame, end in enumerate(ends[:switch]))
        switches.add(switch)
    assert (min(switches) < 45, max(switches) > 52) == (True, True)
