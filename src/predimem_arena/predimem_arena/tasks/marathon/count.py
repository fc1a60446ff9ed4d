"""marathon/count: count the pours into two mugs over many instructions, and then make up a total that was set first."""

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
_MOST = len(ORDINALS)  # pours in one instruction


class _Bar(StoryBuilder):
    def __init__(self, tray: str) -> None:
        super().__init__(_SCENE, {"milk": ("drainer", 0), "butter": (tray, 0)})
        self.poured: dict[str, dict[int, int]] = {mug: {} for mug in _MUGS}  # how often, by part

    def pour(self, mug: str, times: int) -> None:
        if not self.parts or _asking(mug, times) != self.parts[-1].instruction:
            self.add("")
            self._set(len(self.parts) - 1, mug, times)

    def pour_once_more(self, mug: str, draws: Draws) -> None:
        """In any part so far that has room, and that then still differs from its neighbours."""
        roomy = [
            index
            for index, times in self.poured[mug].items()
            if times < _MOST and times + 1 not in (self.poured[mug].get(index - 1), self.poured[mug].get(index + 1))
        ]
        index = draws.one_of(roomy or [min(self.poured[mug])])
        self._set(index, mug, self.poured[mug][index] + 1)

    def _set(self, index: int, mug: str, times: int) -> None:
        self.poured[mug][index] = times
        steps = Pick("milk"), *pours("milk", mug, times), Put("milk", "in", "drainer")
        notes = dict.fromkeys(range(2, times + 2), (f"{mug}: -1",))
        self.amend(index, instruction=_asking(mug, times), steps=steps, notes=notes)

    def ask(self, mug: str, times: int) -> str:
        """Its first instruction sets the total, and the last asks to make it up. Returns the hidden fact."""
        total, first = sum(self.poured[mug].values()) + times, min(self.poured[mug])
        told, notes = f"The {mug} is to get {total} pours in all.", {0: (f"{mug}: {total}",), **self.parts[first].notes}
        self.amend(first, instruction=f"{told} {self.parts[first].instruction}", notes=notes)
        self.add("", question=True)
        self._set(len(self.parts) - 1, mug, times)
        self.amend(-1, instruction=f"Pour milk into the {mug} until it has had its {total} pours, then put it back.")
        return f"the {mug} lacks {times} of {total} pours"


def _asking(mug: str, times: int) -> str:
    return f"Pour milk {TIMES[times - 1]} into the {mug}, then put it back."


def _write(draws: Draws, seconds: float, twin: bool) -> Story:
    story = _Bar(draws.one_of(_TRAYS))
    for mug in draws.shuffled(_MUGS):
        story.pour(mug, 1)
    gap = Gap(story, seconds, draws)
    for _ in gap.chores(reserve=25.0):
        if draws.chance(0.25):
            tray = next(tray for tray in _TRAYS if tray != story.place_of("butter"))
            story.add(f"Put the butter on the {tray}.", move("butter", "on", tray))
        else:
            story.pour(draws.one_of(_MUGS), draws.one_of((1, 1, 1, 2, 2, 3, 4)))
    # What the questions will not ask for is poured earlier, so that a total says nothing of how many are left.
    left = {mug: draws.shuffled(range(1, _MOST + 1))[twin] for mug in draws.shuffled(_MUGS)}
    for mug, times in left.items():
        for _ in range(_MOST - times):
            story.pour_once_more(mug, draws)
    return gap.finish("; ".join([story.ask(mug, times) for mug, times in left.items()]))


MARATHON = Marathon("count", "counting", "Count the pours into two mugs, and {} make up each total.", _SCENE, _write)
