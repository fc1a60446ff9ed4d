"""The moments in one hand's motion that are worth a keyframe, as sample numbers.

The paper's rules are gripper flips, stops and turns. Those miss a pour made with the wrist, so there is also a rule for
rotation. To bear a person's hand and a real encoder, each looks at a smoothed signal, and takes a movement with
hesitations in it as one.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise

import numpy as np

from predimem.core.config import Config
from predimem.core.units import Array
from predimem.data.labels.hand_motion import SMOOTHING, STEP, Hand, rate, runs, smooth, speed

HESITATION = 1.0  # s that a gripper may rest within one movement
WOBBLE = np.radians(12)  # a smaller rotation neither ends a pour nor starts one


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


Rule = Callable[[Hand, KeyframeRules], Iterator[int]]


def flips(hand: Hand, rules: KeyframeRules) -> Iterator[int]:
    """Where the gripper ends a movement, since that is when the grasp or the release shows."""
    opening, velocity = smooth(hand.opening, SMOOTHING), rate(hand.opening)
    strokes = sorted((*run, sign) for sign in (1, -1) for run in runs(sign * velocity > rules.grip_speed / 2))
    position = smooth(hand.position, SMOOTHING)

    def hesitated(start: int, end: int) -> bool:
        """A hand that moves between two strokes has shaped its grip for the one, and grasps with the other."""
        travel = np.linalg.norm(position[end] - position[start])
        return bool((end - start) * STEP < HESITATION and travel < rules.grip_travel)

    movements: list[tuple[int, int, int]] = []
    for first, last, sign in strokes:
        if abs(opening[last] - opening[first]) < rules.grip_travel / 4:
            continue
        if movements and movements[-1][2] == sign and hesitated(movements[-1][1], first):
            movements[-1] = (movements[-1][0], last, sign)
        else:
            movements.append((first, last, sign))
    for first, last, sign in movements:
        gone = sign * (opening[first : last + 1] - opening[first])
        if gone[-1] >= rules.grip_travel:
            # Short of the very end, which smoothing and noise draw out.
            yield first + int(np.argmax(gone >= 0.95 * gone[-1]))


def stops(hand: Hand, rules: KeyframeRules) -> Iterator[int]:
    speeds, since = speed(hand.position), 0
    for first, last in runs(speeds < rules.stop_speed):
        if speeds[since:first].max(initial=0) > rules.moving_speed:
            yield max(first - round(SMOOTHING / 2 / STEP), 0)  # smoothing draws the braking out
        since = last


def turns(hand: Hand, rules: KeyframeRules) -> Iterator[int]:
    """Where the hand heads off more than theta from its last heading, without having stopped."""
    velocity = rate(hand.position)
    speeds = np.linalg.norm(velocity, axis=1)
    fast = np.flatnonzero(speeds > rules.moving_speed)
    headings = velocity[fast] / speeds[fast, None]
    rests = np.cumsum(speeds < rules.stop_speed)[fast]
    # Smoothing rounds a corner off, so the headings that are compared lie to either side of it.
    before = np.maximum(np.searchsorted(fast, fast - round(3 * SMOOTHING / STEP), side="right") - 1, 0)
    sharp = ((headings * headings[before]).sum(axis=1) < np.cos(np.radians(rules.turn))) & (rests == rests[before])
    for first, last in runs(sharp):
        start = fast[before[first]]
        yield int(start + np.argmin(speeds[start : fast[last] + 1]))


def reversals(hand: Hand, rules: KeyframeRules) -> Iterator[int]:
    """The far end of a rotation that is then undone while the hand stays in place, such as the peak of a pour."""
    turned, position = smooth(hand.turned, SMOOTHING), smooth(hand.position, SMOOTHING)
    needed = np.radians(rules.rotation)
    wide = [swing for swing in _swings(turned, rules) if np.linalg.norm(turned[swing[1]] - turned[swing[0]]) >= needed]

    def reaching(start: int, end: int) -> int:
        """The sample on the way from `start` to `end` at which the hand has turned far enough."""
        way = np.linspace(start, end, abs(end - start) + 1).round().astype(int)
        return int(way[np.argmax(np.linalg.norm(turned[way] - turned[start], axis=1) >= needed)])

    returned = -1
    for (first, peak), (back_first, last) in pairwise(wide):
        # Only what lies next to the peak counts: a person starts to tilt on the way, and may not come all the way back.
        before, after = reaching(peak, first), reaching(back_first, last)
        out, back = turned[peak] - turned[before], turned[after] - turned[back_first]
        undone = np.linalg.norm(out + back) < 0.75 * needed
        in_place = np.linalg.norm(position[peak] - position[before]) < rules.rotation_shift
        # The rest between two pours is no peak: the swing before it was the way back from one.
        if undone and in_place and peak != returned:
            returned = last
            yield (peak + back_first) // 2


def _swings(turned: Array, rules: KeyframeRules) -> list[tuple[int, int]]:
    """Rotations in one direction. A person tilts a bottle in steps, so steps that agree are one swing."""
    spin = np.gradient(turned, STEP, axis=0)
    steps: list[tuple[int, int]] = []
    for first, last in runs(np.linalg.norm(spin, axis=1) > rules.spin_speed):
        # A wrist that also wanders never rests at a peak. It only starts to come back.
        start = first
        for sample in range(first + 1, last + 1):
            if sample == last or spin[sample] @ (turned[sample] - turned[start]) < 0:
                steps.append((start, sample))
                start = sample
    swings: list[tuple[int, int]] = []
    for first, last in steps:
        step = turned[last] - turned[first]
        if np.linalg.norm(step) < WOBBLE:
            continue
        so_far = turned[swings[-1][1]] - turned[swings[-1][0]] if swings else np.zeros(3)
        if so_far @ step > 0.9 * np.linalg.norm(so_far) * np.linalg.norm(step):
            swings[-1] = (swings[-1][0], last)
        else:
            swings.append((first, last))
    return swings
