"""arena/10: pour as often as the instruction says, though a pour leaves no trace."""

from itertools import combinations

from predimem_arena.sim.items import BOTTLE
from predimem_arena.tasks import shared_scenes
from predimem_arena.tasks.steps import Pick, Pour, Put
from predimem_arena.tasks.task import Moment, Story, Task

_TIMES = ("once", "twice", "three times")


def _story(count: int) -> Story:
    times = _TIMES[count - 1]
    pours = (Pour("bottle", "mug", number + 1) for number in range(count))
    return Story(
        fact=f"pour {times}",
        instruction=f"Pour from the bottle into the mug {times}, then put the bottle back on the tray.",
        steps=(Pick("bottle"), *pours, Put("bottle", "on", "tray")),
        starts={"bottle": ("tray", 0)},
    )


TASK = Task(
    name="arena/10",
    category="counting",
    summary="Pour into the mug one, two or three times, then put the bottle back.",
    scene=shared_scenes.tray_and_mug(BOTTLE),
    stories=tuple(_story(count) for count in (1, 2, 3)),
    time_limit=45.0,
    decisions=(
        # Holding the bottle after any number of pours.
        *(pair for fact in range(3) for pair in combinations([Moment(fact, due) for due in range(1, fact + 3)], 2)),
        *((Moment(fact, 0), Moment(fact, fact + 3)) for fact in range(3)),  # the start and the end
    ),
)
