"""What a scene is made of. Lengths are metres, and sizes are half sizes as in MuJoCo."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from predimem_arena.sim.kinematics import CARRY_PITCH

Vector = tuple[float, float, float]


@dataclass(frozen=True)
class Geom:
    kind: Literal["box", "cylinder", "capsule", "sphere"]
    size: tuple[float, ...]
    at: Vector
    colour: Vector | None  # None is never drawn
    stops: Literal["nothing", "hands", "covered", "everything"] = "nothing"  # everything but what is covered
    axis: Vector = (0.0, 0.0, 1.0)  # of a cylinder or a capsule


@dataclass(frozen=True)
class Area:
    """Where something's origin may start, and how far it may be turned either way."""

    x: tuple[float, float]
    y: tuple[float, float]
    yaw: float = 0.2
    around: str = ""  # an earlier fixture, from whose origin x and y then count


@dataclass(frozen=True)
class Item:
    """A free object. Its origin is the centre of its first shape, which is the part that is gripped."""

    name: str
    shapes: tuple[Geom, ...]
    pitch: float = CARRY_PITCH  # of the hand that grips it
    standoff: tuple[float, float] = (0.02, 0.085)  # the hand comes from this far back and this far up
    spout: float = 0.0  # how far above the origin it pours from; zero if it does not pour
    bristles: float = 0.0  # how far they reach below its body; zero if it is no brush
    alike: str = ""  # what it and its doubles are called, since no picture tells them apart
    covered: bool = False  # it fits under a cup, and meets only the table, hands and shapes that stop "covered"

    @property
    def half_width(self) -> float:
        body = self.shapes[0]
        return body.size[1] if body.kind == "box" else body.size[0]

    @property
    def half_height(self) -> float:
        return self.shapes[0].size[-1]


@dataclass(frozen=True)
class Prop:
    """An item in a scene: the arm that handles it, and its area unless every story starts it in a place."""

    item: Item
    arm: int
    area: Area | None = None


@dataclass(frozen=True)
class Place:
    """Somewhere to put items, in its fixture's frame.

    A place named like a drawer moves with that drawer, and one named like a door lies behind it.
    """

    name: str
    preposition: Literal["in", "on"]
    floor: Vector  # the centre of the surface that items stand on
    size: tuple[float, float]
    walls: float  # their height above the floor
    slots: tuple[tuple[float, float], ...]  # from the centre, in the order in which they are filled
    drop: float = 0.001  # items are let go this far above the floor
    deep: bool = False  # no hand can reach what lies in it
    roofed: bool = False  # a hand enters from the front
    standoff: tuple[float, float] | None = None  # in place of the item's own, where that would run into something


@dataclass(frozen=True)
class Drawer:
    """Slides out along its fixture's -x."""

    name: str
    shapes: tuple[Geom, ...]
    handle: Vector
    travel: float  # of the handle

    @property
    def body(self) -> str:
        """Its name in MuJoCo."""
        return self.name

    @property
    def lever(self) -> float:
        """How far the handle travels for one unit of the joint."""
        return 1.0


@dataclass(frozen=True)
class Door(Drawer):
    """Swings out to the left about an upright hinge. It is opened, closed and scored as a drawer is."""

    hinge: tuple[float, float]
    width: float  # from the hinge to the free edge

    @property
    def body(self) -> str:
        return f"{self.name} door"  # it may be named after its fixture

    @property
    def lever(self) -> float:
        return math.dist(self.hinge, self.handle[:2])

    def handle_at(self, opening: float) -> Vector:
        cos, sin = math.cos(opening / self.lever), math.sin(opening / self.lever)
        x, y = self.handle[0] - self.hinge[0], self.handle[1] - self.hinge[1]
        return self.hinge[0] + x * cos + y * sin, self.hinge[1] + y * cos - x * sin, self.handle[2]


@dataclass(frozen=True)
class Lamp:
    name: str
    at: Vector
    radius: float
    colour: Vector = (0.2, 1.0, 0.2)  # when lit


@dataclass(frozen=True)
class Fixture:
    """Furniture: placed by the seed, and immovable afterwards."""

    name: str
    area: Area
    shapes: tuple[Geom, ...]
    footprint: tuple[float, float, float]  # kept free of other things: from x, to x, and half the width
    places: tuple[Place, ...] = ()
    drawers: tuple[Drawer, ...] = ()  # from the top down; or its door
    lamps: tuple[Lamp, ...] = ()
    arm: int = 0  # works its drawers


@dataclass(frozen=True, eq=False)
class Scene:
    fixtures: tuple[Fixture, ...]
    props: tuple[Prop, ...]
    person: tuple[Vector, ...] = ()  # the colour of each of a person's hands
    person_yaw: float = 0.0  # how far round to the robot's left the person stands, from across the table
    in_parts: bool = False  # its stories have several parts, and a state says how far they have come

    @cached_property
    def items(self) -> dict[str, Item]:
        return {prop.item.name: prop.item for prop in self.props}

    @cached_property
    def brushes(self) -> tuple[str, ...]:
        return tuple(name for name, item in self.items.items() if item.bristles)

    @cached_property
    def places(self) -> dict[str, Place]:
        return {place.name: place for fixture in self.fixtures for place in fixture.places}

    @cached_property
    def drawers(self) -> dict[str, Drawer]:
        return {drawer.name: drawer for fixture in self.fixtures for drawer in fixture.drawers}

    @cached_property
    def doors(self) -> dict[str, Door]:
        """Those of `drawers` that swing."""
        return {name: door for name, door in self.drawers.items() if isinstance(door, Door)}

    @cached_property
    def lamps(self) -> dict[str, Lamp]:
        return {lamp.name: lamp for fixture in self.fixtures for lamp in fixture.lamps}

    @cached_property
    def owners(self) -> dict[str, Fixture]:
        """The fixture behind each name of a fixture, a place or a drawer."""
        owners = {fixture.name: fixture for fixture in self.fixtures}
        for fixture in self.fixtures:
            owners |= {place.name: fixture for place in fixture.places}
            owners |= {drawer.name: fixture for drawer in fixture.drawers}
        return owners

    @cached_property
    def arms(self) -> dict[str, int]:
        """The arm for each item and drawer. It depends on nothing else, so it gives no hidden fact away."""
        drawers = {name: self.owners[name].arm for name in self.drawers}
        return {prop.item.name: prop.arm for prop in self.props} | drawers
