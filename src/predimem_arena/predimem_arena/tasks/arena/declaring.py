"""Makes a task from a scene and its stories, and works out which of its moments should look alike."""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import accumulate, chain, count
from typing import Literal

from predimem.core.messages import DONE
from predimem_arena.sim.scene import Scene
from predimem_arena.tasks.steps import Close, Open, Pick, Put, Step, Watch
from predimem_arena.tasks.task import Flash, Moment, Story, Task

LIT = 2.0  # seconds for which a steady cue shows
_FLASH, _DARK = 1.0, 0.6  # seconds: each lasts several frames
_SECONDS_PER_STAGE = 8.5

_ON_THE_TABLE, _HELD = ("table", 0), ("hand", 0)


def declare(
    number: int,
    category: Literal["sequence", "occlusion", "counting", "transferring"],
    summary: str,
    scene: Scene,
    stories: Iterable[Story],
) -> Task:
    told = tuple(stories)
    limit = math.ceil(max(map(_allowance, told)))
    return Task(f"arena/{number:02}", category, summary, scene, told, float(limit), doubles(scene, told))


def in_turn(lamps: Iterable[str], start: float = 0.0) -> tuple[Flash, ...]:
    """One flash of each, with darkness between them."""
    starts = (start + index * (_FLASH + _DARK) for index in count())
    return tuple(Flash(lamp, round(at, 3), round(at + _FLASH, 3)) for lamp, at in zip(lamps, starts, strict=False))


def doubles(scene: Scene, stories: Sequence[Story]) -> tuple[tuple[Moment, Moment], ...]:
    """Pairs that take in every moment which shows the same things as one with another subtask.

    This reasons about places, and sees no picture: it says what the certificate has to prove.
    """
    groups: dict[Hashable, dict[Moment, str]] = {}
    for fact, story in enumerate(stories):
        for due, (view, step) in enumerate(zip(_views(scene, story), (*story.steps, None), strict=True)):
            if not isinstance(step, Watch):
                groups.setdefault((story.instruction, view), {})[Moment(fact, due)] = step.text if step else DONE
    pairs = []
    for subtasks in groups.values():
        unpaired = dict(subtasks) if len(set(subtasks.values())) > 1 else {}
        for moment, subtask in subtasks.items():
            if unpaired.pop(moment, None):
                partner = next(other for other, text in chain(unpaired.items(), subtasks.items()) if text != subtask)
                unpaired.pop(partner, None)
                pairs.append((moment, partner))
    return tuple(pairs)


def _allowance(story: Story) -> float:
    return sum(map(_seconds, story.steps))


def _seconds(step: Step) -> float:
    return step.seconds if isinstance(step, Watch) else _SECONDS_PER_STAGE


def _views(scene: Scene, story: Story) -> Iterator[Hashable]:
    """Before each step and at the end: what is open, where each item that can be seen is, and which lamps are lit."""
    spots = {item: story.starts.get(item, _ON_THE_TABLE) for item in scene.items if item not in story.absent}
    hiding = {*scene.drawers, *(name for name, place in scene.places.items() if place.deep)}
    times = accumulate(map(_seconds, story.steps), initial=0.0)
    for step, time in zip((*story.steps, None), times, strict=True):
        seen = frozenset((item, spot) for item, spot in spots.items() if spot[0] not in hiding)
        yield frozenset(hiding), seen, frozenset(lamp for lamp in scene.lamps if story.lit(lamp, time))
        if isinstance(step, Open):
            hiding.discard(step.drawer)
        elif isinstance(step, Close):
            hiding.add(step.drawer)
        elif isinstance(step, Pick):
            spots[step.item] = _HELD
        elif isinstance(step, Put):
            spots[step.item] = next((step.place, slot) for slot in count() if (step.place, slot) not in spots.values())
