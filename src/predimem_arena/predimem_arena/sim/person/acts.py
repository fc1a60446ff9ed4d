"""The things that the person can do, each as a run of beats."""

from collections.abc import Iterator
from dataclasses import replace

from predimem_arena.sim.person.show import Beat, Hand
from predimem_arena.sim.scene import Item

SKIN, GLOVE = (1.0, 0.72, 0.55), (0.0, 0.85, 0.85)
WAITING = (Hand((0.68, 0.13, 0.04)), Hand((0.68, -0.13, 0.04)))
AWAY = (Hand((0.95, 0.2, 0.3)), Hand((0.95, -0.2, 0.3)))  # out of `cam_high`'s picture
SWAP_SECONDS = 2.4

Spot = tuple[str, int]  # a place and its slot

_SQUEEZE, _ROOM = 0.024, 0.024  # how much narrower and how much wider than an item the fingers go
_LOWEST = 0.011  # the fingers clear the table
_CARRYING = 0.085  # over the food, and under the resting arms
_POUR_ROLL = -1.5  # towards the robot's left
_POUR_HEIGHT = 0.15


def _on(item: Item, spot: Spot, *, grips: bool, up: float = 0.0) -> Hand:
    opening = 2 * item.half_width + (-_SQUEEZE if grips else _ROOM)
    return Hand((0.0, 0.0, max(item.half_height, _LOWEST) + up), *spot, opening)


def leave(hands: int) -> Iterator[Beat]:
    yield Beat(0.8, AWAY[:hands])


def point_at(fixture: str) -> Iterator[Beat]:
    """With one hand."""
    pointing = (Hand((0.02, 0.0, 0.11), fixture, opening=0.0),)
    yield Beat(1.0, pointing)
    yield Beat(1.4, pointing, (f"points at {fixture}",), keep=0.2)


def peek(cup: Item, spot: Spot, hand: int) -> Iterator[Beat]:
    """One of two hands lifts a cup, shows what is under it, and covers that again."""

    def beat(seconds: float, *, grips: bool, up: float = 0.0, keep: float | None = None) -> Beat:
        pose = _on(cup, spot, grips=grips, up=up)
        hands = (WAITING[0], pose) if hand else (pose, WAITING[1])
        return Beat(seconds, hands, (f"at {spot[0]}",) if grips else (), keep)

    yield beat(0.8, grips=False, up=0.07)
    yield beat(0.3, grips=False)
    yield beat(0.2, grips=True)
    yield beat(0.5, grips=True, up=0.1)
    yield beat(1.0, grips=True, up=0.1, keep=0.1)
    yield beat(0.6, grips=True)
    yield beat(0.2, grips=False)
    yield beat(0.3, grips=False, up=0.07)


def swap(item: Item, left: str, right: str, speed: float = 1.0) -> Iterator[Beat]:
    """Two hands slide the like items on two places around each other."""
    label = (f"swaps {left} and {right}",)

    def both(places: tuple[str, str], *, grips: bool, up: float = 0.0) -> tuple[Hand, ...]:
        # One hand rises higher, since they cross on the way to the next pair.
        return tuple(_on(item, (place, 0), grips=grips, up=up * (1 + 0.6 * n)) for n, place in enumerate(places))

    before, after, clear = (left, right), (right, left), item.half_height + 0.03
    beats = (
        Beat(0.45, both(before, grips=False, up=clear)),
        Beat(0.25, both(before, grips=False)),
        Beat(0.2, both(before, grips=True), label),
        Beat(1.1, both(after, grips=True), label, keep=0.3, circles=True),
        Beat(0.15, both(after, grips=False), label),
        Beat(0.25, both(after, grips=False, up=clear)),
    )
    return (replace(beat, seconds=beat.seconds / speed) for beat in beats)


def take(item: Item, spot: Spot) -> Iterator[Beat]:
    """With one hand, as are `set_down` and `pour`."""
    at, holds = f"at {spot[0]}", f"holds {item.name}"
    yield Beat(1.8, (_on(item, spot, grips=False, up=_CARRYING),))
    yield Beat(1.0, (_on(item, spot, grips=False),), (at,))
    yield Beat(0.5, (_on(item, spot, grips=True),), (at, holds))
    yield Beat(1.0, (_on(item, spot, grips=True, up=_CARRYING),), (at, holds))


def set_down(item: Item, spot: Spot, *, matters: bool) -> Iterator[Beat]:
    at, holds = f"at {spot[0]}", f"holds {item.name}"
    yield Beat(1.8, (_on(item, spot, grips=True, up=_CARRYING),), (holds,))
    yield Beat(1.0, (_on(item, spot, grips=True),), (at, holds))
    yield Beat(0.5, (_on(item, spot, grips=False),), (at,))
    yield Beat(1.0, (_on(item, spot, grips=False, up=_CARRYING),), (at,), keep=0.3 if matters else None)


def pour(vessel: Item, target: str) -> Iterator[Beat]:
    level = Hand((0.0, -vessel.spout, _POUR_HEIGHT), target, opening=2 * vessel.half_width - _SQUEEZE)
    tipped, holds = replace(level, roll=_POUR_ROLL), f"holds {vessel.name}"
    yield Beat(1.6, (level,), (holds,))
    yield Beat(1.2, (tipped,), (holds,))
    yield Beat(0.8, (tipped,), (holds, "pours"), keep=0.0)
    yield Beat(1.2, (level,), (holds,))
