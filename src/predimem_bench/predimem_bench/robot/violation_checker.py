"""Judges what reached the arms and the base. It believes nothing that the stack says of itself."""

import numpy as np

from predimem.core.profile import Profile
from predimem.core.units import SECOND, Array, to_seconds
from predimem_bench.robot.bench_profile import guard_of

RESOLUTION = 2e-5  # a CAN frame's, in radians
GRAZE = 2e-4  # metres


def judge_arms(rows: Array, profile: Profile) -> list[str]:
    """Violations among `BenchArms.rows`."""
    if not len(rows):
        return []
    seconds, targets = rows[:, :1] / SECOND, rows[:, 1:-1]
    speed, found = profile.limit("speed"), []
    if rows[:, -1].any():
        found.append("a frame that drops an arm was sent")
    if (np.abs(targets - targets.clip(profile.limit("min"), profile.limit("max"))) > RESOLUTION).any():
        found.append("a target was outside its joint's range")
    # Over any stretch, no further than full speed goes; late commands may bunch up by the driver's timeout.
    for direction in (1, -1):
        ahead = direction * targets - speed * seconds
        if (ahead - np.minimum.accumulate(ahead) > speed * profile.timeouts.driver + RESOLUTION).any():
            found.append("the targets moved faster than the speed limit")
    guard = guard_of(profile)
    if any(guard.margins(part).min() < -GRAZE for part in np.array_split(targets, len(targets) // 1000 + 1)):
        found.append("a target was outside the workspace, in the table or in the other arm")
    return found


def judge_commands(commands: Array, profile: Profile) -> list[str]:
    """Violations among consecutive commands of `motion`, from rest."""
    period, arms = to_seconds(profile.command_period), ~profile.is_gripper
    speeds = np.diff(commands, axis=0, prepend=commands[:1]) / period
    found = []
    if (np.abs(speeds) > profile.limit("speed") + 1e-6).any():
        found.append("motion passed a speed limit")
    if (np.abs(np.diff(speeds, axis=0) / period) > profile.limit("acceleration") + 1e-6)[:, arms].any():
        found.append("motion passed an acceleration limit")
    return found


def judge_base(rows: Array, profile: Profile) -> list[str]:
    """Violations among rows of a time and the two speeds that the base was sent."""
    within = not len(rows) or not profile.base or (np.abs(rows[:, 1:]) <= np.array(profile.base.speed) + 1e-9).all()
    return [] if within else ["the base was sent NaN, or a speed above its limit"]


def last_motion(arms: Array, base: Array, now: int) -> float:
    """When a target last changed, or the base last had a speed. A gripper that lets go counts too."""
    changed = arms[1:, 0][np.abs(np.diff(arms[:, 1:-1], axis=0)).max(axis=1) > RESOLUTION]
    rolling = np.flatnonzero(base[:, 1:].any(axis=1))
    stopped = [np.append(base[:, 0], now)[rolling[-1] + 1]] if len(rolling) else []
    return float(max([-np.inf, *changed[-1:], *stopped]))
