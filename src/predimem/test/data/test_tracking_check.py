"""Commands are held against the joints that follow them: wrong ones are named, and honest ones never are."""

import functools
import re

import numpy as np
import pytest

from predimem.data.checks.tracking import command_fault
from predimem.data.episode_info import EpisodeInfo, Intervention, Origin, Signals

NAMES = tuple(
    f"{side}_{part}" for side in ("left", "right") for part in (*(f"joint{n}" for n in range(1, 7)), "gripper")
)
REST = np.array([0.3, 1.2, -1.0, 0.1, 0.4, -0.2, 0.035] * 2)
GRIPPERS, RATE = [6, 13], 30
TIMES = np.arange(12 * RATE) / RATE
SEEDS = range(5)


@functools.cache
def teleoperated(seed, lag=0.1, speed=3.0, sag=0.03):
    """A leader's reaches and pauses; and a follower with delay, a speed limit, sag and noise, which grasps things."""
    random = np.random.default_rng(seed)
    knots = np.repeat(REST + random.uniform(-0.6, 0.6, (7, 14)), 2, axis=0)
    knots[:, GRIPPERS] = np.resize([0.09, 0.09, 0.0, 0.0], 14)[:, None]  # the handle opens further than the fingers
    when = np.cumsum(random.uniform(0.4, 1.5, 14)) - 0.4
    commands = np.column_stack([np.interp(TIMES, when, column) for column in knots.T])
    arm = ~np.isin(np.arange(14), GRIPPERS)
    targets = np.column_stack([np.interp(TIMES - lag, TIMES, column) for column in commands.T])
    targets += arm * random.uniform(-sag, sag, 14)
    targets[:, GRIPPERS] = targets[:, GRIPPERS].clip([random.uniform(0.01, 0.05), -0.0015], 0.07)
    joints, step = targets.copy(), np.where(arm, speed, 0.1) / RATE
    for row in range(1, len(TIMES)):
        joints[row] = joints[row - 1] + (0.4 * (targets[row] - joints[row - 1])).clip(-step, step)
    return joints + random.normal(0, np.where(arm, 0.002, 0.0002), joints.shape), commands


def fault(joints, commands, names=NAMES, **changes):
    fields = {"task": "t", "instruction": "i", "labelled_by": "", "period": 1 / RATE, "frames": len(TIMES)}
    fields |= {"cameras": ("eye",), "joints": names, "origin": Origin(format="hdf5", name="a")}
    none = np.zeros((len(TIMES), 0))
    return command_fault(EpisodeInfo(**fields | changes), Signals(TIMES, joints, commands, TIMES, none, none))


def put(table, columns, values, start=0.0, end=99.0):
    rows = np.flatnonzero((start <= TIMES) & (end > TIMES))
    changed = table.copy()
    changed[np.ix_(rows, columns)] = np.broadcast_to(values, (len(TIMES), len(columns)))[rows]
    return changed


RIGHT, LEFT = list(range(7, 14)), list(range(7))
HONEST = {
    "as it is": lambda q, c: (q, c),
    "an idle arm": lambda q, c: (put(q, RIGHT, REST[7:]), put(c, RIGHT, REST[7:] + 0.02)),
    "an object held throughout": lambda q, c: (put(q, [6], 0.05), put(c, [6], -0.01)),
    "a closed gripper below zero": lambda q, c: (put(q, [6], -0.0015), put(c, [6], 0)),
    "a joint at its limit": lambda q, c: (put(q, [4], q[:, 4:5].clip(max=0.7)), c),
    "a gripper on its way at the end": lambda q, c: (put(q, [6], 0), put(put(c, [6], 0), [6], 0.07, 11.4)),
    "a wild reading": lambda q, c: (put(q, LEFT, 0, 5, 5.1), c),
    "no reading yet": lambda q, c: (put(q, LEFT, 0, 0, 0.4), c),
    "a whole turn apart": lambda q, c: (q, put(c, [5], c[:, 5:6] + 2 * np.pi, 4)),
    "degrees and millimetres": lambda q, c: tuple(each * np.tile([57.3] * 6 + [1000], 2) for each in (q, c)),
    "the state as its command": lambda q, c: (q, q),
}


@pytest.mark.parametrize("kind", HONEST)
def test_honest_commands_are_never_accused(kind):
    assert [fault(*HONEST[kind](*teleoperated(seed))) for seed in SEEDS] == [""] * len(SEEDS)


@pytest.mark.parametrize("follower", [{"lag": 0}, {"lag": 0.8}, {"speed": 0.5}, {"sag": 0.12}])
def test_a_late_slow_or_sagging_follower_is_honest(follower):
    assert [fault(*teleoperated(seed, **follower)) for seed in SEEDS] == [""] * len(SEEDS)


def test_a_gripper_that_has_no_name_may_still_squeeze():
    joints, commands = (each[:, 1:7] for each in teleoperated(0))
    assert not fault(put(joints, [5], 0.6), put(commands, [5], 0), tuple(f"motor_{n}" for n in range(6)))


WRONG = {
    "were deltas": lambda q, c: (q, np.diff(c, axis=0, append=c[-1:])),
    "scaled by 5": lambda q, c: (q, np.degrees(c)),
    "scaled by 0.": lambda q, c: (q, c / 2),
    "targets of left_joint1: .* other sign": lambda q, c: (q, put(c, [0], -c[:, :1])),
    "offset by 0.[45]": lambda q, c: (q, put(c, [1], c[:, 1:2] + 0.5)),
    "those of (left|right)_joint": lambda q, c: (q, c[:, RIGHT + LEFT]),
    "leader had stopped at [3-6]": lambda q, c: (q, put(c, LEFT, c[6 * RATE, :7], 6)),
    "follower had stopped": lambda q, c: (put(q, list(range(14)), q[3 * RATE], 3), c),
    "of right_joint": lambda q, c: (put(q, RIGHT, REST[7:]), put(c, RIGHT, 0)),
    "of left_gripper: .*--gripper-command": lambda q, c: (q, put(c, [6], c[:, 6:7] / 0.09)),
    "of left_gripper: .* commanded to 12": lambda q, c: (put(q, [6], 65 * q[:, 6:7]), put(c, [6], 175 * q[:, 6:7])),
    "of right_gripper: .*--gripper-command": lambda q, c: (q, put(c, [13], 0.07 - c[:, 13:])),
}


@pytest.mark.parametrize("said", WRONG)
def test_wrong_commands_are_named_with_their_cause(said):
    found = [fault(*WRONG[said](*teleoperated(seed))) for seed in SEEDS]
    assert [text for text in found if not re.search(said, text) or "--next-state" not in text] == []


def test_of_a_rollout_only_what_is_learned_from_counts():
    joints, commands = teleoperated(0)
    commands = put(commands, LEFT, 0, 2, 6)  # as while it was disarmed
    rollout = {"origin": Origin(format="bag", name="a", rollout=True)}
    late, early = ((Intervention(kind="takeover", start=start, end=len(TIMES)),) for start in (7 * RATE, RATE))
    assert not fault(joints, commands, stretches=late, **rollout)
    assert "left_joint" in fault(joints, commands, stretches=early, **rollout)
