"""Keyframe labels from a demonstration's motion and pictures.

The paper's rules are gripper flips, stops and turns. Those miss a pour made with the wrist and whatever happens
while the arms are still, so there is also a rule for rotation and one for change in the scene.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from predimem.core.config import Config
from predimem.core.images import changed_share
from predimem.core.units import Array, Image


class KeyframeRules(Config):
    grip_travel: float = 0.008  # m: a flip is a movement of the gripper at least this long
    grip_speed: float = 0.01  # m/s: below this the gripper is at rest
    stop_speed: float = 0.02  # m/s: the paper's epsilon
    moving_speed: float = 0.08  # m/s: a stop or a turn counts only after the hand has gone this fast
    turn: float = 100  # degrees: the paper's theta
    rotation: float = 45  # degrees that the hand must turn one way, and then back
    spin_speed: float = 0.1  # rad/s: below this the hand is not turning
    rotation_shift: float = 0.15  # m that the hand may travel during that turn
    scene_share: float = 0.002  # of the picture, changing between frames while the arms are still
    merge: float = 0.6  # s: events this close are one


@dataclass(frozen=True, eq=False)
class HandTrack:
    """One hand, sampled at `times` (seconds)."""

    times: Array  # (samples,)
    positions: Array  # (samples, 3)
    rotations: Array  # (samples, 3, 3)
    opening: Array  # (samples,)

    def velocity(self) -> Array:
        """Over the interval that ends at each sample; zero at the first."""
        return np.vstack([np.zeros(3), np.diff(self.positions, axis=0) / np.diff(self.times)[:, None]])

    def spin(self) -> Array:
        """The rotation vector of the interval that ends at each sample, for the small angles between samples."""
        turns = self.rotations[1:] @ self.rotations[:-1].transpose(0, 2, 1)
        skew = (turns - turns.transpose(0, 2, 1)) / 2
        return np.vstack([np.zeros(3), skew[:, [2, 0, 1], [1, 2, 0]]])

    def grip_speed(self) -> Array:
        return np.concatenate([[0.0], np.diff(self.opening) / np.diff(self.times)])


def find_keyframes(
    hands: Sequence[HandTrack],
    frame_times: Array,
    images: Sequence[Image],
    rules: KeyframeRules | None = None,
    *,
    cues: Sequence[int] = (),
) -> list[int]:
    """Frame numbers, rising. The first frame is always one: it shows the scene before anything is touched.

    So is each of `cues`, frames that are known to matter.
    """
    rules = rules or KeyframeRules()
    # Where events fall together, the rule listed first places the keyframe.
    events: list[float] = []
    for rule in (_reversals, _flips):
        events += [float(hand.times[i]) for hand in hands for i in rule(hand, rules)]
    events += _scene_changes(hands, frame_times, images, rules)
    for rule in (_stops, _turns):
        events += [float(hand.times[i]) for hand in hands for i in rule(hand, rules)]
    kept = list({0, *cues})
    for time in events:
        frame = min(int(np.searchsorted(frame_times, time - 1e-6)), len(frame_times) - 1)
        if all(abs(frame_times[frame] - frame_times[other]) > rules.merge + 1e-6 for other in kept):
            kept.append(frame)
    return sorted(kept)


def _flips(hand: HandTrack, rules: KeyframeRules) -> Iterator[int]:
    """Where the gripper ends a movement, since that is when the grasp or the release shows."""
    speed = hand.grip_speed()
    direction = np.where(np.abs(speed) > rules.grip_speed, np.sign(speed), 0)
    start = 0
    for i in range(1, len(speed)):
        if direction[i] != direction[i - 1]:
            if direction[i - 1] and abs(hand.opening[i - 1] - hand.opening[start]) >= rules.grip_travel:
                yield i - 1
            start = i - 1


def _stops(hand: HandTrack, rules: KeyframeRules) -> Iterator[int]:
    moved = False
    for i, speed in enumerate(np.linalg.norm(hand.velocity(), axis=1)):
        if moved and speed < rules.stop_speed:
            moved = False
            yield i - 1
        moved = moved or speed > rules.moving_speed


def _turns(hand: HandTrack, rules: KeyframeRules) -> Iterator[int]:
    """Where the hand heads off more than theta from its last heading, without having stopped."""
    last: tuple[int, Array] | None = None
    for i, velocity in enumerate(hand.velocity()):
        speed = np.linalg.norm(velocity)
        if speed < rules.stop_speed:
            last = None
        elif speed > rules.moving_speed:
            if last and last[1] @ velocity / speed < np.cos(np.radians(rules.turn)):
                yield (last[0] + i - 1) // 2
            last = (i, velocity / speed)


def _reversals(hand: HandTrack, rules: KeyframeRules) -> Iterator[int]:
    """The far end of a rotation that is then undone while the hand stays in place, such as the peak of a pour."""
    spin, needed = hand.spin(), np.radians(rules.rotation)
    speeds = np.linalg.norm(spin, axis=1) / np.concatenate([[1.0], np.diff(hand.times)])
    swings: list[tuple[int, int, Array]] = []  # first sample, last sample, summed rotation
    for i in map(int, np.flatnonzero(speeds > rules.spin_speed)):
        if swings and swings[-1][1] == i - 1 and swings[-1][2] @ spin[i] > 0:
            swings[-1] = (swings[-1][0], i, swings[-1][2] + spin[i])
        else:
            swings.append((i, i, spin[i]))
    wide = [swing for swing in swings if np.linalg.norm(swing[2]) >= needed]
    returned = -1
    for (first, peak, out), (back_first, last, back) in pairwise(wide):
        undone = np.linalg.norm(out + back) < np.linalg.norm(out) / 2
        in_place = np.linalg.norm(hand.positions[peak] - hand.positions[first - 1]) < rules.rotation_shift
        # The rest between two pours is no peak: the swing before it was the way back from one.
        if undone and in_place and peak != returned:
            returned = last
            yield (peak + back_first - 1) // 2


def _scene_changes(
    hands: Sequence[HandTrack], frame_times: Array, images: Sequence[Image], rules: KeyframeRules
) -> list[float]:
    """Only the pictures from while the hands are still are read."""
    still = np.ones(len(frame_times) - 1, bool)
    for hand in hands:
        fast = np.linalg.norm(hand.velocity(), axis=1) > rules.stop_speed / 4
        fast |= np.abs(hand.grip_speed()) > rules.grip_speed
        sums = np.cumsum([[0, *fast], [0, *np.linalg.norm(hand.spin(), axis=1)]], axis=1)
        moved, turned = np.diff(sums[:, np.searchsorted(hand.times, frame_times, side="right")], axis=1)
        still &= (moved == 0) & (turned <= 0.005)
    pairs = ((i, images[i - 1], images[i]) for i in map(int, np.flatnonzero(still) + 1) if i < len(images))
    return [
        float(frame_times[i])
        for i, before, after in pairs
        if before is not after and changed_share(before, after) > rules.scene_share
    ]
