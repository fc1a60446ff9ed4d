"""Moves between like places. Played backwards, each story is another of its task's, so no view shows the direction."""

from collections.abc import Sequence
from itertools import permutations

from predimem_arena.sim import furniture
from predimem_arena.sim.items import BUTTER, CHEESE, COOKIES, JUICE, PUDDING, SAUCE
from predimem_arena.sim.kinematics import LEFT, RIGHT
from predimem_arena.sim.scene import Area, Prop, Scene
from predimem_arena.tasks import shared_scenes
from predimem_arena.tasks.arena.declaring import declare
from predimem_arena.tasks.steps import Step, move
from predimem_arena.tasks.task import Story

CABINETS, _PLATES = ("left cabinet", "right cabinet"), ("left plate", "right plate")
_ROW = ("sauce", "cookies", "juice")  # not RoboMemArena's milk, which would hide what is behind it
THREE_ON_CABINETS = Scene(
    (
        furniture.stand("left cabinet", Area((0.29, 0.39), (0.04, 0.14), yaw=0.1), slots=3),
        furniture.stand("right cabinet", Area((0.29, 0.39), (-0.14, -0.04), yaw=0.1), slots=3),
    ),
    (Prop(SAUCE, LEFT), Prop(COOKIES, RIGHT), Prop(JUICE, LEFT)),
)


def _carry(items: Sequence[str], target: str) -> tuple[Step, ...]:
    return tuple(step for item in items for step in move(item, "on", target))


def _lined_up(items: Sequence[str], place: str) -> dict[str, tuple[str, int]]:
    """The first is the nearest, and slots count from the far end."""
    return {item: (place, slot) for slot, item in enumerate(reversed(items))}


def _swap(pudding: str, butter: str) -> Story:
    return Story(
        fact=f"the pudding starts on the {pudding}",
        instruction="Swap the pudding and the butter, setting the pudding on the tray meanwhile.",
        steps=(*move("pudding", "on", "tray"), *move("butter", "on", pudding), *move("pudding", "on", butter)),
        starts={"pudding": (pudding, 0), "butter": (butter, 0)},
    )


def _across(source: str, target: str, items: Sequence[str]) -> Story:
    return Story(
        fact=f"all start on the {source}, the {items[0]} nearest",
        instruction="Move all three items to the other cabinet, always the nearest first.",
        steps=_carry(items, target),
        starts=_lined_up(items, source),
    )


def _there_and_back(source: str, target: str, items: Sequence[str]) -> Story:
    return Story(
        fact=f"both start on the {source}, the {items[0]} nearer",
        instruction="Move both items to the other plate and then back again, always the nearer one first.",
        steps=(*_carry(items, target), *_carry(items[::-1], source)),
        starts=_lined_up(items, source),
    )


TASKS = (
    declare(
        18,
        "transferring",
        "Swap the items on two cabinets, by way of a tray.",
        Scene(
            (
                furniture.stand("left cabinet", Area((0.36, 0.46), (0.04, 0.14))),
                furniture.stand("right cabinet", Area((0.36, 0.46), (-0.14, -0.04))),
                furniture.tray("tray", Area((0.2, 0.3), (-0.05, 0.05))),
            ),
            (Prop(PUDDING, LEFT), Prop(BUTTER, RIGHT)),
        ),
        (_swap(*cabinets) for cabinets in permutations(CABINETS)),
    ),
    declare(
        19,
        "transferring",
        "Move three items from one cabinet to the other, the nearest first.",
        THREE_ON_CABINETS,
        (_across(source, target, row) for source, target in permutations(CABINETS) for row in (_ROW, _ROW[::-1])),
    ),
    declare(
        26,
        "transferring",
        "Move two items to the other plate, and back again.",
        shared_scenes.two_plates(PUDDING, CHEESE),
        (
            _there_and_back(source, target, items)
            for source, target in permutations(_PLATES)
            for items in permutations(("pudding", "cheese"))
        ),
    ),
)
