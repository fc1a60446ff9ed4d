"""marathon/recover: move items while grasps slip and the person undoes steps, then restore how they first stood."""

from dataclasses import replace
from itertools import product

from predimem_arena.sim.person import acts
from predimem_arena.sim.person.visits import Carry
from predimem_arena.tasks.arena.transfers import CABINETS, THREE_ON_CABINETS
from predimem_arena.tasks.builder import StoryBuilder
from predimem_arena.tasks.marathon.declaring import Draws, Gap, Marathon
from predimem_arena.tasks.marathon.orders import opposite, scattered
from predimem_arena.tasks.steps import Step, move
from predimem_arena.tasks.task import Story

_SCENE = replace(THREE_ON_CABINETS, person=(acts.SKIN,), in_parts=True)
_ITEMS = tuple(_SCENE.items)
_LAYOUTS = [dict(zip(_ITEMS, places, strict=True)) for places in product(CABINETS, repeat=len(_ITEMS))]
_QUESTION = "Put the {}, the {} and the {}, in that order, where they belong.".format(*_ITEMS)


def _misplaced(story: StoryBuilder, layout: dict[str, str]) -> list[str]:
    return [item for item in _ITEMS if story.place_of(item) != layout[item]]


def _carry(story: StoryBuilder, item: str) -> tuple[str, tuple[Step, ...]]:
    target = opposite(story.place_of(item))
    text, steps = f"Put the {item} on the {target}.", move(item, "on", target)
    story.add(text, steps)
    return text, steps


def _chore(story: StoryBuilder, draws: Draws) -> None:
    item, other, _ = draws.shuffled(_ITEMS)
    text, steps = _carry(story, item)
    here, there = story.place_of(item), story.place_of(other)
    # The instruction stands through each visit. Only the first kind undoes it.
    if draws.chance(0.25):
        story.add(text, steps, person=[Carry(item, here, opposite(here))])
    elif draws.chance(0.25):
        story.add(text, person=[draws.one_of([Carry(item, here, here), Carry(other, there, opposite(there))])])


def _write(draws: Draws, seconds: float, twin: bool) -> Story:
    story = StoryBuilder(_SCENE, scattered(draws))
    home, other_home = draws.shuffled(_LAYOUTS)[:2]
    home = other_home if twin else home
    order, mixed = draws.shuffled(_ITEMS), draws.one_of(_LAYOUTS)
    laid = [item for item in order if item in _misplaced(story, home)] or order[:1]
    story.add(
        "Watch the person. Everything belongs where they leave it.",
        person=[Carry(item, story.place_of(item), home[item]) for item in laid],
        notes={1: tuple(f"{item}: {place}" for item, place in home.items())},
    )
    # From here on, where the items stand has nothing to do with where they belong.
    for item in (item for item in order if item in _misplaced(story, mixed)):
        _carry(story, item)
    gap = Gap(story, seconds, draws)
    for _ in gap.chores(reserve=15.0):
        _chore(story, draws)
    if not _misplaced(story, home):
        _carry(story, draws.one_of(_ITEMS))
    steps = [step for item in _misplaced(story, home) for step in move(item, "on", home[item])]
    story.add(_QUESTION, steps, question=True)
    return gap.finish(", ".join(f"the {item} belongs on the {place}" for item, place in home.items()))


MARATHON = Marathon(
    "recover",
    "transferring",
    "Move items despite slips and undone steps, and {} put all where they belong.",
    _SCENE,
    _write,
    slip=True,
)
