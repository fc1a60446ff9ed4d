"""Pours leave no trace, so they have to be counted. Each task learns how many in its own way.

Bottles pour, and not RoboMemArena's cans, whose tilt is not plain at 96 pixels.
"""

from itertools import permutations

from predimem_arena.sim import furniture
from predimem_arena.sim.items import BUTTER, CHEESE, COLOURS, COOKIES, KETCHUP, MILK, PUDDING
from predimem_arena.sim.kinematics import LEFT, RIGHT
from predimem_arena.sim.scene import Area, Prop, Scene
from predimem_arena.tasks import shared_scenes
from predimem_arena.tasks.arena.declaring import LIT, declare, in_turn
from predimem_arena.tasks.steps import Pick, Pour, Put, Step, Watch, move
from predimem_arena.tasks.task import Story

TIMES = ("once", "twice", "three times", "four times")

_ROW = ("yellow", "white", "green")
_COUNTED = 5.4  # seconds for which the white lamp says that flashes may still come
_PORTIONS = {"butter": 2, "cheese": 1}
_TRAYS = {"left tray": 2, "right tray": 3}

_BOTTLE = Area((0.35, 0.45), (-0.19, -0.09))
_DRAINER = furniture.drainer("drainer", _BOTTLE)
_FAR_DRAINER = furniture.drainer("drainer", Area((0.49, 0.59), (-0.24, -0.14)))
_PAN = furniture.pan("pan", Area((0.37, 0.47), (0.02, 0.12), yaw=0.4))


def pours(vessel: str, target: str, times: int, preposition: str = "into") -> tuple[Step, ...]:
    return tuple(Pour(vessel, target, number + 1, preposition) for number in range(times))


def _serve(vessel: str, *steps: Step) -> tuple[Step, ...]:
    return Pick(vessel), *steps, Put(vessel, "in", "drainer")


def _lit_lamps(times: int) -> Story:
    return Story(
        fact=f"{times} of the lamps {'is' if times == 1 else 'are'} lit",
        instruction="Pour ketchup onto the cookies once for each lamp that was lit, then put it in the drainer.",
        steps=(Watch(LIT), *_serve("ketchup", *pours("ketchup", "cookies", times, "onto"))),
        lamps=dict.fromkeys(_ROW[:times], LIT),
    )


def _flashes(times: int) -> Story:
    return Story(
        fact=f"the red lamp flashes {TIMES[times - 1]}",
        instruction="Pour ketchup into the pan once for each red flash while the white lamp was lit, then put it back.",
        steps=(Watch(_COUNTED), *_serve("ketchup", *pours("ketchup", "pan", times))),
        starts={"ketchup": ("drainer", 0)},
        lamps={"white": _COUNTED},
        flashes=in_turn(["red"] * times, start=0.6),
    )


def _as_told(times: int) -> Story:
    return Story(
        fact=f"pour {TIMES[times - 1]}",
        instruction=f"Put the pudding in the pan, pour ketchup into the pan {TIMES[times - 1]}, "
        "then put the ketchup in the drainer.",
        steps=(*move("pudding", "in", "pan"), *_serve("ketchup", *pours("ketchup", "pan", times))),
    )


def _tally(*food: str) -> Story:
    clear = (step for item in food for step in move(item, "in", "basket"))
    return Story(
        fact=f"the table has the {' and the '.join(food)}",
        instruction="Put any butter, then any cheese, in the basket. Pour ketchup into the pan twice for butter "
        "and once for cheese, then put it back.",
        steps=(*clear, *_serve("ketchup", *pours("ketchup", "pan", sum(_PORTIONS[item] for item in food)))),
        starts={"ketchup": ("drainer", 0)},
        absent=tuple(item for item in _PORTIONS if item not in food),
    )


def _by_origin(tray: str) -> Story:
    return Story(
        fact=f"the butter starts on the {tray}",
        instruction="Put the butter in the pan. Pour milk into the pan twice if it came from the left tray, "
        "and three times if from the right, then put the milk back.",
        steps=(*move("butter", "in", "pan"), *_serve("milk", *pours("milk", "pan", _TRAYS[tray]))),
        starts={"butter": (tray, 0), "milk": ("drainer", 0)},
    )


def _two_mugs(lit: str, other: str) -> Story:
    return Story(
        fact=f"the {lit} lamp is lit",
        instruction="Pour milk twice into the mug whose colour was lit and once into the other, then put it back.",
        steps=(Watch(LIT), *_serve("milk", *pours("milk", f"{lit} mug", 2), *pours("milk", f"{other} mug", 1))),
        starts={"milk": ("drainer", 0)},
        lamps={lit: LIT},
    )


TASKS = (
    declare(
        6,
        "counting",
        "Pour onto the cookies once for each lamp that was lit.",
        Scene(
            (_FAR_DRAINER, shared_scenes.signal(*_ROW)),
            (Prop(KETCHUP, RIGHT, _BOTTLE), Prop(COOKIES, LEFT, Area((0.34, 0.44), (0.02, 0.12)))),
        ),
        map(_lit_lamps, (1, 2, 3)),
    ),
    declare(
        7,
        "counting",
        "Pour into the pan as often as a lamp flashed.",
        Scene((_DRAINER, _PAN, shared_scenes.signal("red", "white")), (Prop(KETCHUP, RIGHT),)),
        map(_flashes, (1, 2, 3)),
    ),
    declare(
        8,
        "counting",
        "Put the pudding in the pan, and pour on it two, three or four times.",
        Scene(
            (_FAR_DRAINER, _PAN),
            (Prop(KETCHUP, RIGHT, _BOTTLE), Prop(PUDDING, LEFT, Area((0.18, 0.28), (0.0, 0.1)))),
        ),
        map(_as_told, (2, 3, 4)),
    ),
    declare(
        9,
        "counting",
        "Clear the food into the basket, then pour for each item that is now out of sight.",
        Scene(
            (
                furniture.drainer("drainer", Area((0.36, 0.46), (-0.22, -0.12))),
                furniture.pan("pan", Area((0.36, 0.46), (-0.05, 0.05), yaw=0.2)),
                furniture.hamper("basket", Area((0.46, 0.56), (0.14, 0.24), yaw=0.1)),
            ),
            (
                Prop(KETCHUP, RIGHT),
                Prop(BUTTER, LEFT, Area((0.18, 0.28), (0.06, 0.16))),
                Prop(CHEESE, LEFT, Area((0.18, 0.28), (-0.08, 0.02))),
            ),
        ),
        (_tally("cheese"), _tally("butter"), _tally("butter", "cheese")),
    ),
    declare(
        15,
        "counting",
        "Put the butter in the pan, and pour milk as often as the tray that it came from calls for.",
        Scene(
            (
                furniture.drainer("drainer", Area((0.38, 0.48), (-0.2, -0.1))),
                furniture.pan("pan", Area((0.4, 0.5), (0.02, 0.12), yaw=0.4)),
                furniture.tray("left tray", Area((0.2, 0.3), (0.05, 0.15))),
                furniture.tray("right tray", Area((0.2, 0.3), (-0.14, -0.04))),
            ),
            (Prop(MILK, RIGHT), Prop(BUTTER, LEFT)),
        ),
        map(_by_origin, _TRAYS),
    ),
    declare(
        16,
        "counting",
        "Pour twice into the mug whose colour was lit, and once into the other.",
        Scene(
            (
                _DRAINER,
                furniture.mug("red mug", Area((0.3, 0.4), (0.03, 0.13), yaw=0.4)),
                furniture.mug("yellow mug", Area((0.46, 0.56), (0.02, 0.12), yaw=0.4), COLOURS["yellow"]),
                shared_scenes.signal("red", "yellow"),
            ),
            (Prop(MILK, RIGHT),),
        ),
        (_two_mugs(*colours) for colours in permutations(("red", "yellow"))),
    ),
)
