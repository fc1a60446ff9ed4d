"""Keyframe labels for an episode, whether it was generated or recorded."""

import bisect
from collections.abc import Sequence

import numpy as np

from predimem.core.settings import MemorySpec
from predimem.data.episode_info import EpisodeInfo, Signals
from predimem.data.frame_grid import Grid, pick_grid
from predimem.data.labels.hand_motion import motion_of
from predimem.data.labels.keyframe_rules import KeyframeRules, Rule, flips, reversals, stops, turns
from predimem.data.labels.scene_change import Pictures, scene_camera, scene_changes, scene_rests

PERIOD = MemorySpec().period


def label_keyframes(  # noqa: PLR0913
    info: EpisodeInfo,
    signals: Signals,
    pictures: Pictures,
    rules: KeyframeRules | None = None,
    *,
    cues: Sequence[int] = (),
    period: float = PERIOD,
) -> tuple[int, ...]:
    """The episode's keyframes, rising. They lie on the memory grid of that `period`, and its first frame is always one.

    The hands' motion comes from the columns `POSE` if the joints or the facts have them, else from a Piper's kinematics
    if the joints can be a Piper's, else from the joints themselves. A gripper's name has "grip" or "finger" in it, and
    the names of a base's speeds start with "base_". Without joints, only the pictures are read.

    Args:
        info: Only its period and its names are read.
        pictures: Such as `StoredEpisode.pictures`. It is called once, with rising frames, and may raise `ImageError`.
        cues: Frames that are known to matter. Each is a keyframe, however near another it is.
    """
    rules = rules or KeyframeRules()
    grid = pick_grid(signals.frame_times, info.period, period)
    if len(grid) < 2:
        return (0,)
    camera, known = (
        scene_camera(info.cameras),
        [0, *np.searchsorted(grid.frames, cues).clip(max=len(grid) - 1).tolist()],
    )
    if not (info.joints or info.facts):
        return _merged(known, list(scene_rests(grid, camera, pictures, rules)), grid, rules)
    motion = motion_of(info, signals)

    def places(*applied: Rule) -> list[int]:
        samples = [sample for rule in applied for hand in motion.hands for sample in rule(hand, rules)]
        found: list[int] = np.searchsorted(grid.times, motion.times[samples] - 1e-6).clip(max=len(grid) - 1).tolist()
        return found

    # Where events fall together, the rule listed first places the keyframe.
    candidates = [
        *places(reversals, flips),
        *scene_changes(motion, grid, camera, pictures, rules),
        *places(stops, turns),
    ]
    return _merged(known, candidates, grid, rules)


def _merged(known: list[int], candidates: list[int], grid: Grid, rules: KeyframeRules) -> tuple[int, ...]:
    # By the grid's numbers, so that uneven stamps do not decide whether two events are one.
    apart = rules.merge / grid.period + 1e-6
    kept = sorted(set(known))
    for place in candidates:
        at = bisect.bisect(kept, place)
        if all(abs(grid.numbers[place] - grid.numbers[other]) > apart for other in kept[max(at - 1, 0) : at + 1]):
            kept.insert(at, place)
    return tuple(grid.frames[kept].tolist())
