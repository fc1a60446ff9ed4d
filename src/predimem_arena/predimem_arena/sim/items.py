"""The free objects: as large as the gripper allows, each in a colour of its own."""

import math

from predimem_arena.sim.scene import Geom, Item, Vector

_LABEL = (0.97, 0.97, 0.95)

# Of lamps, mugs and the items that they stand for.
COLOURS: dict[str, Vector] = {
    "red": (0.95, 0.05, 0.05),
    "orange": (1.0, 0.4, 0.0),
    "yellow": (1.0, 0.85, 0.0),
    "green": (0.2, 1.0, 0.2),
    "cyan": (0.1, 0.95, 1.0),
    "blue": (0.0, 0.45, 1.0),
    "violet": (0.65, 0.1, 0.9),
    "white": (1.0, 1.0, 1.0),
}


def _box(name: str, half_height: float, colour: Vector) -> Item:
    # The diagonal fits the open gripper, so a box can be picked up however it has turned.
    return Item(name, (Geom("box", (0.027, 0.021, half_height), (0, 0, 0), colour, "everything"),))


def _can(name: str, half_height: float, colour: Vector, radius: float = 0.025) -> Item:
    return Item(name, (Geom("cylinder", (radius, half_height), (0, 0, 0), colour, "everything"),))


def _bottle(name: str, colour: Vector) -> Item:
    shapes = (
        Geom("cylinder", (0.025, 0.055), (0, 0, 0), colour, "everything"),
        Geom("sphere", (0.0245,), (0, 0, 0.055), colour),
        Geom("cylinder", (0.012, 0.02), (0, 0, 0.085), colour),
        Geom("cylinder", (0.014, 0.006), (0, 0, 0.104), _LABEL),
    )
    return Item(name, shapes, pitch=math.radians(20), standoff=(0.07, 0.04), spout=0.11)


BUTTER = _box("butter", 0.022, COLOURS["yellow"])
COOKIES = _box("cookies", 0.022, (0.1, 0.25, 1.0))
CHEESE = _can("cheese", 0.022, COLOURS["blue"])
SAUCE = _can("sauce", 0.026, COLOURS["red"])
PUDDING = _box("pudding", 0.022, COLOURS["violet"])
POPCORN = _box("popcorn", 0.022, COLOURS["orange"])
JUICE = _can("juice", 0.026, (0.6, 1.0, 0.0))
TIN = _can("tin", 0.025, (1.0, 0.0, 0.7), radius=0.04)  # there to be seen, and too wide to pick up
JAR = _can("jar", 0.025, (0.0, 0.6, 0.35), radius=0.04)  # the same
BOTTLE = _bottle("bottle", (0.0, 0.7, 0.15))
KETCHUP = _bottle("ketchup", (0.85, 0.0, 0.1))
MILK = _bottle("milk", COLOURS["cyan"])
