"""The fixtures. Each faces the robot, along its own -x, and stands on the table at its origin.

Floors at table height are only drawn: the table carries the item, which is the cheapest contact there is.
"""

import math
from collections.abc import Sequence
from dataclasses import replace

from predimem_arena.sim.items import COLOURS
from predimem_arena.sim.scene import Area, Door, Drawer, Fixture, Geom, Lamp, Place, Vector

_WICKER = (0.66, 0.47, 0.26)
_WOOD = (0.74, 0.55, 0.34)
_DARK_WOOD = (0.33, 0.22, 0.14)
_WHITE = (0.96, 0.96, 0.94)
_STEEL = (0.2, 0.21, 0.23)
_WALL = 0.004  # half a wall's thickness

LEVELS = ("top", "middle", "bottom")


def _walls(floor: Vector, depth: float, width: float, height: float, colour: Vector) -> tuple[Geom, ...]:
    """Four walls around a floor whose half sizes are `depth` and `width`."""
    x, y, z = floor[0], floor[1], floor[2] + height / 2
    across, along = (_WALL, width + 2 * _WALL, height / 2), (depth, _WALL, height / 2)
    return (
        *(Geom("box", across, (x + side * (depth + _WALL), y, z), colour, "everything") for side in (-1, 1)),
        *(Geom("box", along, (x, y + side * (width + _WALL), z), colour, "everything") for side in (-1, 1)),
    )


def basket(name: str, area: Area) -> Fixture:
    """Too deep for any camera to see the bottom, with a lamp of the same name behind it."""
    depth, width, height = 0.046, 0.066, 0.145
    shapes = (
        *_walls((0, 0, 0), depth, width, height, _WICKER),
        Geom("box", (depth, width, 0.0005), (0, 0, 0.0005), _DARK_WOOD),
        Geom("cylinder", (0.006, 0.07), (0.098, 0, 0.07), _STEEL),
    )
    slots = ((-0.005, 0.031), (-0.005, -0.031))
    place = Place(name, "in", (0, 0, 0), (depth, width), height, slots, drop=height + 0.005, deep=True)
    return Fixture(name, area, shapes, (-0.055, 0.135, 0.075), (place,), lamps=(Lamp(name, (0.098, 0, 0.165), 0.04),))


def hamper(name: str, area: Area) -> Fixture:
    """A basket without the lamp."""
    lit = basket(name, area)
    return replace(lit, shapes=lit.shapes[:-1], footprint=(-0.055, 0.055, 0.075), lamps=())


def signal(name: str, area: Area, colours: Sequence[str]) -> Fixture:
    """A row of lamps from left to right, each named after its colour."""
    radius, height = 0.045, 0.115
    width = len(colours) * (radius + 0.003)
    lamps = tuple(
        Lamp(colour, (0, width - (2 * index + 1) * (radius + 0.003), height), radius, COLOURS[colour])
        for index, colour in enumerate(colours)
    )
    foot = (height - radius) / 2
    shapes = (Geom("box", (0.012, width - 0.02, foot), (0, 0, foot), _STEEL),)
    return Fixture(name, area, shapes, (-radius, radius, width), lamps=lamps)


def _dish(name: str, area: Area, size: tuple[float, float], slots: tuple[float, ...], rim: Vector) -> Fixture:
    depth, width = size
    shapes = (
        Geom("box", (depth, width, 0.0005), (0, 0, 0.0005), rim),
        Geom("box", (depth - 0.008, width - 0.008, 0.001), (0, 0, 0.001), _WHITE),
    )
    place = Place(name, "on", (0, 0, 0), (depth - 0.015, width - 0.015), 0.0, tuple((x, 0.0) for x in slots))
    return Fixture(name, area, shapes, (-depth, depth, width), (place,))


def plate(name: str, area: Area) -> Fixture:
    """An oblong plate with a far slot, which is filled first, and a near one."""
    return _dish(name, area, (0.1, 0.055), (0.052, -0.052), (0.3, 0.36, 0.4))


def tray(name: str, area: Area, size: float = 0.06) -> Fixture:
    return _dish(name, area, (size, size), (0.0,), _DARK_WOOD)


def pan(name: str, area: Area) -> Fixture:
    radius, height = 0.068, 0.022
    shapes = (
        Geom("cylinder", (radius, height / 2), (0, 0, height / 2), (0.42, 0.43, 0.46)),
        Geom("cylinder", (radius - 0.007, 0.0005), (0, 0, height), (0.07, 0.07, 0.08)),
        Geom("box", (0.035, 0.009, 0.005), (radius + 0.03, 0, height - 0.005), _DARK_WOOD),
        Geom("box", (0.048, 0.048, height / 2), (0, 0, height / 2), None, "everything"),  # steadier than a cylinder
    )
    place = Place(name, "in", (0, 0, height), (0.045, 0.045), 0.0, ((0.0, 0.0),))
    return Fixture(name, area, shapes, (-radius, radius + 0.065, radius), (place,))


def drainer(name: str, area: Area) -> Fixture:
    """A low rack, in which a bottle stands."""
    size, height = 0.052, 0.022
    shapes = (
        *_walls((0, 0, 0), size, size, height, _WHITE),
        Geom("box", (size, size, 0.0005), (0, 0, 0.0005), (0.15, 0.3, 0.42)),
        *(Geom("box", (size, 0.003, 0.001), (0, y, 0.001), _WHITE) for y in (-0.026, 0.0, 0.026)),
    )
    place = Place(name, "in", (0, 0, 0), (size, size), height, ((0.0, 0.0),))
    return Fixture(name, area, shapes, (-size - 0.008, size + 0.008, size + 0.008), (place,))


def mug(name: str, area: Area, colour: Vector = (0.9, 0.1, 0.08)) -> Fixture:
    shapes = (
        Geom("cylinder", (0.045, 0.04), (0, 0, 0.04), colour, "everything"),
        Geom("cylinder", (0.038, 0.001), (0, 0, 0.08), (0.25, 0.05, 0.04)),
        Geom("box", (0.006, 0.016, 0.022), (0, 0.058, 0.045), colour),
    )
    return Fixture(name, area, shapes, (-0.045, 0.045, 0.075))


def stand(name: str, area: Area, slots: int = 1) -> Fixture:
    """A low cabinet to put things on, with its slots in a row from the far end."""
    spacing, width, height = 0.078, 0.05, 0.07
    depth = 0.05 + spacing * (slots - 1) / 2
    shapes = (
        Geom("box", (depth, width, height / 2), (0, 0, height / 2), _WOOD, "everything"),
        *(Geom("box", (0.001, width - 0.007, 0.012), (-depth, 0, z), _DARK_WOOD) for z in (0.019, 0.049)),
    )
    row = tuple((depth - 0.05 - spacing * index, 0.0) for index in range(slots))
    place = Place(name, "on", (0, 0, height), (depth - 0.015, width - 0.015), 0.0, row)
    return Fixture(name, area, shapes, (-depth, depth, width), (place,))


def microwave(name: str, area: Area, arm: int) -> Fixture:
    """The door is hinged on the left, and its window is opaque. The origin is under the middle of the front."""
    depth, width, height = 0.07, 0.125, 0.148
    outer, middle, top = width + 2 * _WALL, height / 2, height + 2 * _WALL
    shapes = (
        *(
            Geom("box", (depth, _WALL, middle), (depth, side * (width + _WALL), middle), _WHITE, "everything")
            for side in (-1, 1)
        ),
        Geom("box", (_WALL, outer, middle), (2 * depth + _WALL, 0, middle), _WHITE, "everything"),
        Geom("box", (depth + _WALL, outer, _WALL), (depth + _WALL, 0, height + _WALL), _WHITE, "everything"),
        Geom("box", (depth, width, 0.0005), (depth, 0, 0.0005), _WHITE),
    )
    handle, hinge = (-0.06, 0.04 - outer, 0.1), (-0.006, outer)
    parts = (
        Geom("box", (0.005, outer, top / 2 - 0.001), (-0.006, 0, top / 2 + 0.001), (0.5, 0.52, 0.55), "everything"),
        Geom("box", (0.001, 0.085, 0.055), (-0.011, 0.03, top / 2), (0.05, 0.06, 0.08)),
        Geom("box", (0.024, 0.004, 0.004), (-0.035, *handle[1:]), _STEEL),
        Geom("capsule", (0.01, 0.02), handle, _STEEL, "everything"),
    )
    door = Door(name, parts, handle, math.dist(hinge, handle[:2]) * math.pi / 2, hinge, 2 * outer)
    slots = ((-0.033, 0.062), (-0.033, -0.033))
    place = Place(name, "in", (depth, 0, 0), (depth, width), height, slots, roofed=True, standoff=(0.11, 0.025))
    return Fixture(name, area, shapes, (-0.075, 2 * (depth + _WALL), outer), (place,), (door,), arm=arm)


def dresser(name: str, area: Area, arm: int, *, lamps: bool = False) -> Fixture:
    """A cabinet that is wide enough to take things out of, and may have a lamp beside each drawer."""
    width = 0.135
    wide = cabinet(name, area, arm, width)
    # An open right hand has to pass the handle of the drawer above, which it does best on the right and at a slant.
    slots = ((-0.012, -0.045), (-0.028, 0.055))
    wide = replace(wide, places=tuple(replace(place, slots=slots, standoff=(0.06, 0.08)) for place in wide.places))
    if not lamps:
        return wide
    beside = tuple(
        Lamp(drawer.name, (0.01, width + 0.034, drawer.handle[2]), 0.033, COLOURS[colour])
        for drawer, colour in zip(wide.drawers, ("red", "green", "cyan"), strict=True)
    )
    return replace(wide, lamps=beside)


def cabinet(name: str, area: Area, arm: int, width: float = 0.115) -> Fixture:
    """Three drawers. The origin is under the middle of the front."""
    depth, pitch, plinth, travel = 0.1, 0.07, 0.006, 0.16
    height = plinth + 3 * pitch
    shapes = (
        # Drawn solid, so that nothing shows through the gaps around a shut drawer.
        Geom("box", (depth, width, height / 2), (depth, 0, height / 2), _DARK_WOOD, "hands"),
        Geom("box", (depth + 0.004, width + 0.004, 0.005), (depth, 0, height + 0.005), _WOOD, "everything"),
        *(
            Geom("box", (depth, _WALL, height / 2), (depth, side * (width - _WALL), height / 2), None, "everything")
            for side in (-1, 1)
        ),
    )
    drawers, places = [], []
    for index, level in enumerate(LEVELS):
        base = plinth + (2 - index) * pitch
        floor, inside, walls = (0.088, 0.0, base + 0.01), (0.084, round(width - 0.018, 6)), 0.04
        handle = (-0.055, 0.0, base + pitch / 2)
        parts = (
            Geom("box", (0.005, width - 0.004, pitch / 2 - 0.004), (-0.006, 0, handle[2] - 0.002), _WOOD, "everything"),
            Geom("box", (*inside, 0.005), (floor[0], 0, base + 0.005), _WHITE, "everything"),
            *_walls(floor, *inside, walls, _WHITE),
            Geom("box", (0.022, 0.004, 0.004), (-0.033, 0, handle[2]), _STEEL),
            Geom("capsule", (0.01, 0.012), handle, _STEEL, "everything"),
        )
        drawers.append(Drawer(f"{level} drawer", parts, handle, travel))
        places.append(Place(f"{level} drawer", "in", floor, inside, walls, ((-0.008, 0.053), (-0.012, -0.045)), 0.012))
    footprint = (-travel - 0.1, 2 * depth, width)
    return Fixture(name, area, shapes, footprint, tuple(places), tuple(drawers), arm=arm)
