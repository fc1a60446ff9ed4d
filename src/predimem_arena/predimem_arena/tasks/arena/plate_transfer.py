"""arena/25: move two items to the other plate, where they stand as if they had started there."""

from predimem_arena.sim.items import BUTTER, CHEESE
from predimem_arena.tasks import shared_scenes
from predimem_arena.tasks.steps import move
from predimem_arena.tasks.task import Moment, Story, Task

_FAR, _NEAR = 0, 1


def _story(source: str, target: str, near: str, far: str) -> Story:
    return Story(
        fact=f"both start on the {source}, the {near} nearer",
        instruction="Move both items to the other plate, the nearer one first.",
        steps=(*move(near, "on", target), *move(far, "on", target)),
        starts={near: (source, _NEAR), far: (source, _FAR)},
    )


TASK = Task(
    name="arena/25",
    category="transferring",
    summary="Move the butter and the cheese from one plate to the other, the nearer one first.",
    scene=shared_scenes.two_plates(BUTTER, CHEESE),
    stories=tuple(
        _story(source, target, near, far)
        for source, target in (("left plate", "right plate"), ("right plate", "left plate"))
        for near, far in (("butter", "cheese"), ("cheese", "butter"))
    ),
    time_limit=35.0,
    # Story 3 - f is story f played backwards, so every moment has a double.
    decisions=tuple((Moment(fact, due), Moment(3 - fact, 4 - due)) for fact in (0, 1) for due in range(5)),
)
