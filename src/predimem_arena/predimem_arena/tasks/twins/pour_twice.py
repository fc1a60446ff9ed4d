"""twins/pour-twice: exactly two pours, into the cup that the person pointed at."""

from itertools import combinations

from predimem_arena.sim import furniture
from predimem_arena.sim.items import BOTTLE
from predimem_arena.sim.kinematics import LEFT
from predimem_arena.sim.person import acts
from predimem_arena.sim.person.show import Show
from predimem_arena.sim.scene import Area, Prop, Scene
from predimem_arena.tasks.steps import Pick, Pour, Put, WatchPerson
from predimem_arena.tasks.task import Moment, Story, Task

_SCENE = Scene(
    (
        furniture.mug("left cup", Area((0.39, 0.49), (0.02, 0.12), yaw=0.6)),
        furniture.mug("right cup", Area((-0.02, 0.02), (-0.2, -0.17), yaw=0.6, around="left cup")),
        furniture.tray("tray", Area((0.24, 0.34), (-0.02, 0.08))),
    ),
    (Prop(BOTTLE, LEFT),),
    person=(acts.SKIN,),
)


def _story(cup: str) -> Story:
    pours = (Pour("bottle", cup, number) for number in (1, 2))
    return Story(
        fact=f"the person points at the {cup}",
        instruction="Pour twice into the cup that the person points at, then put the bottle back on the tray.",
        steps=(WatchPerson(), Pick("bottle"), *pours, Put("bottle", "on", "tray")),
        starts={"bottle": ("tray", 0)},
        show=Show(acts.WAITING[:1], lambda: (*acts.point_at(cup), *acts.leave(1))),
    )


TASK = Task(
    name="twins/pour-twice",
    category="counting",
    summary="Pour exactly twice into the cup that a person pointed at.",
    scene=_SCENE,
    stories=(_story("left cup"), _story("right cup")),
    time_limit=45.0,
    decisions=(
        *combinations([Moment(0, due) for due in (2, 3, 4)], 2),  # holding the bottle after any number of pours
        *((Moment(0, due), Moment(1, due)) for due in (2, 3)),  # for either cup
        (Moment(0, 1), Moment(0, 5)),  # before picking it up, and at the end
    ),
    ambiguous=frozenset(Moment(fact, due) for fact in range(2) for due in range(1, 6)),
)
