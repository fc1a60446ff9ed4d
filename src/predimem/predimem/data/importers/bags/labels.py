"""From a bag's marks to subtasks and stretches."""

import math
from collections.abc import Sequence
from typing import Literal

from predimem.core.marks import Mark, SubtaskMark, Takeover
from predimem.core.units import to_seconds

Kind = Literal["correction", "takeover"]


def subtasks_of(marks: Sequence[Mark], start: int) -> list[tuple[float, str]]:
    """An operator who marks a subtask again means a second one; a planner that repeats itself does not."""
    said = [mark for mark in marks if isinstance(mark, SubtaskMark)]
    return [
        (to_seconds(mark.stamp - start), mark.subtask)
        for before, mark in zip([None, *said], said, strict=False)
        if mark.by == "operator" or not before or mark.subtask != before.subtask
    ]


def labelled_by(marks: Sequence[Mark]) -> str:
    authors = {"planner" if mark.by == "planner" else "operator" for mark in marks if isinstance(mark, SubtaskMark)}
    return " and ".join(sorted(authors, reverse=True))


def stretches_of(marks: Sequence[Mark], start: int) -> list[tuple[Kind, float, float]]:
    stretches: list[tuple[Kind, float, float]] = []
    since: dict[Kind, float] = {}
    for mark in marks:
        if isinstance(mark, Takeover | SubtaskMark):
            kind: Kind = "takeover" if isinstance(mark, Takeover) else "correction"
            time = to_seconds(mark.stamp - start)
            if mark.active if isinstance(mark, Takeover) else mark.by == "correction":
                since.setdefault(kind, time)
            elif kind in since and (isinstance(mark, Takeover) or mark.by == "planner"):
                stretches.append((kind, since.pop(kind), time))
    stretches += [(kind, time, math.inf) for kind, time in since.items()]
    return sorted(stretches, key=lambda stretch: stretch[1])
