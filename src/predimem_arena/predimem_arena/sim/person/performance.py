"""Turns a show into the person's joint targets, for the furniture as it stands."""

from collections.abc import Sequence

import numpy as np

from predimem.core.units import Array
from predimem_arena.sim.person import body
from predimem_arena.sim.person.show import HandPose, Show
from predimem_arena.sim.person.visits import away
from predimem_arena.sim.scene import Scene
from predimem_arena.snapshot import NOT_CUED, TIME, Snapshot, layout_of

PATIENCE = 1.0  # seconds for which a cue must have been over
_SKIM = 0.004  # circling hands rise this far, since a cup that scrapes the table hops in the grip
_MARGIN = 2  # samples at rest on either side of a course


def set_up(show: Show | None, scene: Scene, values: Array) -> None:
    """Puts the person into a first state."""
    start = show.start if show else (away(scene),)
    values[layout_of(scene).person] = _joints(start, Snapshot(scene, values)).ravel()
    schedule(show, scene, values)


def schedule(show: Show | None, scene: Scene, values: Array) -> None:
    """The show begins at the state's time, unless it has a cue."""
    begins = values[TIME] if show and not show.cue else NOT_CUED
    values[layout_of(scene).show] = begins, begins + (show.seconds if show else 0.0)


class Performance:
    """All that it remembers is when the show begins, and it keeps that in the world's state, `values`."""

    def __init__(self, show: Show, scene: Scene, values: Array) -> None:
        self._show, self._now = show, Snapshot(scene, values)
        self._span = values[layout_of(scene).show]
        self._course: Array | None = None  # worked out at the first step, since most states are only drawn
        self.waiting = show.cue is not None

    def heed(self, now: Snapshot) -> None:
        self.waiting = now.show_time < 0
        if self.waiting and self._show.cue and self._show.cue(now):
            self._span[:] = now.time + PATIENCE, now.time + PATIENCE + self._show.seconds

    def targets(self, ticks: range, period: float) -> Array | None:
        """A row for each tick of the world's clock, or None while the person keeps still."""
        begins, ends = (round(time / period) for time in self._span.tolist())
        if ticks.stop <= begins or ticks.start > ends + _MARGIN:
            return None
        if self._course is None:
            self._course = _course(self._show, self._now, period)
        rows = np.arange(ticks.start, ticks.stop) - begins + _MARGIN
        return np.asarray(self._course.take(rows, axis=0, mode="clip"))


def _course(show: Show, now: Snapshot, period: float) -> Array:
    script = show.fitted(now) if show.fitted else show.gestures
    poses = np.array([_joints(hands, now) for hands in (show.start, *(gesture.hands for gesture in script))])
    times = np.arange(-_MARGIN, round(show.seconds / period) + _MARGIN + 1) * period
    phases = np.interp(times, show.times, np.arange(len(show.times)))
    gestures = np.minimum(phases.astype(int), len(show.gestures) - 1)
    shares = ((1 - np.cos(np.pi * (phases - gestures))) / 2)[:, None, None]
    before, change = poses[gestures], poses[gestures + 1] - poses[gestures]
    path = before + shares * change
    circling = np.array([gesture.circles for gesture in show.gestures])[gestures]
    angles, radii = np.pi * shares[circling], change[circling, :, :2] / 2
    sideways = radii[..., ::-1] * (-1, 1)
    path[circling, :, :2] = before[circling, :, :2] + radii * (1 - np.cos(angles)) + sideways * np.sin(angles)
    path[circling, :, 2:3] += _SKIM * np.sin(angles) ** 0.5
    # Asking ahead by what the motion takes keeps a quick hand on its path.
    speed = np.gradient(path, period, axis=0)
    path += (body.DAMPING * speed + body.INERTIA * np.gradient(speed, period, axis=0)) / body.STIFFNESS
    return np.asarray(path.reshape(len(times), -1))


def _joints(hands: Sequence[HandPose], now: Snapshot) -> Array:
    return np.array([[*(_origin(one, now) + one.at), one.roll, one.opening / 2, one.opening / 2] for one in hands])


def _origin(hand: HandPose, now: Snapshot) -> Array:
    if hand.where in now.scene.places:
        return now.slot(hand.where, hand.slot)
    return now.position(hand.where) if hand.where else np.zeros(3)
