"""twins/transfer: each arm moves one thing to the other plate, where it stands as if it had started there."""

from predimem_arena.sim import furniture
from predimem_arena.sim.kinematics import LEFT, RIGHT
from predimem_arena.sim.scene import Area, Prop, Scene
from predimem_arena.tasks.steps import move
from predimem_arena.tasks.task import Moment, Story, Task
from predimem_arena.tasks.twins.things import CARROT, WATERMELON

_FAR, _NEAR = 0, 1
_SCENE = Scene(
    (
        furniture.plate("left plate", Area((0.28, 0.38), (0.04, 0.14), yaw=0.12)),
        furniture.plate("right plate", Area((0.28, 0.38), (-0.14, -0.04), yaw=0.12)),
    ),
    (Prop(WATERMELON, LEFT), Prop(CARROT, RIGHT)),
)


def _story(source: str, target: str, near: str, far: str) -> Story:
    return Story(
        fact=f"both start on the {source}, the {near} nearer",
        instruction="Move the watermelon and the carrot to the other plate, the nearer one first.",
        steps=(*move(near, "on", target), *move(far, "on", target)),
        starts={near: (source, _NEAR), far: (source, _FAR)},
    )


TASK = Task(
    name="twins/transfer",
    category="transferring",
    summary="Move a watermelon and a carrot from one plate to the other, one with each arm.",
    scene=_SCENE,
    stories=tuple(
        _story(source, target, near, far)
        for source, target in (("left plate", "right plate"), ("right plate", "left plate"))
        for near, far in (("watermelon", "carrot"), ("carrot", "watermelon"))
    ),
    time_limit=35.0,
    # Story 3 - f is story f played backwards, so every moment has a double.
    decisions=tuple((Moment(fact, due), Moment(3 - fact, 4 - due)) for fact in (0, 1) for due in range(5)),
)
