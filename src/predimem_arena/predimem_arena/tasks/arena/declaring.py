"""Makes a task from a scene and its stories, and works out which of its moments should look alike."""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import accumulate, chain, count
from typing import Literal

from predimem.core.messages import WATCH
from predimem_arena.sim.scene import Scene
from predimem_arena.tasks.steps import Close, Open, Pick, Put, Step, Watch
from predimem_arena.tasks.task import Flash, Moment, Part, Story, Task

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
        for first, part in zip(story.offsets, story.parts, strict=True):
            for due, view in enumerate(_views(scene, story, part), first):
                if story.subtasks[due] != WATCH:
                    groups.setdefault((part.instruction, view), {})[Moment(fact, due)] = story.subtasks[due]
    pairs = []
    for subtasks in groups.values():
        unpaired = dict(subtasks) if len(set(subtasks.values())) > 1 else {}
        for moment, subtask in subtasks.items():
            if unpaired.pop(moment, None):
                partner = next(other for other, text in chain(unpaired.items(), subtasks.items()) if text != subtask)
                unpaired.pop(partner, None)
                pairs.append((moment, partner))
    return tuple(pairs)


def twin_questions(task: Task) -> Iterator[tuple[Moment, Moment]]:
    """For drawn stories: where one and its twin first part, in a question that reads and looks the same in both."""
    for fact in range(0, len(task.listed), 2):
        for one, other in zip(_questions(task, fact), _questions(task, fact + 1), strict=True):
            parting = next(((a, b) for a, b in zip(one, other, strict=False) if a[1:] != b[1:]), None)
            if parting and parting[0][1] == parting[1][1]:
                yield parting[0][0], parting[1][0]
                break


def _questions(task: Task, fact: int) -> Iterator[list[tuple[Moment, Hashable, str]]]:
    """The moments of each, with what the robot is told and sees then, and the right subtask."""
    story = task.stories[fact]
    for first, part in zip(story.offsets, story.parts, strict=True):
        if part.question:
            views = enumerate(_views(task.scene, story, part), first)
            yield [(Moment(fact, due), (part.instruction, view), story.subtasks[due]) for due, view in views]


def _allowance(story: Story) -> float:
    return sum(map(_seconds, story.steps))


def _seconds(step: Step) -> float:
    return step.seconds if isinstance(step, Watch) else _SECONDS_PER_STAGE


def _views(scene: Scene, story: Story, part: Part) -> Iterator[Hashable]:
    """Before each step and at the end: what is open, where each item that can be seen is, and which lamps are lit."""
    spots = {item: part.starts.get(item, _ON_THE_TABLE) for item in scene.items if item not in story.absent}
    hiding = {*scene.drawers, *(name for name, place in scene.places.items() if place.deep)}
    times = accumulate(map(_seconds, part.steps), initial=0.0 if part is story.parts[0] else math.inf)
    for step, time in zip((*part.steps, None), times, strict=True):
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
