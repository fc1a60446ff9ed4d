"""Baskets to fill in a sequence that lamps give once, at the start."""

from itertools import permutations, product

from predimem_arena.sim import furniture
from predimem_arena.sim.items import BUTTER, CHEESE, POPCORN, PUDDING
from predimem_arena.sim.kinematics import LEFT, RIGHT
from predimem_arena.sim.scene import Area, Prop, Scene
from predimem_arena.tasks import shared_scenes
from predimem_arena.tasks.arena.declaring import declare, in_turn
from predimem_arena.tasks.steps import Watch, move
from predimem_arena.tasks.task import Story

_COLOURS = {"popcorn": "orange", "cheese": "blue", "pudding": "violet"}


def _two_flashes(first: str, second: str) -> Story:
    flashes = in_turn((first, second))
    return Story(
        fact=f"the {first} flashes, then the {second}",
        instruction="Put the butter in the basket that flashed first, then the popcorn in the one that flashed second.",
        steps=(Watch(flashes[-1].end), *move("butter", "in", first), *move("popcorn", "in", second)),
        flashes=flashes,
    )


def _shopping_list(first: str, second: str) -> Story:
    flashes = in_turn((_COLOURS[first], _COLOURS[second]))
    return Story(
        fact=f"the signal names the {first}, then the {second}",
        instruction="Put the two items whose colours flashed in the basket, in that order.",
        steps=(Watch(flashes[-1].end), *move(first, "in", "basket"), *move(second, "in", "basket")),
        flashes=flashes,
    )


TASKS = (
    declare(
        2,
        "sequence",
        "Put two items in the baskets whose lamps flashed, one after the other.",
        shared_scenes.two_baskets(BUTTER, POPCORN),
        (
            _two_flashes(f"{first} basket", f"{second} basket")
            for first, second in product(shared_scenes.SIDES, repeat=2)
        ),
    ),
    declare(
        3,
        "sequence",
        "Put two of three items in the basket, in the order in which their colours flashed.",
        Scene(
            (
                furniture.hamper("basket", Area((0.42, 0.52), (-0.05, 0.05), yaw=0.1)),
                shared_scenes.signal(*_COLOURS.values()),
            ),
            (
                Prop(POPCORN, LEFT, Area((0.18, 0.28), (0.07, 0.17))),
                Prop(CHEESE, RIGHT, Area((0.2, 0.3), (-0.05, 0.05))),
                Prop(PUDDING, RIGHT, Area((0.18, 0.28), (-0.17, -0.07))),
            ),
        ),
        (_shopping_list(*order) for order in permutations(_COLOURS, 2)),
    ),
)
