"""Keyframe labels for a recorded episode."""

import bisect

import numpy as np

from predimem.core.settings import MemorySpec
from predimem.data.episode import EpisodeInfo, Signals
from predimem.data.frame_grid import Grid, pick_grid
from predimem.data.labels import events
from predimem.data.labels.generated_keyframes import KeyframeRules
from predimem.data.labels.hands import motion_of
from predimem.data.labels.scene_change import Pictures, scene_camera, scene_changes, scene_rests


def label_keyframes(
    info: EpisodeInfo, signals: Signals, pictures: Pictures, rules: KeyframeRules | None = None
) -> tuple[int, ...]:
    """The episode's keyframes, rising. They lie on the default memory grid, and its first frame is always one.

    The hands' motion comes from the columns `hands.POSE` if the joints or the facts have them, else from a Piper's
    kinematics if the joints can be a Piper's, else from the joints themselves. A gripper's name has "grip" or "finger"
    in it, and the names of a base's speeds start with "base_". Without joints, only the pictures are read.

    Args:
        info: Only its period and its names are read.
        pictures: Such as `StoredEpisode.pictures`. It is called once, with rising frames, and may raise `ImageError`.
    """
    rules = rules or KeyframeRules()
    grid = pick_grid(signals.frame_times, info.period, MemorySpec().period)
    if len(grid) < 2:
        return (0,)
    camera = scene_camera(info.cameras)
    if not (info.joints or info.facts):
        return _merged([0, *scene_rests(grid, camera, pictures, rules)], grid, rules)
    motion = motion_of(info, signals)

    def places(*finders: events.Finder) -> list[int]:
        samples = [sample for find in finders for hand in motion.hands for sample in find(hand, rules)]
        found: list[int] = np.searchsorted(grid.times, motion.times[samples] - 1e-6).clip(max=len(grid) - 1).tolist()
        return found

    # Where events fall together, the rule listed first places the keyframe.
    candidates = [
        0,
        *places(events.reversals, events.flips),
        *scene_changes(motion, grid, camera, pictures, rules),
        *places(events.stops, events.turns),
    ]
    return _merged(candidates, grid, rules)


def _merged(candidates: list[int], grid: Grid, rules: KeyframeRules) -> tuple[int, ...]:
    # By the grid's numbers, so that uneven stamps do not decide whether two events are one.
    apart = rules.merge / MemorySpec().period + 1e-6
    kept: list[int] = []
    for place in candidates:
        at = bisect.bisect(kept, place)
        if all(abs(grid.numbers[place] - grid.numbers[other]) > apart for other in kept[max(at - 1, 0) : at + 1]):
            kept.insert(at, place)
    return tuple(grid.frames[kept].tolist())
