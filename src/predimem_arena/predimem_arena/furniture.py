"""The fixtures. Each faces the robot, along its own -x, and stands on the table at its origin.

Floors at table height are only drawn: the table carries the item, which is the cheapest contact there is.
"""

from predimem_arena.scene import Area, Drawer, Fixture, Lamp, Place, Shape, Vector

_WICKER = (0.66, 0.47, 0.26)
_WOOD = (0.74, 0.55, 0.34)
_DARK_WOOD = (0.33, 0.22, 0.14)
_WHITE = (0.96, 0.96, 0.94)
_STEEL = (0.2, 0.21, 0.23)
_WALL = 0.004  # half a wall's thickness

LEVELS = ("top", "middle", "bottom")


def _walls(floor: Vector, depth: float, width: float, height: float, colour: Vector) -> tuple[Shape, ...]:
    """Four walls around a floor whose half sizes are `depth` and `width`."""
    x, y, z = floor[0], floor[1], floor[2] + height / 2
    across, along = (_WALL, width + 2 * _WALL, height / 2), (depth, _WALL, height / 2)
    return (
        *(Shape("box", across, (x + side * (depth + _WALL), y, z), colour, "everything") for side in (-1, 1)),
        *(Shape("box", along, (x, y + side * (width + _WALL), z), colour, "everything") for side in (-1, 1)),
    )


def basket(name: str, area: Area) -> Fixture:
    """Too deep for any camera to see the bottom, with a lamp of the same name behind it."""
    depth, width, height = 0.046, 0.066, 0.145
    shapes = (
        *_walls((0, 0, 0), depth, width, height, _WICKER),
        Shape("box", (depth, width, 0.0005), (0, 0, 0.0005), _DARK_WOOD),
        Shape("cylinder", (0.006, 0.07), (0.098, 0, 0.07), _STEEL),
    )
    slots = ((-0.005, 0.031), (-0.005, -0.031))
    place = Place(name, "in", (0, 0, 0), (depth, width), height, slots, drop=height + 0.005, deep=True)
    return Fixture(name, area, shapes, (-0.055, 0.135, 0.075), (place,), lamps=(Lamp(name, (0.098, 0, 0.165), 0.04),))


def _dish(name: str, area: Area, size: tuple[float, float], slots: tuple[float, ...], rim: Vector) -> Fixture:
    depth, width = size
    shapes = (
        Shape("box", (depth, width, 0.0005), (0, 0, 0.0005), rim),
        Shape("box", (depth - 0.008, width - 0.008, 0.001), (0, 0, 0.001), _WHITE),
    )
    place = Place(name, "on", (0, 0, 0), (depth - 0.015, width - 0.015), 0.0, tuple((x, 0.0) for x in slots))
    return Fixture(name, area, shapes, (-depth, depth, width), (place,))


def plate(name: str, area: Area) -> Fixture:
    """An oblong plate with a far slot, which is filled first, and a near one."""
    return _dish(name, area, (0.1, 0.055), (0.052, -0.052), (0.3, 0.36, 0.4))


def tray(name: str, area: Area) -> Fixture:
    return _dish(name, area, (0.06, 0.06), (0.0,), _DARK_WOOD)


def mug(name: str, area: Area) -> Fixture:
    red = (0.9, 0.1, 0.08)
    shapes = (
        Shape("cylinder", (0.045, 0.04), (0, 0, 0.04), red, "everything"),
        Shape("cylinder", (0.038, 0.001), (0, 0, 0.08), (0.25, 0.05, 0.04)),
        Shape("box", (0.006, 0.016, 0.022), (0, 0.058, 0.045), red),
    )
    return Fixture(name, area, shapes, (-0.045, 0.045, 0.075))


def cabinet(name: str, area: Area, arm: int) -> Fixture:
    """Three drawers. The origin is under the middle of the front."""
    depth, width, pitch, plinth, travel = 0.1, 0.115, 0.07, 0.006, 0.16
    height = plinth + 3 * pitch
    shapes = (
        # Drawn solid, so that nothing shows through the gaps around a shut drawer.
        Shape("box", (depth, width, height / 2), (depth, 0, height / 2), _DARK_WOOD, "hands"),
        Shape("box", (depth + 0.004, width + 0.004, 0.005), (depth, 0, height + 0.005), _WOOD, "everything"),
        *(
            Shape("box", (depth, _WALL, height / 2), (depth, side * (width - _WALL), height / 2), None, "everything")
            for side in (-1, 1)
        ),
    )
    drawers, places = [], []
    for index, level in enumerate(LEVELS):
        base = plinth + (2 - index) * pitch
        floor, inside, walls = (0.088, 0.0, base + 0.01), (0.084, 0.097), 0.04
        handle = (-0.055, 0.0, base + pitch / 2)
        parts = (
            Shape(
                "box", (0.005, width - 0.004, pitch / 2 - 0.004), (-0.006, 0, handle[2] - 0.002), _WOOD, "everything"
            ),
            Shape("box", (*inside, 0.005), (floor[0], 0, base + 0.005), _WHITE, "everything"),
            *_walls(floor, *inside, walls, _WHITE),
            Shape("box", (0.022, 0.004, 0.004), (-0.033, 0, handle[2]), _STEEL),
            Shape("capsule", (0.01, 0.012), handle, _STEEL, "everything"),
        )
        drawers.append(Drawer(f"{level} drawer", parts, handle, travel))
        places.append(Place(f"{level} drawer", "in", floor, inside, walls, ((-0.008, 0.053), (-0.012, -0.045)), 0.012))
    footprint = (-travel - 0.1, 2 * depth, width)
    return Fixture(name, area, shapes, footprint, tuple(places), tuple(drawers), arm=arm)
