"""marathon/fetch: bring back an item that was put away long ago, and that the person may have moved.

The gap's work uses another item and one other drawer. To open a second would show where the item is, or is not.
"""

from predimem_arena.sim import furniture
from predimem_arena.sim.items import BUTTER, PUDDING
from predimem_arena.sim.kinematics import LEFT, RIGHT
from predimem_arena.sim.person import acts, visits
from predimem_arena.sim.person.visits import Carry, Slide
from predimem_arena.sim.scene import Area, Prop, Scene
from predimem_arena.tasks.builder import StoryBuilder
from predimem_arena.tasks.marathon.declaring import WATCH_THE_PERSON, Draws, Gap, Marathon
from predimem_arena.tasks.shared_scenes import DRAWERS, INNER, OUTER
from predimem_arena.tasks.steps import Close, Open, move
from predimem_arena.tasks.task import Story

_TRAYS = ("left tray", "right tray")
_SCENE = Scene(
    (
        furniture.dresser("cabinet", Area((0.48, 0.58), (-0.03, 0.07), yaw=0.1), LEFT),
        furniture.tray(_TRAYS[0], INNER, 0.05),
        furniture.tray(_TRAYS[1], OUTER, 0.05),
    ),
    (Prop(BUTTER, RIGHT), Prop(PUDDING, RIGHT)),
    person=(acts.SKIN,),
    person_yaw=visits.BESIDE,
    in_parts=True,
)


class _Kitchen(StoryBuilder):
    def __init__(self, draws: Draws, trays: list[str]) -> None:
        super().__init__(_SCENE, {item: (tray, 0) for item, tray in zip(_SCENE.items, trays, strict=True)})
        self._draws, self._trays = draws, trays
        self.homes: dict[str, str] = {}  # of each item that the robot has put away: the tray that it came from

    def free(self, places: list[str]) -> list[str]:
        return [place for place in places if (place, 0) not in self.spots.values()]

    def hidden(self, item: str) -> bool:
        return self.place_of(item) in DRAWERS

    def stow(self, item: str, drawer: str) -> None:
        self.homes[item] = self.place_of(item)
        steps = Open(drawer), *move(item, "in", drawer), Close(drawer)
        notes = {0: (f"{item} from: {self.homes[item]}",), 3: (f"{item}: {drawer}",)}
        self.add(f"Put the {item} in the {drawer}.", steps, notes=notes)

    def bring(self, item: str, tray: str | None = None, *, question: bool = False) -> None:
        """With no tray, to where it came from."""
        text = f"Put the {item} on the {tray}." if tray else f"Put the {item} back on the tray that you took it from."
        steps, drawer = move(item, "on", tray or self.homes[item]), self.place_of(item)
        self.homes.pop(item, None)
        if self.hidden(item):
            self.add(text, (Open(drawer), *steps, Close(drawer)), notes={2: (f"{item}:",)}, question=question)
        else:
            self.add(text, steps)

    def person_moves(self, item: str, *places: str) -> None:
        done: list[Carry | Slide] = []
        for source, target in zip((self.place_of(item), *places), places, strict=False):
            drawer = [place for place in (source, target) if place in DRAWERS][:1]
            done += (*(Slide(d, out=True) for d in drawer), Carry(item, source, target))
            done += (Slide(d, out=False) for d in drawer)
        self.add(WATCH_THE_PERSON, person=done)

    def chore(self, item: str, drawers: list[str]) -> None:
        draws, trays = self._draws, self.free(self._trays)
        if not self.parts[-1].show and draws.chance(0.35):
            self.person_moves(item, draws.one_of([self.place_of(item), *trays, *trays, *self.free(drawers) * 3]))
        elif not self.hidden(item) and draws.chance(0.75):
            self.stow(item, draws.one_of(self.free(drawers)))
        elif self.hidden(item) and self.homes.get(item) in trays and draws.chance(0.6):
            self.bring(item)
        else:
            self.bring(item, draws.one_of(trays))


def _write(draws: Draws, seconds: float, twin: bool) -> Story:
    (item, other), (work, *drawers) = draws.shuffled(list(_SCENE.items)), draws.shuffled(DRAWERS)
    trays = draws.shuffled(_TRAYS)
    mirrored = draws.one_of([drawers, trays])
    if twin:
        mirrored.reverse()
    story = _Kitchen(draws, trays)
    if draws.chance(0.4):
        story.stow(item, draws.one_of([work, *drawers]))
        story.bring(item, story.free(trays)[0] if draws.chance(0.4) else None)
    # The other item goes first, so that neither its tray nor the first picture tells which tray this one came from.
    story.stow(other, work)
    if (home := draws.one_of(trays)) != story.place_of(item):
        story.bring(item, home)
    story.stow(item, drawers[0])
    if moved := draws.chance(0.5):
        story.person_moves(item, draws.one_of(trays), drawers[1])
    gap = Gap(story, seconds, draws)
    for _ in gap.chores(reserve=35.0):
        story.chore(other, [work])
    if not story.hidden(other):
        story.stow(other, work)
    fact = f"the {item} came from the {home}, and {'was moved to' if moved else 'is in'} the {story.place_of(item)}"
    story.bring(item, question=True)
    return gap.finish(fact)


def _drill(draws: Draws, seconds: float) -> Story:
    """The person comes before each of the robot's chores, and often leaves the item where it was."""
    (item, other), (work, drawer, _) = draws.shuffled(list(_SCENE.items)), draws.shuffled(DRAWERS)
    story = _Kitchen(draws, trays := draws.shuffled(_TRAYS))
    story.stow(other, work)
    story.stow(item, drawer)
    gap = Gap(story, seconds, draws)
    for _ in gap.chores(reserve=25.0):
        story.person_moves(other, draws.one_of([story.place_of(other), *story.free(trays), *story.free([work])]))
        if story.hidden(other) or draws.chance(0.4):
            story.chore(other, [work])
        else:
            story.bring(other, draws.one_of(story.free(trays)))
    if not story.hidden(other):
        story.stow(other, work)
    story.bring(item, question=True)
    return gap.finish(f"the {item} is in the {drawer}")


MARATHON = Marathon("fetch", "occlusion", "Put an item away, and {} bring it back to its tray.", _SCENE, _write)
DRILL = MARATHON.drill(_drill, "Put an item away and fetch it, while the person keeps moving it.")
