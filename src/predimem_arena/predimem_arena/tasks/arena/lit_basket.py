"""arena/01: a lamp says which basket to fill, and goes out before the arm moves."""

from predimem_arena.sim.items import COOKIES, SAUCE
from predimem_arena.tasks import shared_scenes
from predimem_arena.tasks.steps import Watch, move
from predimem_arena.tasks.task import Moment, Story, Task

_LIT = 2.0  # seconds


def _story(basket: str) -> Story:
    return Story(
        fact=f"the lamp of the {basket} is lit",
        instruction="Put the cookies, then the sauce, in the basket whose lamp was lit.",
        steps=(Watch(_LIT), *move("cookies", "in", basket), *move("sauce", "in", basket)),
        lamps={basket: _LIT},
    )


TASK = Task(
    name="arena/01",
    category="sequence",
    summary="Put two items, in order, in the basket whose lamp was lit at the start.",
    scene=shared_scenes.two_baskets(COOKIES, SAUCE),
    stories=tuple(_story(f"{side} basket") for side in shared_scenes.SIDES),
    time_limit=36.0,
    decisions=((Moment(0, 2), Moment(1, 2)), (Moment(0, 4), Moment(1, 4))),  # holding either item
)
