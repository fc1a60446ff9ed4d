"""twins/brush-plates: brush three like plates in order, though a person swaps two of them after the first."""

from collections.abc import Iterator
from itertools import combinations

from predimem_arena.scoring.events import brushed
from predimem_arena.sim import furniture
from predimem_arena.sim.kinematics import RIGHT
from predimem_arena.sim.person import acts
from predimem_arena.sim.person.show import Gesture, Show
from predimem_arena.sim.scene import Area, Prop, Scene
from predimem_arena.snapshot import Snapshot
from predimem_arena.tasks.steps import Pick, Put, WatchPerson
from predimem_arena.tasks.task import Moment, Story, Task
from predimem_arena.tasks.twins import things
from predimem_arena.tasks.twins.steps import Brush
from predimem_arena.tasks.twins.things import MATS, PAIRS, SIDES

_PLATES = ("plate 1", "plate 2", "plate 3")  # as they start, from the left
_SCENE = Scene(
    (
        things.mats(Area((0.35, 0.45), (-0.05, 0.05), yaw=0.1)),
        furniture.tray("tray", Area((-0.15, -0.14), (-0.11, -0.08), around="mats")),
    ),
    (Prop(things.BRUSH, RIGHT), *(Prop(things.dish(name), RIGHT) for name in _PLATES)),
    person=(acts.SKIN, acts.SKIN),
)


def _brushing(now: Snapshot) -> bool:
    return brushed(now, "brush") is not None


def _script(left: int, right: int) -> Iterator[Gesture]:
    yield Gesture(1.5, acts.WAITING)  # while the arm draws back
    yield from acts.swap(_SCENE.items[_PLATES[0]], MATS[left], MATS[right], speed=0.75)
    yield from acts.leave(2)


def _story(order: tuple[str, ...], pair: tuple[int, int]) -> Story:
    row = things.swapped(_PLATES, pair)
    sides = [SIDES[_PLATES.index(order[0])], *(SIDES[row.index(plate)] for plate in order[1:])]
    first, *others = (Brush(order[n], sides[n], n + 1, last=n == 2) for n in range(3))
    way = "left to right" if order == _PLATES else "right to left"
    return Story(
        fact=f"from {way}; the {SIDES[pair[0]]} and the {SIDES[pair[1]]} plate are swapped",
        instruction=f"Brush each plate once, from {way} as they stand at first, then put the brush back on the tray.",
        steps=(Pick("brush"), first, WatchPerson(), *others, Put("brush", "on", "tray")),
        starts={"brush": ("tray", 0)} | {plate: (mat, 0) for plate, mat in zip(_PLATES, MATS, strict=True)},
        show=Show(acts.WAITING, lambda: _script(*pair), dict(zip(row, MATS, strict=True)), cue=_brushing),
    )


TASK = Task(
    name="twins/brush-plates",
    category="sequence",
    summary="Brush three like plates in order, while a person swaps two of them.",
    scene=_SCENE,
    stories=tuple(_story(order, pair) for order in (_PLATES, _PLATES[::-1]) for pair in PAIRS),
    time_limit=55.0,
    decisions=(
        # The second and the third plate, after each swap.
        *(pair for due in (3, 4) for pair in combinations([Moment(fact, due) for fact in range(3)], 2)),
        *combinations([Moment(0, due) for due in (3, 4, 5)], 2),  # how many are done
    ),
    ambiguous=frozenset(Moment(fact, due) for fact in range(6) for due in (3, 4, 5)),
)
