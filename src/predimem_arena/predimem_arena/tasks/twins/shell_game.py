"""twins/shell-game: a person shows a ball under one of three like cups, and shuffles them."""

from collections.abc import Iterator
from functools import reduce
from itertools import combinations, pairwise, product

from predimem_arena.sim.kinematics import RIGHT
from predimem_arena.sim.person import acts
from predimem_arena.sim.person.show import Gesture, Show
from predimem_arena.sim.scene import Area, Prop, Scene
from predimem_arena.tasks.steps import WatchPerson
from predimem_arena.tasks.task import Moment, Story, Task
from predimem_arena.tasks.twins import things
from predimem_arena.tasks.twins.steps import Lift
from predimem_arena.tasks.twins.things import MATS, PAIRS, SIDES

NAME = "twins/shell-game"
SPEEDS = (0.5, 1.5, 2.0, 3.0)  # of the variants, as multiples of the task's

_CUPS: tuple[str, ...] = ("cup 1", "cup 2", "cup 3")  # as they start, from the left
_SCENE = Scene(
    (things.mats(Area((0.33, 0.43), (-0.05, 0.05), yaw=0.1)),),
    (*(Prop(things.cup(name), RIGHT) for name in _CUPS), Prop(things.BALL, RIGHT)),
    person=(acts.SKIN, acts.SKIN),
)
# No swap undoes the one before. The ball ends under each cup equally often, wherever it starts.
_SHUFFLES = [swaps for swaps in product(PAIRS, repeat=3) if all(one != other for one, other in pairwise(swaps))]


def _script(start: int, swaps: tuple[tuple[int, int], ...], speed: float) -> Iterator[Gesture]:
    cup = _SCENE.items[_CUPS[start]]
    yield from acts.peek(cup, (MATS[start], 0), hand=int(start == 2))
    for left, right in swaps:
        yield from acts.swap(cup, MATS[left], MATS[right], speed)
    yield from acts.leave(2)


def _story(start: int, swaps: tuple[tuple[int, int], ...], speed: float) -> Story:
    row = reduce(things.swapped, swaps, _CUPS)
    end = row.index(_CUPS[start])
    leaves = {"ball": MATS[end], **dict(zip(row, MATS, strict=True))}
    shuffle = ", ".join(f"{SIDES[left]} and {SIDES[right]}" for left, right in swaps)
    return Story(
        fact=f"the ball starts under the {SIDES[start]} cup; swaps: {shuffle}",
        instruction="Watch the shuffle, then lift the cup that hides the ball.",
        steps=(WatchPerson(), Lift(_CUPS[start], SIDES[end], "ball")),
        starts={"ball": (MATS[start], 0)} | {name: (mat, 0) for name, mat in zip(_CUPS, MATS, strict=True)},
        show=Show(acts.WAITING, lambda: _script(start, swaps, speed), leaves),
    )


def _task(name: str, speed: float) -> Task:
    stories = tuple(_story(start, swaps, speed) for start in range(3) for swaps in _SHUFFLES)
    # One shuffle from each start, and from one start a shuffle for each end.
    starts = range(0, len(stories), len(_SHUFFLES))
    ends = {story.steps[-1].text: fact for fact, story in reversed(list(enumerate(stories[: len(_SHUFFLES)])))}
    return Task(
        name=name,
        category="occlusion",
        summary=f"Lift the cup that hides the ball, after three swaps of {acts.SWAP_SECONDS / speed:.1f} s each.",
        scene=_SCENE,
        stories=stories,
        time_limit=round(22.8 + 3 * acts.SWAP_SECONDS / speed, 1),
        decisions=tuple(
            (Moment(one, 1), Moment(other, 1))
            for facts in (starts, sorted(ends.values()))
            for one, other in combinations(facts, 2)
        ),
        drawn_as=NAME,
        ambiguous=frozenset(Moment(fact, 1) for fact in range(len(stories))),
    )


TASK = _task(NAME, 1.0)
VARIANTS = tuple(_task(f"{NAME}-x{speed:g}", speed) for speed in SPEEDS)
