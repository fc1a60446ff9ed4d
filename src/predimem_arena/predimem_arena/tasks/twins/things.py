"""The items and furniture that only the twins use."""

from predimem_arena.sim.scene import Area, Fixture, Geom, Item, Place, Vector

SIDES = ("left", "middle", "right")
MATS = tuple(f"{side} mat" for side in SIDES)
PAIRS = ((0, 1), (1, 2), (0, 2))  # of mats

_WHITE, _BLACK = (0.98, 0.98, 0.96), (0.07, 0.07, 0.08)
_ALONG, _ACROSS = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0)
_ORIGIN = (0.0, 0.0, 0.0)
_MAT_PITCH = 0.13


def _disc(radius: float, layer: int, colour: Vector, y: float = 0.0) -> Geom:
    """Drawn on the table, over those of a lower layer."""
    return Geom("cylinder", (radius, 0.0005 * layer), (0, y, 0.0005 * layer), colour)


def mats(area: Area) -> Fixture:
    """Three in a row across the table."""
    across = (_MAT_PITCH, 0.0, -_MAT_PITCH)
    shapes = tuple(Geom("box", (0.058, 0.058, 0.0005), (0, y, 0.0005), (0.2, 0.22, 0.2)) for y in across)
    places = (Place(name, "on", (0, y, 0), (0.04, 0.04), 0.0, ((0, 0),)) for name, y in zip(MATS, across, strict=True))
    return Fixture("mats", area, shapes, (-0.058, 0.058, _MAT_PITCH + 0.058), tuple(places))


def swapped(row: tuple[str, ...], pair: tuple[int, int]) -> tuple[str, ...]:
    """What stands on the mats after two things have changed places."""
    other = dict(zip(pair, reversed(pair), strict=True))
    return tuple(row[other.get(index, index)] for index in range(len(row)))


def platter(name: str, area: Area) -> Fixture:
    """A round plate for four things. It fills from the far left to the near right."""
    shapes = (_disc(0.11, 1, (0.25, 0.35, 0.7)), _disc(0.1, 2, _WHITE))
    slots = tuple((x, y) for x in (0.043, -0.043) for y in (0.045, -0.045))
    return Fixture(name, area, shapes, (-0.11, 0.11, 0.11), (Place(name, "on", _ORIGIN, (0.07, 0.07), 0.0, slots),))


def pan(name: str, area: Area) -> Fixture:
    shapes = (_disc(0.056, 2, _BLACK), Geom("box", (0.035, 0.008, 0.002), (0.085, 0, 0.002), _BLACK))
    place = Place(name, "in", _ORIGIN, (0.038, 0.038), 0.0, ((0, 0),))
    return Fixture(name, area, shapes, (-0.056, 0.12, 0.056), (place,))


def board(name: str, area: Area) -> Fixture:
    """For two things, side by side."""
    shapes = (Geom("box", (0.036, 0.082, 0.0005), (0, 0, 0.0005), (0.36, 0.27, 0.2)),)
    place = Place(name, "on", _ORIGIN, (0.03, 0.075), 0.0, ((0, 0.045), (0, -0.045)))
    return Fixture(name, area, shapes, (-0.036, 0.036, 0.082), (place,))


def cup(name: str) -> Item:
    """Upside down. It is solid to all but the ball, which its four inner walls push along."""
    radius, height, inside, wall = 0.028, 0.035, 0.022, 0.015
    sizes = {_ALONG: (wall, inside, height - 0.002), _ACROSS: (inside, wall, height - 0.002)}
    walls = (
        Geom("box", size, (side * x * (inside + wall), side * y * (inside + wall), 0), None, "covered")
        for (x, y, _), size in sizes.items()
        for side in (-1, 1)
    )
    body = Geom("cylinder", (radius, height), _ORIGIN, (0.1, 0.4, 1.0), "everything")
    return Item(name, (body, *walls), alike="cup")


def dish(name: str) -> Item:
    """A plate that can be slid about."""
    shapes = (
        Geom("cylinder", (0.048, 0.008), _ORIGIN, (0.25, 0.45, 1.0), "everything"),
        Geom("cylinder", (0.04, 0.0005), (0, 0, 0.008), _WHITE),
    )
    return Item(name, shapes, alike="plate")


def _drawn_over(name: str, size: tuple[float, ...], *drawn: Geom) -> Item:
    """Round food would roll away, so what is solid of it is a box or a cylinder that is not drawn."""
    return Item(name, (Geom("box" if len(size) == 3 else "cylinder", size, _ORIGIN, None, "everything"), *drawn))


_ORANGE, _RIND = (1.0, 0.42, 0.0), (0.0, 0.25, 0.05)
_PORTION = (0.025, 0.022)  # a cylinder, which the person and either arm can grip from their own sides

BALL = Item("ball", (Geom("sphere", (0.021,), _ORIGIN, (1.0, 0.9, 0.0), "hands"),), covered=True)
BRUSH = Item(
    "brush",
    (
        Geom("box", (0.027, 0.018, 0.025), _ORIGIN, (1.0, 0.1, 0.1), "everything"),
        Geom("box", (0.029, 0.021, 0.012), (0, 0, -0.025), (1.0, 0.85, 0.1)),
    ),
    pitch=0.6,
    bristles=0.012,
)
WATERMELON = _drawn_over(
    "watermelon",
    (0.026, 0.026, 0.028),
    Geom("sphere", (0.031,), (0, 0, 0.002), (0.1, 0.7, 0.15)),
    *(Geom("cylinder", (r, 0.002), (0, y, 0.002), _RIND, axis=_ACROSS) for r, y in ((0.028, 0.016), (0.028, -0.016))),
    Geom("cylinder", (0.032, 0.002), (0, 0, 0.002), _RIND, axis=_ACROSS),
)
CARROT = _drawn_over(
    "carrot",
    (0.03, 0.018, 0.02),
    Geom("capsule", (0.02, 0.01), (0.01, 0, 0), _ORANGE, axis=_ALONG),
    Geom("capsule", (0.013, 0.012), (-0.022, 0, -0.003), _ORANGE, axis=_ALONG),
    Geom("sphere", (0.009,), (0.04, 0, 0.012), (0.1, 0.6, 0.1)),
)
BREAD = _drawn_over("bread", _PORTION, Geom("box", (0.024, 0.024, 0.022), _ORIGIN, (0.8, 0.42, 0.05)))
EGG = _drawn_over("egg", _PORTION, Geom("sphere", (0.028,), (0, 0, 0.002), (1.0, 0.92, 0.0)))
HAM = Item("ham", (Geom("cylinder", _PORTION, _ORIGIN, (1.0, 0.2, 0.65), "everything"),))
APPLE = _drawn_over("apple", _PORTION, Geom("sphere", (0.028,), (0, 0, 0.002), (0.1, 0.8, 0.1)))
