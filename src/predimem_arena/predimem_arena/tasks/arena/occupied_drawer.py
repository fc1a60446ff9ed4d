"""arena/04: search three drawers, then go back to the one that held something."""

from itertools import combinations

from predimem_arena.sim.items import BUTTER
from predimem_arena.tasks import shared_scenes
from predimem_arena.tasks.steps import Close, Open, look_into, move
from predimem_arena.tasks.task import Moment, Story, Task


def _story(occupied: str) -> Story:
    search = (step for drawer in shared_scenes.DRAWERS for step in look_into(drawer))
    return Story(
        fact=f"the {occupied} is occupied",
        instruction="Look into each drawer from top to bottom, then put the butter in the one that holds something.",
        steps=(*search, Open(occupied), *move("butter", "in", occupied), Close(occupied)),
        starts={"tin": (occupied, 0)},
    )


TASK = Task(
    name="arena/04",
    category="occlusion",
    summary="Look into three drawers, then put the butter in the one that was occupied.",
    scene=shared_scenes.drawers(BUTTER),
    stories=tuple(_story(drawer) for drawer in shared_scenes.DRAWERS),
    time_limit=80.0,
    decisions=(
        # Which drawer to search next.
        *(pair for fact in range(3) for pair in combinations([Moment(fact, due) for due in (0, 2, 4)], 2)),
        *combinations([Moment(fact, 6) for fact in range(3)], 2),  # which one to go back to
        *((Moment(fact, 2 * fact + 1), Moment(fact, 7)) for fact in range(3)),  # searching it, or back at it
    ),
)
