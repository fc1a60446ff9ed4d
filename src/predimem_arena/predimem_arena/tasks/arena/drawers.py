"""Three drawers that look the same when shut, whatever is in them and whichever have been seen."""

from collections.abc import Iterable
from itertools import permutations

from predimem_arena.sim import furniture
from predimem_arena.sim.items import BUTTER, COOKIES, JAR, PUDDING, TIN
from predimem_arena.sim.kinematics import LEFT, RIGHT
from predimem_arena.sim.scene import Area, Fixture, Item, Prop, Scene
from predimem_arena.tasks import shared_scenes
from predimem_arena.tasks.arena.declaring import LIT, declare
from predimem_arena.tasks.shared_scenes import DRAWERS, INNER, OUTER
from predimem_arena.tasks.steps import Close, Open, Pick, Put, Step, Watch, look_into, move
from predimem_arena.tasks.task import Story

_RIGHT, _LEFT = 0, 1  # a drawer's slots
_COLOURS = {"butter": "yellow", "pudding": "violet"}


def _scene(
    outside: Iterable[Item], inside: Iterable[Item], others: tuple[Fixture, ...] = (), *, lamps: bool = False
) -> Scene:
    cabinet = furniture.dresser("cabinet", Area((0.48, 0.58), (-0.03, 0.07), yaw=0.1), LEFT, lamps=lamps)
    on_the_table = (Prop(item, RIGHT, area) for item, area in zip(outside, (INNER, OUTER), strict=False))
    return Scene((cabinet, *others), (*on_the_table, *(Prop(item, RIGHT) for item in inside)))


def _search(drawers: Iterable[str] = DRAWERS) -> tuple[Step, ...]:
    return tuple(step for drawer in drawers for step in look_into(drawer))


def _stow(item: str, drawer: str) -> tuple[Step, ...]:
    return Open(drawer), *move(item, "in", drawer), Close(drawer)


def _empty_drawer(empty: str) -> Story:
    upper, lower = (drawer for drawer in DRAWERS if drawer != empty)
    return Story(
        fact=f"the {empty} is empty",
        instruction="Look into each drawer from top to bottom, then put the butter in the one that is empty.",
        steps=(*_search(), *_stow("butter", empty)),
        starts={"tin": (upper, _LEFT), "jar": (lower, _LEFT)},
    )


def _fill_downwards(occupied: str) -> Story:
    items, steps = ["cookies", "butter"], list[Step]()
    for drawer in DRAWERS:
        if items:
            steps += look_into(drawer) if drawer == occupied else _stow(items.pop(0), drawer)
    return Story(
        fact=f"the {occupied} is occupied",
        instruction="From the top down, put the cookies in the first empty drawer and the butter in the second.",
        steps=tuple(steps),
        starts={"tin": (occupied, _LEFT)},
    )


def _lit_drawer(drawer: str) -> Story:
    return Story(
        fact=f"the lamp of the {drawer} is lit",
        instruction="Put the cookies, then the pudding, in the drawer whose lamp was lit, and close it after each.",
        steps=(Watch(LIT), *_stow("cookies", drawer), *_stow("pudding", drawer)),
        lamps={drawer: LIT},
    )


def _bring_together(source: str, target: str) -> Story:
    fetch = (Open(source), Pick("cookies"), Close(source))
    return Story(
        fact=f"the cookies are in the {source}, the butter in the {target}",
        instruction="Look into each drawer from top to bottom, then move the cookies to the one with the butter.",
        steps=(*_search(), *fetch, Open(target), Put("cookies", "in", target), Close(target)),
        starts={"cookies": (source, _RIGHT), "butter": (target, _LEFT)},
    )


def _each_to_its_own(tin: str, jar: str) -> Story:
    return Story(
        fact=f"the tin is in the {tin}, the jar in the {jar}",
        instruction="Look into each drawer from top to bottom, then put the cookies with the tin "
        "and the pudding with the jar.",
        steps=(*_search(), *_stow("cookies", tin), *_stow("pudding", jar)),
        starts={"tin": (tin, _LEFT), "jar": (jar, _LEFT)},
    )


def _fetch(wanted: str, other: str, level: int) -> Story:
    """The other item lies in the drawer above, or for the top one in the bottom one."""
    return Story(
        fact=f"the signal names the {wanted}, which is in the {DRAWERS[level]}",
        instruction="Search the drawers from the top down for the item whose colour was lit, and put it on the tray.",
        steps=(
            Watch(LIT),
            *_search(DRAWERS[:level]),
            Open(DRAWERS[level]),
            *move(wanted, "on", "tray"),
            Close(DRAWERS[level]),
        ),
        starts={wanted: (DRAWERS[level], _RIGHT), other: (DRAWERS[level - 1], _RIGHT)},
        lamps={_COLOURS[wanted]: LIT},
    )


TASKS = (
    declare(
        5,
        "occlusion",
        "Look into three drawers, then put the butter in the only one that was empty.",
        _scene([BUTTER], [TIN, JAR]),
        map(_empty_drawer, DRAWERS),
    ),
    declare(
        11,
        "occlusion",
        "Work down the drawers, and put one item in each of the first two that are empty.",
        _scene([COOKIES, BUTTER], [TIN]),
        map(_fill_downwards, DRAWERS),
    ),
    declare(
        12,
        "occlusion",
        "Put two items in the drawer whose lamp was lit, closing it after each.",
        _scene([COOKIES, PUDDING], [], lamps=True),
        map(_lit_drawer, DRAWERS),
    ),
    declare(
        13,
        "occlusion",
        "Look into three drawers, then move the cookies from theirs to the butter's.",
        _scene([], [COOKIES, BUTTER]),
        (_bring_together(*drawers) for drawers in permutations(DRAWERS, 2)),
    ),
    declare(
        14,
        "occlusion",
        "Look into three drawers, then put the cookies with the tin and the pudding with the jar.",
        _scene([COOKIES, PUDDING], [TIN, JAR]),
        (_each_to_its_own(*drawers) for drawers in permutations(DRAWERS, 2)),
    ),
    declare(
        17,
        "occlusion",
        "Search the drawers for the item whose colour was lit, and take it out.",
        _scene(
            [],
            [BUTTER, PUDDING],
            (furniture.tray("tray", OUTER, 0.05), shared_scenes.side_signal(*_COLOURS.values())),
        ),
        (_fetch(wanted, other, level) for wanted, other in permutations(_COLOURS) for level in range(3)),
    ),
)
