"""The subtasks that an operator may give."""

import difflib
from collections.abc import Callable
from dataclasses import dataclass, replace

from predimem.core.errors import RefusedError
from predimem.core.messages import DONE, WATCH, same_words


@dataclass(frozen=True)
class Vocabulary:
    known: tuple[str, ...] = ()
    readable: Callable[[str], bool] = lambda text: True  # by the policy; of a server, nobody can tell

    @property
    def subtasks(self) -> tuple[str, ...]:
        """Those to offer."""
        return tuple(dict.fromkeys((*self.known, WATCH, DONE)))

    def including(self, text: str) -> "Vocabulary":
        """What the planner has said is all that is known of a server's words."""
        new = self.readable(text) and not any(same_words(text, subtask) for subtask in self.subtasks)
        return replace(self, known=(*self.known, text)) if new else self

    def spell(self, text: str) -> str:
        """As the models have it. Raises `RefusedError` for a text on which the policy would only hold."""
        text = next((subtask for subtask in self.subtasks if same_words(text, subtask)), text)
        if text in (WATCH, DONE) or self.readable(text):
            return text
        nearest = difflib.get_close_matches(text.casefold(), self.subtasks, n=1)
        hint = f"did you mean “{nearest[0]}”?" if nearest else f"it takes such text as “{self.subtasks[0]}”"
        raise RefusedError(f"the policy cannot read “{text}”; {hint}")
