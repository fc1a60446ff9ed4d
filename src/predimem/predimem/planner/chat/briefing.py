"""The prompt for a served model that was never trained as a planner, and so must be told what a trained one learned.

As in the trained prompt, all that changes from call to call stands after the bank.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from predimem.core.messages import DONE, WATCH, Frame
from predimem.core.protocols import Answer, Planner, Query
from predimem.planner.manifest import Manifest
from predimem.planner.prompt import Part, check_instruction, text_part

RULES = (
    "\nThe robot carries out the subtask that you name, and you are asked again about once a second. Name the same "
    "subtask until the newest frames show that it is achieved. Name watch while a person or a signal shows something "
    "that the task needs."
    "\nYou remember nothing but what this prompt holds. Keep a frame if it shows something that you will need and "
    "that will go out of sight, or the end of a subtask. Most calls keep none."
)


def choices(subtasks: Iterable[str]) -> tuple[str, ...]:
    """Sorted, so that the list gives no order away. With no step of the task's own, there is no list."""
    own = sorted(set(subtasks) - {WATCH, DONE})
    return (*own, WATCH, DONE) if own else ()


class OfferedPlanner:
    """Puts a task's subtasks into each query."""

    def __init__(self, planner: Planner, subtasks: Iterable[str]) -> None:
        self._planner, self._subtasks = planner, choices(subtasks)
        self.least_latency = getattr(planner, "least_latency", 0.0)

    def reset(self) -> None:
        self._planner.reset()

    def plan(self, query: Query) -> Answer:
        return self._planner.plan(replace(query, subtasks=self._subtasks))


def listing(subtasks: Sequence[str]) -> str:
    if not subtasks:
        return "\nA subtask is one short step in lower case, such as: pick up the cup"
    return "\nThe subtasks, in no order. Use their exact words:" + "".join(f"\n- {text}" for text in subtasks)


def camera_order(cameras: Sequence[str]) -> str:
    return f"\nEach frame has a picture from each camera: {', '.join(cameras)}." if len(cameras) > 1 else ""


def briefed_content(
    manifest: Manifest, query: Query, subtasks: Sequence[str], images: Callable[[Frame], list[Part]]
) -> list[Part]:
    """The user's turn."""
    check_instruction(query.instruction)
    period, notes, newest = manifest.spec.period, manifest.note_format(query), query.recent[-1].number
    opening = f"Task: {query.instruction}{RULES}{notes.rules if notes else ''}{listing(subtasks)}"
    parts = [text_part(opening + camera_order(manifest.cameras))]
    for number, frame in enumerate(query.keyframes, 1):
        parts += [text_part(f"\nKeyframe {number}:"), *images(frame)]

    ages = query.ages or [max(0, newest - frame.number) * period for frame in query.keyframes]
    now = "".join(f"\nKeyframe {number} is {age:.0f} s old." for number, age in enumerate(ages, 1))
    if notes:
        now += "".join(text for text, _ in notes.after_ages(query.notes or (), query.subtask))
    parts.append(text_part(f"{now}\nNewest frames:"))
    for position, frame in enumerate(query.recent, 1):
        age = (len(query.recent) - position) * period  # by its place, since a pause is cut out of the window
        parts += [text_part(f"\nPosition {position}, {f'{age:.3g} s ago' if age else 'now'}:"), *images(frame)]
    return parts
