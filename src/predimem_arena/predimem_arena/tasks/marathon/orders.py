"""marathon/orders: serve guests whose wishes refer to earlier ones. Three come back long after they last ordered."""

from dataclasses import replace

from predimem_arena.tasks.arena.transfers import CABINETS, THREE_ON_CABINETS
from predimem_arena.tasks.builder import StoryBuilder
from predimem_arena.tasks.marathon.declaring import Draws, Gap, Marathon
from predimem_arena.tasks.steps import move
from predimem_arena.tasks.task import Story

_SCENE = replace(THREE_ON_CABINETS, in_parts=True)
_ITEMS = tuple(_SCENE.items)
_GUESTS = ("Anna", "Ben", "Carla", "David", "Emma")
_BACK = "Move it back."


def scattered(draws: Draws) -> dict[str, tuple[str, int]]:
    starts: dict[str, tuple[str, int]] = {}
    for item in draws.shuffled(_ITEMS):
        cabinet = draws.one_of(CABINETS)
        starts[item] = cabinet, sum(cabinet == taken for taken, _ in starts.values())
    return starts


def opposite(cabinet: str) -> str:
    return CABINETS[1 - CABINETS.index(cabinet)]


class _Counter(StoryBuilder):
    def __init__(self, draws: Draws) -> None:
        super().__init__(_SCENE, scattered(draws))
        self.wishes: dict[str, str] = {}
        self._last = ""

    def order(self, guest: str, item: str) -> None:
        self._serve(f"{guest} wants the {item}. Move it across.", item, guest)

    def copy(self, guest: str, other: str) -> None:
        self._serve(f"{guest} wants the same as {other}. Move it across.", self.wishes[other], guest)

    def again(self, guest: str, *, question: bool = False) -> None:
        self._serve(f"{guest} wants the same again. Move it across.", self.wishes[guest], guest, question=question)

    def back(self) -> None:
        self._serve(_BACK, self._last)

    def _serve(self, text: str, item: str, guest: str = "", *, question: bool = False) -> None:
        if self.parts and text == self.parts[-1].instruction:
            return
        wish = (f"{guest.lower()}: {item}",) if guest and self.wishes.get(guest) != item else ()
        notes = {0: wish, 1: (f"last: {item}",) if item != self._last else ()}
        self.add(text, move(item, "on", opposite(self.place_of(item))), notes=notes, question=question)
        self._last = item
        if guest:
            self.wishes[guest] = item


def _write(draws: Draws, seconds: float, twin: bool) -> Story:
    story, guests = _Counter(draws), draws.shuffled(_GUESTS)
    asked, regulars = guests[:3], guests[3:]
    first = draws.shuffled(asked)
    if twin:  # the same moves, for other names
        first = [{asked[0]: asked[1], asked[1]: asked[0]}.get(guest, guest) for guest in first]
    for guest in first:
        if draws.chance(0.25):
            story.order(other := draws.one_of(regulars), draws.one_of(_ITEMS))
            story.copy(guest, other)
            continue
        if draws.chance(0.25):  # and then has a change of mind
            story.order(guest, draws.one_of(_ITEMS))
        story.order(guest, draws.one_of(_ITEMS))
    gap = Gap(story, seconds, draws)
    served: set[str] = set()  # only what was ordered in the gap is repeated in it, so that it shows no older wish
    for _ in gap.chores(reserve=10.0):
        guest, other = draws.shuffled(regulars)
        if served and draws.chance(0.15):
            story.back()
        elif guest in served and draws.chance(0.4):
            story.again(guest)
        elif other in served and draws.chance(0.3):
            story.copy(guest, other)
            served.add(guest)
        else:
            story.order(guest, draws.one_of(_ITEMS))
            served.add(guest)
    for guest in asked:
        story.again(guest, question=True)
    return gap.finish(", ".join(f"{guest} had the {story.wishes[guest]}" for guest in asked))


def _drill(draws: Draws, seconds: float) -> Story:
    """In a short gap, a guest nearly always copies the last order. The other wishes come too, or they would fade."""
    story, guests = _Counter(draws), draws.shuffled(_GUESTS)
    for guest, item in zip(guests, draws.shuffled(_ITEMS), strict=False):
        story.order(guest, item)
    gap = Gap(story, seconds, draws)
    for _ in gap.chores(reserve=0.0):
        guest, other = draws.one_of([guest, guest, *guests]), draws.one_of(list(story.wishes))
        if draws.chance(0.22):
            story.back()
        elif draws.chance(0.12):
            story.again(other)
        elif guest != other and len({*story.wishes.values()}) > 1 and draws.chance(0.85):
            story.copy(guest, other)
        else:
            story.order(guest, draws.one_of(_ITEMS))
    story.again(guest := draws.one_of(list(story.wishes)), question=True)
    return gap.finish(f"{guest} had the {story.wishes[guest]}")


MARATHON = Marathon("orders", "sequence", "Serve five guests, of whom three want the same again {}.", _SCENE, _write)
DRILL = MARATHON.drill(_drill, "Serve guests who mostly copy each other's earlier orders.")
