"""Scenes that tasks share. Every area is 10 by 10 cm."""

from predimem_arena.sim import furniture
from predimem_arena.sim.items import TIN
from predimem_arena.sim.kinematics import LEFT, RIGHT
from predimem_arena.sim.scene import Area, Fixture, Item, Prop, Scene

SIDES = ("left", "right")
DRAWERS = tuple(f"{level} drawer" for level in furniture.LEVELS)
# For the right arm, before a cabinet or a microwave. Further right it cannot fold enough, or its hand hides things.
INNER, OUTER = Area((0.17, 0.27), (-0.1, 0.0)), Area((0.2, 0.3), (-0.21, -0.11))


def signal(*colours: str) -> Fixture:
    """At the back, where it shows above everything but a cabinet or a microwave."""
    return furniture.signal("signal", Area((0.66, 0.76), (-0.05, 0.05), yaw=0.1), colours)


def side_signal(*colours: str, left: bool = False) -> Fixture:
    return furniture.signal("signal", Area((0.63, 0.73), (0.22, 0.32) if left else (-0.32, -0.22), yaw=0.1), colours)


def two_baskets(first: Item, second: Item) -> Scene:
    return Scene(
        (
            furniture.basket("left basket", Area((0.38, 0.48), (0.07, 0.17), yaw=0.1)),
            furniture.basket("right basket", Area((0.38, 0.48), (-0.17, -0.07), yaw=0.1)),
        ),
        (
            Prop(first, RIGHT, Area((0.18, 0.28), (-0.12, -0.02))),
            Prop(second, RIGHT, Area((0.18, 0.28), (0.03, 0.13))),
        ),
    )


def drawers(item: Item) -> Scene:
    """A cabinet, a tin to hide in it, and an item on the table."""
    return Scene(
        (furniture.cabinet("cabinet", Area((0.48, 0.58), (-0.03, 0.07), yaw=0.1), LEFT),),
        (Prop(item, RIGHT, Area((0.18, 0.28), (-0.15, -0.05))), Prop(TIN, RIGHT)),
    )


def tray_and_mug(bottle: Item) -> Scene:
    return Scene(
        (
            furniture.tray("tray", Area((0.34, 0.44), (-0.18, -0.08))),
            furniture.mug("mug", Area((0.36, 0.46), (0.02, 0.12), yaw=0.6)),
        ),
        (Prop(bottle, RIGHT),),
    )


def two_plates(first: Item, second: Item) -> Scene:
    return Scene(
        (
            furniture.plate("left plate", Area((0.28, 0.38), (0.04, 0.14), yaw=0.12)),
            furniture.plate("right plate", Area((0.28, 0.38), (-0.18, -0.08), yaw=0.12)),
        ),
        (Prop(first, LEFT), Prop(second, LEFT)),
    )
