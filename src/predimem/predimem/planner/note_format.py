"""Notes in the planner's prompt and in its answer.

What a trained planner reads after an hour must look like its training. So ages and counts stop at a limit, and a count
that starts from a number in the instruction is written as a reference to it.
"""

import re
from collections.abc import Sequence

from pydantic import Field, PositiveInt

from predimem.core.config import Config
from predimem.core.errors import AnswerError
from predimem.core.notes import EARLIER, Change, Note, count_in, split_change
from predimem.core.protocols import Query

_STEPS = (0, 1, 2, 3, 5, 10, 20, 30, 60, 120, 300, 600, 1200, 1800, 3600)  # seconds, to which an age is rounded down
_LONG_AGO, _EARLIER = " (long ago)", " (before this task)"
BULLET = "\n-"
NUMBER = re.compile(r"(?<![\w.])[0-9]{1,9}(?!\w|\.[0-9])")
_REFERENCE = re.compile(r"#([1-9])")  # the instruction's first to ninth number

Piece = tuple[str, bool]  # a text, and whether it is a user's or a model's


class NoteFormat(Config, str_strip_whitespace=False):
    """The defaults are for a model that was not trained as a planner."""

    rules: str = (
        "\nOld keyframes are dropped, so keep notes of what you will need. Add two keys to your answer. status says "
        "how the last subtask stands in the newest frames: under way, done or failed. notes lists changes to your "
        'notes, usually none: "butter: middle drawer" sets one, "pours: +1" or "pours: -1" counts, and "butter:" '
        "removes one. Change a note only once you see the effect, and count nothing twice."
    )
    ages: str = "\nAges of the last keyframes:"
    notes: str = "\nNotes:"
    subtask: str = "\nLast subtask: "  # if this is empty, the planner is not told
    max_age: float = Field(default=7200, gt=0)  # seconds, from which all is `long ago`
    counts: dict[str, PositiveInt] = Field(default_factory=dict)  # by key, the count from which all read alike
    changes: tuple[Change, ...] | None = None  # all that it may write; without the list, it uses its own words

    def fixed_pieces(self) -> list[str]:
        ages = (self._age(seconds) for seconds in (*_STEPS, self.max_age, EARLIER))
        return [self.rules + self.ages, self.notes, BULLET, *dict.fromkeys(ages)]

    def pieces(self, notes: Sequence[Note], ages: Sequence[float], subtask: str) -> list[Piece]:
        """What stands between the bank and the window. It changes with each call, and the bank's cache holds."""
        said = [self.rules + self.ages, *(self._age(age) for age in ages if age < self.max_age)]
        return [(text, False) for text in said] + self.after_ages(notes, subtask)

    def after_ages(self, notes: Sequence[Note], subtask: str) -> list[Piece]:
        pieces = [(self.notes, False)]
        for note in notes:
            pieces += [(BULLET, False), (f" {self.shown(note.key, note.value)}", True), (self._age(note.age), False)]
        return pieces + [(self.subtask + subtask, True)] * bool(self.subtask and subtask)

    def pieces_of(self, query: Query) -> list[Piece]:
        return self.pieces(query.notes or (), query.ages, query.subtask)

    def shown(self, key: str, value: str) -> str:
        count, most = count_in(value), self.counts.get(key)
        return f"{key}: {most}+" if count and most and count >= most else f"{key}: {value}"

    def values(self) -> dict[str, list[str]]:
        """By key, those that a note which it writes can have."""
        values = {key: [str(count) for count in range(most + 1)] for key, most in self.counts.items()}
        for key, value in map(split_change, self.changes or ()):
            if value and key not in self.counts:
                values.setdefault(key, []).append(value)
        return values

    def spelt(self, change: str, instruction: str) -> str:
        """As the planner is to write it."""
        (key, value), numbers = split_change(change), NUMBER.findall(instruction)[:9]
        return f"{key}: #{numbers.index(value) + 1}" if key in self.counts and value in numbers else change

    def meant(self, change: str, instruction: str) -> str:
        """The reverse. Raises `AnswerError`."""
        key, value = split_change(change)
        if not (key in self.counts and (place := _REFERENCE.fullmatch(value))):
            return change
        if int(place[1]) > len(numbers := NUMBER.findall(instruction)):
            raise AnswerError(f"the planner takes {key!r} from the instruction; write the number there in digits")
        return f"{key}: {int(numbers[int(place[1]) - 1])}"

    def _age(self, seconds: float) -> str:
        if seconds >= self.max_age:
            return _EARLIER if seconds == EARLIER else _LONG_AGO
        step = max(step for step in _STEPS if step <= seconds)
        return f" ({step} s)" if step < 60 else f" ({step // 60} min)"
