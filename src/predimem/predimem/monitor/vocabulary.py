"""The subtasks that an operator may give."""

import difflib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from predimem.core.errors import RefusedError
from predimem.core.messages import DONE, WATCH, same_words


def suggest(text: str, subtasks: Sequence[str]) -> str:
    return "".join(f"did you mean “{near}”?" for near in difflib.get_close_matches(text.casefold(), subtasks, n=1))


def _unknown_reader(text: str) -> bool:
    """What a server can read, nobody can tell."""
    return True


@dataclass(frozen=True)
class Vocabulary:
    known: tuple[str, ...] = ()
    readable: Callable[[str], bool] = _unknown_reader  # by the policy

    @property
    def checks(self) -> bool:
        return self.readable is not _unknown_reader

    @property
    def subtasks(self) -> tuple[str, ...]:
        """Those to offer."""
        return tuple(dict.fromkeys((*self.known, WATCH, DONE)))

    def or_else(self, known: Sequence[str]) -> "Vocabulary":
        return self if self.known else replace(self, known=tuple(known))

    def including(self, text: str) -> "Vocabulary":
        """What the planner has said is a subtask too."""
        new = self.readable(text) and not any(same_words(text, subtask) for subtask in self.subtasks)
        return replace(self, known=(*self.known, text)) if new else self

    def spell(self, text: str) -> str:
        """As the models have it. Raises `RefusedError` for a text on which the policy would only hold."""
        text = next((subtask for subtask in self.subtasks if same_words(text, subtask)), text)
        if text in (WATCH, DONE) or self.readable(text):
            return text
        hint = suggest(text, self.subtasks) or f"it takes such text as “{self.subtasks[0]}”"
        raise RefusedError(f"the policy cannot read “{text}”; {hint}")
