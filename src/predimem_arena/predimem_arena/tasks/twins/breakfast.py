"""twins/breakfast: a person makes a breakfast and clears it away, and then the robot makes the same."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import permutations

from predimem_arena.sim import furniture
from predimem_arena.sim.items import BOTTLE
from predimem_arena.sim.kinematics import LEFT, RIGHT
from predimem_arena.sim.person import acts
from predimem_arena.sim.person.show import Gesture, Show
from predimem_arena.sim.scene import Area, Prop, Scene
from predimem_arena.tasks.steps import ORDINALS, Pick, Pour, Put, Step, WatchPerson, move
from predimem_arena.tasks.task import Moment, Story, Task
from predimem_arena.tasks.twins import things

_FOODS = {"egg": ("left board", 0), "ham": ("left board", 1), "bread": ("right board", 0), "apple": ("right board", 1)}
_STARTS = _FOODS | {"bottle": ("tray", 0)}
_FRIED = ("egg", "ham")
_FRYING_SECONDS = 8.0


def _beside(x: float, y: float, yaw: float = 0.1) -> Area:
    return Area((x - 0.005, x + 0.005), (y - 0.005, y + 0.005), yaw, around="plate")


_SCENE = Scene(
    (
        things.platter("plate", Area((0.36, 0.46), (-0.05, 0.05), yaw=0.1)),
        things.pan("pan", _beside(0.0, 0.185)),
        things.board("left board", _beside(-0.165, 0.093)),
        things.board("right board", _beside(-0.165, -0.093)),
        furniture.tray("tray", _beside(0.0, -0.195)),
        furniture.mug("cup", _beside(0.17, -0.06)),
    ),
    (
        *(Prop(food, LEFT) for food in (things.EGG, things.HAM)),
        *(Prop(item, RIGHT) for item in (things.BREAD, things.APPLE, BOTTLE)),
    ),
    person=(acts.SKIN, acts.GLOVE),
)


def _carry(name: str, source: acts.Spot, target: acts.Spot, *, matters: bool = True) -> Iterator[Gesture]:
    yield from acts.take(_SCENE.items[name], source)
    yield from acts.set_down(_SCENE.items[name], target, matters=matters)


def _cooking(order: tuple[str, ...], pours: int) -> Iterator[Gesture]:
    for slot, food in enumerate(order):
        if food in _FRIED:
            *to_pan, rise = _carry(food, _FOODS[food], ("pan", 0))
            yield from (*to_pan, rise, Gesture(_FRYING_SECONDS, rise.hands, rise.labels))
        *carrying, rise = _carry(food, ("pan", 0) if food in _FRIED else _FOODS[food], ("plate", slot))
        yield from (*carrying, replace(rise, note=f"{ORDINALS[slot]}: {food}"))
    yield from acts.take(BOTTLE, _STARTS["bottle"])
    for number in range(1, pours + 1):
        for gesture in acts.pour(BOTTLE, "cup"):
            yield gesture if gesture.keep is None else replace(gesture, note=f"person pours: {number}")
    yield from acts.set_down(BOTTLE, _STARTS["bottle"], matters=False)


def _clearing(order: tuple[str, ...]) -> Iterator[Gesture]:
    for food, start in _FOODS.items():
        yield from _carry(food, ("plate", order.index(food)), start, matters=False)


def _with_hand(hand: int, gestures: Iterable[Gesture]) -> Iterator[Gesture]:
    """The other hand leaves, or stays away."""
    for gesture in gestures:
        yield replace(gesture, hands=(acts.AWAY[0], *gesture.hands) if hand else (*gesture.hands, acts.AWAY[1]))


def _script(order: tuple[str, ...], pours: int) -> Iterator[Gesture]:
    yield from _with_hand(0, _cooking(order, pours))
    # A gloved hand clears away, so that no frame of that can be taken for a step of the recipe.
    yield from _with_hand(1, _clearing(order))
    yield from acts.leave(2)


def _story(order: tuple[str, ...], pours: int) -> Story:
    steps: list[Step] = [WatchPerson()]
    for food in order:
        steps += (*(move(food, "in", "pan") if food in _FRIED else ()), *move(food, "on", "plate"))
    steps += (Pick("bottle"), *(Pour("bottle", "cup", n + 1) for n in range(pours)), Put("bottle", "on", "tray"))
    leaves = {item: place for item, (place, _) in _STARTS.items()}
    return Story(
        fact=f"{', '.join(order)}; pour {('once', 'twice')[pours - 1]}",
        instruction="Watch the person make breakfast, then make it in the same way.",
        steps=tuple(steps),
        starts=_STARTS,
        show=Show((acts.WAITING[0], acts.AWAY[1]), lambda: _script(order, pours), leaves),
    )


_RECIPES = [(order, pours) for order in permutations(_FOODS) for pours in (1, 2)]
_ONE = _RECIPES.index((("bread", "egg", "apple", "ham"), 1))
_OTHER = _RECIPES.index((("egg", "ham", "apple", "bread"), 1))
_STORIES = tuple(_story(order, pours) for order, pours in _RECIPES)


def _ambiguous(story: Story) -> Iterator[int]:
    """The moments of each kind in `decisions`: the first pick, holding what is fried, and all from the drink on."""
    texts = [step.text for step in story.steps]
    yield 1
    yield from (due + later for due, text in enumerate(texts) if text.endswith("in the pan") for later in (0, 2))
    yield from range(texts.index("pick up the bottle"), len(texts) + 1)


TASK = Task(
    name="twins/breakfast",
    category="sequence",
    summary="Watch a person make breakfast and clear it away, then make it in the same order.",
    scene=_SCENE,
    stories=_STORIES,
    time_limit=320.0,
    decisions=(
        (Moment(_ONE, 1), Moment(_OTHER, 1)),  # what comes first
        (Moment(_ONE, 4), Moment(_ONE, 6)),  # holding the egg, before and after it is fried
        (Moment(_ONE, 14), Moment(_ONE, 15)),  # holding the bottle, before and after a pour
        (Moment(_ONE, 15), Moment(_ONE + 1, 15)),  # whether one pour is all
        (Moment(_ONE, 13), Moment(_ONE, 16)),  # before the drink, and at the end
    ),
    ambiguous=frozenset(Moment(fact, due) for fact, story in enumerate(_STORIES) for due in _ambiguous(story)),
)
