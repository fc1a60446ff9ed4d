"""Notes: facts in a few words, such as `butter: middle drawer`, which the planner keeps beside its keyframes.

The planner never repeats its notes. It names a change, and the memory makes it:

    butter: middle drawer    sets a note
    pours: +1                adds to a count; `-1` takes from it
    butter:                  removes the note
"""

import math
from dataclasses import dataclass
from typing import Annotated, Final, Literal

from pydantic import AfterValidator

from predimem.core.errors import AnswerError

MAX_NOTES = 32
MAX_NOTE_LENGTH = 80
MAX_CHANGES = 4  # in one answer
COUNTS = ("+1", "-1")

# What became of the attempt at a subtask, in the frames that a call has just read.
Status = Literal["under way", "done", "failed"]
UNDER_WAY: Final = "under way"
SUCCEEDED: Final = "done"
FAILED: Final = "failed"
STATUSES: tuple[Status, ...] = (UNDER_WAY, SUCCEEDED, FAILED)

EARLIER = math.inf  # the age of a note from before the present instruction


@dataclass(frozen=True)
class Note:
    key: str
    value: str
    frame: int = -1  # the frame of this episode that it rests on, if any
    age: float = EARLIER  # seconds from that frame to the last call's newest, pauses aside

    @property
    def text(self) -> str:
        return f"{self.key}: {self.value}"


@dataclass(frozen=True)
class NotesView:
    """What the memory shows a call, beside its frames."""

    instruction: str  # the one that the bank belongs to
    notes: tuple[Note, ...] = ()
    ages: tuple[float, ...] = ()  # of each keyframe
    subtask: str = ""  # the last that the planner named


@dataclass(frozen=True)
class NoteUpdate:
    """What a call tells the memory, beside its nominations."""

    instruction: str  # the one that it read
    subtask: str
    status: Status = UNDER_WAY
    notes: tuple[str, ...] = ()  # changes


def split_change(text: str) -> tuple[str, str]:
    """Its key, in lower case, and its value. Raises `ValueError`."""
    line = " ".join(text.split())
    key, colon, value = (part.strip() for part in line.partition(":"))
    if not (key and colon):
        raise ValueError(f"a note is a name, a colon and a value, as in 'butter: top drawer', and not {text!r:.80}")
    if len(f"{key.lower()}: {value}") > MAX_NOTE_LENGTH or not line.isprintable():
        raise ValueError(f"a note must be at most {MAX_NOTE_LENGTH} printable characters, and is {text!r:.100}")
    return key.lower(), value


def clean_change(text: str) -> str:
    """In its one spelling. Raises `ValueError`."""
    return "{}: {}".format(*split_change(text)).rstrip()


def clean_answer(status: object, changes: object) -> tuple[Status, tuple[str, ...]]:
    """A model's status and changes, of which the last for each key stands. Raises `AnswerError`."""
    spelt = "".join(filter(str.isalpha, status.lower())) if isinstance(status, str) else ""
    if not (known := [each for each in STATUSES if each.replace(" ", "") == spelt]):
        raise AnswerError(f"the status must be one of {', '.join(STATUSES)}, and is {status!r:.80}")
    if not isinstance(changes, list | tuple) or not all(isinstance(change, str) for change in changes):
        raise AnswerError(f"the notes must be a list of texts, and are {changes!r:.80}")
    if len(changes) > MAX_CHANGES:
        raise AnswerError(f"an answer may change {MAX_CHANGES} notes, and this one changes {len(changes)}")
    try:
        return known[0], tuple({split_change(change)[0]: clean_change(change) for change in changes}.values())
    except ValueError as error:
        raise AnswerError(str(error)) from None


Change = Annotated[str, AfterValidator(clean_change)]  # for a field of a file


def count_in(value: str) -> int | None:
    return int(value) if value.isascii() and value.isdecimal() else None


def changed(old: str, value: str) -> str:
    """A note's value after a change; empty if there is no such note then. A count starts at 0, and never goes below."""
    return str(max(0, (count_in(old) or 0) + int(value))) if value in COUNTS else value
