"""What the person shows, as keyframes and as labels of single frames."""

import functools
from collections.abc import Sequence

from predimem.core.units import Array
from predimem_arena.sim import robot_mjcf
from predimem_arena.snapshot import FACT, Snapshot
from predimem_arena.tasks.catalogue import get_task
from predimem_arena.tasks.task import Task


def with_person(task: str, states: Array, keyframes: Sequence[int]) -> list[int]:
    """A demonstration's keyframes, with the person's informative frames in place of those found while they worked.

    The rule for change in the scene would keep a frame every second of a show, whatever was in it.

    Args:
        states: One row for each frame.
    """
    found = get_task(task)
    if not found.scene.person:
        return list(keyframes)
    parts = found.stories[int(states[0][FACT])].parts
    frames = [Snapshot(found.scene, values) for values in states]
    seen = [show.sights_before(now.show_time) if (show := parts[now.part].show) else 0 for now in frames]
    sights = [number for number in range(1, len(frames)) if seen[number] > seen[number - 1]]
    # A frame is compared with the one before it, which may still have a hand in it.
    others = [n for n in keyframes if n == 0 or not (frames[n].person_at_work or frames[n - 1].person_at_work)]
    return sorted({*sights, *others})


def person_facts(task: Task, fact: int, now: Snapshot) -> dict[str, float]:
    """The same keys for every state of a task; none if it has no person."""
    if not task.scene.person:
        return {}
    show = task.stories[fact].parts[now.part].show
    true = show.labels(now.show_time) if show else ()
    facts = {f"person {label}": float(label in true) for label in _labels(task)}
    for hand in range(len(task.scene.person)):
        facts[f"person hand {hand + 1} visible"] = float(robot_mjcf.in_view(now.person_hand(hand)))
    return facts


@functools.cache
def _labels(task: Task) -> list[str]:
    shows = [part.show for story in task.listed for part in story.parts if part.show]
    return sorted({label for show in shows for gesture in show.gestures for label in gesture.labels})
