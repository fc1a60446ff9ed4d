"""A microwave whose shut door hides what is in it. The left arm works the door, and the right arm the food."""

from itertools import permutations

from predimem_arena.sim import furniture
from predimem_arena.sim.items import BUTTER, CHEESE, COOKIES, KETCHUP, POPCORN, PUDDING
from predimem_arena.sim.kinematics import LEFT, RIGHT
from predimem_arena.sim.scene import Area, Prop, Scene
from predimem_arena.tasks import shared_scenes
from predimem_arena.tasks.arena.declaring import LIT, declare
from predimem_arena.tasks.arena.pouring import TIMES, pours
from predimem_arena.tasks.shared_scenes import INNER, OUTER
from predimem_arena.tasks.steps import Close, Open, Pick, Put, Step, Watch, look_into, move
from predimem_arena.tasks.task import Story

_NAME = "microwave"
_MICROWAVE = furniture.microwave(_NAME, Area((0.44, 0.54), (-0.12, -0.02), yaw=0.1), LEFT)
_SMALL = 0.042  # a tray that leaves room for another
_COLOURS = {"cheese": "blue", "popcorn": "orange"}


def _opened_for(*steps: Step) -> tuple[Step, ...]:
    return Open(_NAME), *steps, Close(_NAME)


def _load(item: str) -> tuple[Step, ...]:
    return move(item, "in", _NAME)


def _peek(*, occupied: bool) -> Story:
    item = "cookies" if occupied else "pudding"
    return Story(
        fact="the butter is in the microwave" if occupied else "the microwave is empty",
        instruction="Look into the microwave and close it. If it held butter, take the cookies, and otherwise "
        "the pudding; then open it and put that in.",
        steps=(*look_into(_NAME), Pick(item), *_opened_for(Put(item, "in", _NAME))),
        starts={"butter": (_NAME, 0)} if occupied else {},
        absent=() if occupied else ("butter",),
    )


def _exchange(outside: str, inside: str) -> Story:
    return Story(
        fact=f"the {outside} starts on the tray, the {inside} in the microwave",
        instruction="Put the item from the tray in the microwave, and the one that was in there on the tray.",
        steps=_opened_for(*_load(outside), *move(inside, "on", "tray")),
        # Each has a slot of its own, so two items inside do not show which came last.
        starts={outside: ("tray", 0), inside: (_NAME, ("butter", "pudding").index(inside))},
    )


def _season(times: int) -> Story:
    return Story(
        fact=f"pour {TIMES[times - 1]}",
        instruction=f"Pour ketchup onto the cookies {TIMES[times - 1]} and put it back, "
        "then put the cookies in the microwave.",
        steps=(
            Pick("ketchup"),
            *pours("ketchup", "cookies", times, "onto"),
            Put("ketchup", "on", "tray"),
            *_opened_for(*_load("cookies")),
        ),
        starts={"ketchup": ("tray", 0)},
    )


def _order(wanted: str) -> Story:
    return Story(
        fact=f"the signal names the {wanted}",
        instruction="Put the cheese, then the popcorn, in the microwave and close it. "
        "Then put the one whose colour was lit on the tray.",
        steps=(
            Watch(LIT),
            *_opened_for(*_load("cheese"), *_load("popcorn")),
            *_opened_for(*move(wanted, "on", "tray")),
        ),
        # A box from the table would lie askew in the hand, and so show where it had been picked up.
        starts={"popcorn": ("tray", 0)},
        lamps={_COLOURS[wanted]: LIT},
    )


def _heat_and_return(cookies: str, popcorn: str) -> Story:
    return Story(
        fact=f"the cookies start on the {cookies}",
        instruction="Put the cookies, then the popcorn, in the microwave and close it. "
        "Then put the popcorn, then the cookies, back on their own trays.",
        steps=(
            *_opened_for(*_load("cookies"), *_load("popcorn")),
            *_opened_for(*move("popcorn", "on", popcorn), *move("cookies", "on", cookies)),
        ),
        starts={"cookies": (cookies, 0), "popcorn": (popcorn, 0)},
    )


TASKS = (
    declare(
        20,
        "occlusion",
        "Look into the microwave, close it, and choose an item by what was in it.",
        Scene((_MICROWAVE,), (Prop(COOKIES, RIGHT, INNER), Prop(PUDDING, RIGHT, OUTER), Prop(BUTTER, RIGHT))),
        (_peek(occupied=True), _peek(occupied=False)),
    ),
    declare(
        21,
        "occlusion",
        "Exchange the item on the tray for the one in the microwave.",
        Scene(
            (_MICROWAVE, furniture.tray("tray", OUTER)),
            (Prop(BUTTER, RIGHT), Prop(PUDDING, RIGHT)),
        ),
        (_exchange(*items) for items in permutations(("butter", "pudding"))),
    ),
    declare(
        22,
        "sequence",
        "Pour onto the cookies one, two or three times, then put them in the microwave.",
        Scene(
            (_MICROWAVE, furniture.tray("tray", Area((0.42, 0.52), (-0.33, -0.23)))),
            (Prop(KETCHUP, RIGHT), Prop(COOKIES, RIGHT, Area((0.2, 0.3), (-0.14, -0.04)))),
        ),
        map(_season, (1, 2, 3)),
    ),
    declare(
        23,
        "occlusion",
        "Heat two items, then take out the one whose colour was lit at the start.",
        Scene(
            (
                _MICROWAVE,
                furniture.tray("tray", OUTER, _SMALL),
                shared_scenes.side_signal(*_COLOURS.values(), left=True),
            ),
            (Prop(CHEESE, RIGHT, INNER), Prop(POPCORN, RIGHT)),
        ),
        map(_order, _COLOURS),
    ),
    declare(
        24,
        "occlusion",
        "Heat two items, then return each to the tray that it came from.",
        Scene(
            (_MICROWAVE, furniture.tray("left tray", INNER, _SMALL), furniture.tray("right tray", OUTER, _SMALL)),
            (Prop(COOKIES, RIGHT), Prop(POPCORN, RIGHT)),
        ),
        (_heat_and_return(*trays) for trays in permutations(("left tray", "right tray"))),
    ),
)
