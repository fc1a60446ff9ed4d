"""The `core` suite: one task of each category."""

from itertools import combinations

from predimem_arena.sim.items import BOTTLE, BUTTER, CHEESE, COOKIES, SAUCE
from predimem_arena.tasks import shared_scenes
from predimem_arena.tasks.steps import Close, Open, Pick, Pour, Put, Watch, look_into, move
from predimem_arena.tasks.task import Moment, Story, Task

_LIT = 2.0  # seconds
_TIMES = ("once", "twice", "three times")
_FAR, _NEAR = 0, 1


def _lit_basket(basket: str) -> Story:
    """A lamp says which basket to fill, and goes out before the arm moves."""
    return Story(
        fact=f"the lamp of the {basket} is lit",
        instruction="Put the cookies, then the sauce, in the basket whose lamp was lit.",
        steps=(Watch(_LIT), *move("cookies", "in", basket), *move("sauce", "in", basket)),
        lamps={basket: _LIT},
    )


LIT_BASKET = Task(
    name="arena/01",
    category="sequence",
    summary="Put two items, in order, in the basket whose lamp was lit at the start.",
    scene=shared_scenes.two_baskets(COOKIES, SAUCE),
    stories=tuple(_lit_basket(f"{side} basket") for side in shared_scenes.SIDES),
    time_limit=36.0,
    decisions=((Moment(0, 2), Moment(1, 2)), (Moment(0, 4), Moment(1, 4))),  # holding either item
)


def _occupied_drawer(occupied: str) -> Story:
    search = (step for drawer in shared_scenes.DRAWERS for step in look_into(drawer))
    return Story(
        fact=f"the {occupied} is occupied",
        instruction="Look into each drawer from top to bottom, then put the butter in the one that holds something.",
        steps=(*search, Open(occupied), *move("butter", "in", occupied), Close(occupied)),
        starts={"tin": (occupied, 0)},
    )


OCCUPIED_DRAWER = Task(
    name="arena/04",
    category="occlusion",
    summary="Look into three drawers, then put the butter in the one that was occupied.",
    scene=shared_scenes.drawers(BUTTER),
    stories=tuple(_occupied_drawer(drawer) for drawer in shared_scenes.DRAWERS),
    time_limit=80.0,
    decisions=(
        # Which drawer to search next.
        *(pair for fact in range(3) for pair in combinations([Moment(fact, due) for due in (0, 2, 4)], 2)),
        *combinations([Moment(fact, 6) for fact in range(3)], 2),  # which one to go back to
        *((Moment(fact, 2 * fact + 1), Moment(fact, 7)) for fact in range(3)),  # searching it, or back at it
    ),
)


def _counted_pours(count: int) -> Story:
    times = _TIMES[count - 1]
    pours = (Pour("bottle", "mug", number + 1) for number in range(count))
    return Story(
        fact=f"pour {times}",
        instruction=f"Pour from the bottle into the mug {times}, then put the bottle back on the tray.",
        steps=(Pick("bottle"), *pours, Put("bottle", "on", "tray")),
        starts={"bottle": ("tray", 0)},
    )


COUNTED_POURS = Task(
    name="arena/10",
    category="counting",
    summary="Pour into the mug one, two or three times, then put the bottle back.",
    scene=shared_scenes.tray_and_mug(BOTTLE),
    stories=tuple(_counted_pours(count) for count in (1, 2, 3)),
    time_limit=45.0,
    decisions=(
        # Holding the bottle after any number of pours.
        *(pair for fact in range(3) for pair in combinations([Moment(fact, due) for due in range(1, fact + 3)], 2)),
        *((Moment(fact, 0), Moment(fact, fact + 3)) for fact in range(3)),  # the start and the end
    ),
)


def _plate_transfer(source: str, target: str, near: str, far: str) -> Story:
    """On the other plate, the items stand as if they had started there."""
    return Story(
        fact=f"both start on the {source}, the {near} nearer",
        instruction="Move both items to the other plate, the nearer one first.",
        steps=(*move(near, "on", target), *move(far, "on", target)),
        starts={near: (source, _NEAR), far: (source, _FAR)},
    )


PLATE_TRANSFER = Task(
    name="arena/25",
    category="transferring",
    summary="Move the butter and the cheese from one plate to the other, the nearer one first.",
    scene=shared_scenes.two_plates(BUTTER, CHEESE),
    stories=tuple(
        _plate_transfer(source, target, near, far)
        for source, target in (("left plate", "right plate"), ("right plate", "left plate"))
        for near, far in (("butter", "cheese"), ("cheese", "butter"))
    ),
    time_limit=35.0,
    # Story 3 - f is story f played backwards, so every moment has a double.
    decisions=tuple((Moment(fact, due), Moment(3 - fact, 4 - due)) for fact in (0, 1) for due in range(5)),
)

CORE = (LIT_BASKET, OCCUPIED_DRAWER, COUNTED_POURS, PLATE_TRANSFER)
