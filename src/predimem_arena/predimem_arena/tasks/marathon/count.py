"""marathon/count: count the pours into two mugs over many instructions, and then make up a total that was set first."""

from collections import Counter

from predimem_arena.sim import furniture
from predimem_arena.sim.items import BUTTER, COLOURS, MILK
from predimem_arena.sim.kinematics import LEFT, RIGHT
from predimem_arena.sim.scene import Area, Prop, Scene
from predimem_arena.tasks.arena.pouring import TIMES, pours
from predimem_arena.tasks.builder import StoryBuilder
from predimem_arena.tasks.marathon.declaring import Draws, Gap, Marathon
from predimem_arena.tasks.steps import ORDINALS, Pick, Put, move
from predimem_arena.tasks.task import Story

_MUGS, _TRAYS = ("red mug", "yellow mug"), ("left tray", "right tray")
_SCENE = Scene(
    (
        furniture.drainer("drainer", Area((0.35, 0.45), (-0.19, -0.09))),
        furniture.mug(_MUGS[0], Area((0.3, 0.4), (0.03, 0.13), yaw=0.4)),
        furniture.mug(_MUGS[1], Area((0.46, 0.56), (0.02, 0.12), yaw=0.4), COLOURS["yellow"]),
        furniture.tray(_TRAYS[0], Area((0.2, 0.3), (0.05, 0.15))),
        furniture.tray(_TRAYS[1], Area((0.2, 0.3), (-0.14, -0.04))),
    ),
    (Prop(MILK, RIGHT), Prop(BUTTER, LEFT)),
    in_parts=True,
)
_LEFT_OVER = range(1, len(ORDINALS) + 1)


def _asking(mug: str, times: int) -> str:
    return f"Pour milk {TIMES[times - 1]} into the {mug}, then put it back."


def _write(draws: Draws, seconds: float, twin: bool) -> Story:
    story = StoryBuilder(_SCENE, {"milk": ("drainer", 0), "butter": (draws.one_of(_TRAYS), 0)})
    totals: Counter[str] = Counter()

    def pour(mug: str, times: int, text: str, *, question: bool = False) -> None:
        totals[mug] += times
        steps = Pick("milk"), *pours("milk", mug, times), Put("milk", "in", "drainer")
        story.add(text, steps, notes=dict.fromkeys(range(2, times + 2), (f"{mug}: -1",)), question=question)

    first = {mug: draws.one_of((1, 2, 3)) for mug in draws.shuffled(_MUGS)}
    left = {mug: draws.one_of(_LEFT_OVER) for mug in draws.shuffled(_MUGS)}
    if twin and left[mug := next(iter(left))] > 1:
        first[mug], left[mug] = first[mug] + 1, left[mug] - 1
    for mug, times in first.items():
        pour(mug, times, "")
    gap = Gap(story, seconds, draws)
    for _ in gap.chores(reserve=15.0):
        mug, times = draws.one_of(_MUGS), draws.one_of((1, 1, 2, 3))
        if draws.chance(0.25):
            tray = next(tray for tray in _TRAYS if tray != story.place_of("butter"))
            story.add(f"Put the butter on the {tray}.", move("butter", "on", tray))
        elif (text := _asking(mug, times)) != story.parts[-1].instruction:
            pour(mug, times, text)
    for mug, times in left.items():
        text = f"Pour milk into the {mug} until it has had its {totals[mug] + times} pours, then put it back."
        pour(mug, times, text, question=True)
    for index, (mug, times) in enumerate(first.items()):
        text = f"The {mug} is to get {totals[mug]} pours in all. {_asking(mug, times)}"
        story.amend(index, instruction=text, notes={0: (f"{mug}: {totals[mug]}",), **story.parts[index].notes})
    return gap.finish("; ".join(f"the {mug} lacks {times} of {totals[mug]} pours" for mug, times in left.items()))


MARATHON = Marathon("count", "counting", "Count the pours into two mugs, and {} make up each total.", _SCENE, _write)
