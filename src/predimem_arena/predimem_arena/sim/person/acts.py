"""The things that the person can do, each as a run of gestures."""

from collections.abc import Iterator
from dataclasses import replace

from predimem_arena.sim.person.show import Gesture, HandPose
from predimem_arena.sim.scene import Item

SKIN, GLOVE = (1.0, 0.72, 0.55), (0.0, 0.85, 0.85)
WAITING = (HandPose((0.68, 0.13, 0.04)), HandPose((0.68, -0.13, 0.04)))
AWAY = (HandPose((0.95, 0.2, 0.3)), HandPose((0.95, -0.2, 0.3)))  # out of `cam_high`'s picture
SWAP_SECONDS = 2.4

Spot = tuple[str, int]  # a place and its slot

_SQUEEZE, _ROOM = 0.024, 0.024  # how much narrower and how much wider than an item the fingers go
_LOWEST = 0.011  # the fingers clear the table
_CARRYING = 0.085  # over the food, and under the resting arms
_POUR_ROLL = -1.5  # towards the robot's left
_POUR_HEIGHT = 0.15


def _on(item: Item, spot: Spot, *, grips: bool, up: float = 0.0) -> HandPose:
    opening = 2 * item.half_width + (-_SQUEEZE if grips else _ROOM)
    return HandPose((0.0, 0.0, max(item.half_height, _LOWEST) + up), *spot, opening)


def leave(hands: int) -> Iterator[Gesture]:
    yield Gesture(0.8, AWAY[:hands])


def point_at(fixture: str) -> Iterator[Gesture]:
    """With one hand."""
    pointing = (HandPose((0.02, 0.0, 0.11), fixture, opening=0.0),)
    yield Gesture(1.0, pointing)
    yield Gesture(1.4, pointing, (f"points at {fixture}",), keep=0.2)


def peek(cup: Item, spot: Spot, hand: int) -> Iterator[Gesture]:
    """One of two hands lifts a cup, shows what is under it, and covers that again."""

    def gesture(seconds: float, *, grips: bool, up: float = 0.0, keep: float | None = None) -> Gesture:
        pose = _on(cup, spot, grips=grips, up=up)
        hands = (WAITING[0], pose) if hand else (pose, WAITING[1])
        return Gesture(seconds, hands, (f"at {spot[0]}",) if grips else (), keep)

    yield gesture(0.8, grips=False, up=0.07)
    yield gesture(0.3, grips=False)
    yield gesture(0.2, grips=True)
    yield gesture(0.5, grips=True, up=0.1)
    yield gesture(1.0, grips=True, up=0.1, keep=0.1)
    yield gesture(0.6, grips=True)
    yield gesture(0.2, grips=False)
    yield gesture(0.3, grips=False, up=0.07)


def swap(item: Item, left: str, right: str, speed: float = 1.0) -> Iterator[Gesture]:
    """Two hands slide the like items on two places around each other."""
    label = (f"swaps {left} and {right}",)

    def both(places: tuple[str, str], *, grips: bool, up: float = 0.0) -> tuple[HandPose, ...]:
        # One hand rises higher, since they cross on the way to the next pair.
        return tuple(_on(item, (place, 0), grips=grips, up=up * (1 + 0.6 * n)) for n, place in enumerate(places))

    before, after, clear = (left, right), (right, left), item.half_height + 0.03
    gestures = (
        Gesture(0.45, both(before, grips=False, up=clear)),
        Gesture(0.25, both(before, grips=False)),
        Gesture(0.2, both(before, grips=True), label),
        Gesture(1.1, both(after, grips=True), label, keep=0.3, circles=True),
        Gesture(0.15, both(after, grips=False), label),
        Gesture(0.25, both(after, grips=False, up=clear)),
    )
    return (replace(gesture, seconds=gesture.seconds / speed) for gesture in gestures)


def take(item: Item, spot: Spot) -> Iterator[Gesture]:
    """With one hand, as are `set_down` and `pour`."""
    at, holds = f"at {spot[0]}", f"holds {item.name}"
    yield Gesture(1.8, (_on(item, spot, grips=False, up=_CARRYING),))
    yield Gesture(1.0, (_on(item, spot, grips=False),), (at,))
    yield Gesture(0.5, (_on(item, spot, grips=True),), (at, holds))
    yield Gesture(1.0, (_on(item, spot, grips=True, up=_CARRYING),), (at, holds))


def set_down(item: Item, spot: Spot, *, matters: bool) -> Iterator[Gesture]:
    at, holds = f"at {spot[0]}", f"holds {item.name}"
    yield Gesture(1.8, (_on(item, spot, grips=True, up=_CARRYING),), (holds,))
    yield Gesture(1.0, (_on(item, spot, grips=True),), (at, holds))
    yield Gesture(0.5, (_on(item, spot, grips=False),), (at,))
    yield Gesture(1.0, (_on(item, spot, grips=False, up=_CARRYING),), (at,), keep=0.3 if matters else None)


def pour(vessel: Item, target: str) -> Iterator[Gesture]:
    level = HandPose((0.0, -vessel.spout, _POUR_HEIGHT), target, opening=2 * vessel.half_width - _SQUEEZE)
    tipped, holds = replace(level, roll=_POUR_ROLL), f"holds {vessel.name}"
    yield Gesture(1.6, (level,), (holds,))
    yield Gesture(1.2, (tipped,), (holds,))
    yield Gesture(0.8, (tipped,), (holds, "pours"), keep=0.0)
    yield Gesture(1.2, (level,), (holds,))
