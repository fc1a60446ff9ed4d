"""Greedy decoding, held to the answer's schema and, where the checkpoint lists them, to its subtasks."""

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial
from typing import Any, TypeVar

import torch
from torch import Tensor

from predimem.core.errors import AnswerError, PrediMemError
from predimem.core.notes import MAX_CHANGES, STATUSES, UNDER_WAY, Status
from predimem.planner.tokens import PromptLayout

MAX_SUBTASK_TOKENS = 64

T = TypeVar("T")
Logits = Callable[[list[int]], Tensor]  # for the token after these tokens of the answer


def choose_subtask(logits: Logits, layout: PromptLayout, subtasks: Sequence[str]) -> tuple[list[int], float]:
    """The answer's tokens up to the end of its subtask, and the confidence in that."""
    if not subtasks:
        raise AnswerError("every subtask that the planner knows is excluded")
    quote = layout.list_ids((), closed=True)[:1]
    chosen, sure = _choose(logits, [], ((text, layout.subtask_ids(text) + quote) for text in subtasks))
    return layout.subtask_ids(chosen), sure


class SubtaskWriter:
    """Spells a subtask or a note in the model's own words, from the tokens that a JSON string can hold as they are."""

    def __init__(self, tokenizer: Any, layout: PromptLayout, size: int, device: torch.device) -> None:
        self._layout = layout
        self._spell = partial(tokenizer.decode, clean_up_tokenization_spaces=False)
        texts = tokenizer.backend_tokenizer.decode_batch([[token] for token in range(min(size, len(tokenizer)))])
        texts += [""] * (size - len(texts))  # an output layer may be wider than the vocabulary
        for token in tokenizer.added_tokens_decoder:
            texts[token] = ""
        quote = layout.list_ids((), closed=True)[0]
        self._ends = {quote, *(token for token, text in enumerate(texts) if '"' in text)}
        inside = [bool(text) and text.isprintable() and "\\" not in text for text in texts]
        first = [fits and not text.isspace() for fits, text in zip(inside, texts, strict=True)]
        for token in self._ends:
            inside[token], first[token] = True, False
        self._banned_first, self._banned = (~torch.tensor(fits, device=device) for fits in (first, inside))

    def write_subtask(self, logits: Logits, excluded: Collection[str]) -> list[int]:
        """The answer's tokens up to the end of its subtask."""
        opening = self._layout.open_ids()
        return opening + self._write(logits, opening, excluded)

    def write_note(self, logits: Logits, before: list[int]) -> str:
        return str(self._spell(self._write(logits, before, ())))

    def _write(self, logits: Logits, opening: list[int], excluded: Collection[str]) -> list[int]:
        words: list[int] = []
        for _ in range(MAX_SUBTASK_TOKENS):
            scores = _finite(logits(opening + words)).masked_fill(
                self._banned if words else self._banned_first, -torch.inf
            )
            while (best := int(scores.argmax())) not in self._ends and self._says([*words, best], excluded):
                scores[best] = -torch.inf
            if best in self._ends:
                return words
            words.append(best)
        raise AnswerError(f"the planner's text does not end: {self._spell(words)!r:.80}")

    def _says(self, words: list[int], texts: Collection[str]) -> bool:
        return bool(texts) and " ".join(self._spell(words).split()) in texts


def list_positions(  # noqa: PLR0913
    logits: Logits, layout: PromptLayout, before: list[int], window: int, *, greedy: bool = False, notes: bool = False
) -> dict[int, float]:
    """The positions that follow the subtask `before`, each with the confidence in it."""
    listed: dict[int, float] = {}
    while options := {
        p: layout.list_ids([*listed, p], closed=False) for p in range(max(listed, default=0) + 1, window + 1)
    }:
        closed = layout.status_ids(listed, UNDER_WAY, more=False) if notes else layout.list_ids(listed, closed=True)
        fork = next(at for at, token in enumerate(options[window]) if token != closed[at])
        firsts = [closed[fork], *{option[fork] for option in options.values()}]
        shares = _finite(logits(before + closed[:fork])[firsts]).softmax(0)
        going_on = 1 - float(shares[0])
        # Doubt between two neighbouring frames splits their vote, and plain greedy decoding then keeps neither.
        if int(shares.argmax()) == 0 if greedy else going_on < 0.5:
            break
        listed[_choose(logits, before, options.items())[0]] = going_on
    return listed


def choose_status(logits: Logits, layout: PromptLayout, before: list[int], positions: Sequence[int]) -> Status:
    return _choose(logits, before, ((each, layout.status_ids(positions, each, more=False)) for each in STATUSES))[0]


def list_notes(
    logits: Logits,
    layout: PromptLayout,
    before: list[int],
    opening: Callable[..., list[int]],
    source: Sequence[str] | SubtaskWriter,
) -> dict[str, float]:
    """The changes to the notes, each with the confidence in it.

    Args:
        opening: `PromptLayout.status_ids`, with the answer's positions and status.
        source: All that the planner may write, or else what spells its own words.
    """
    listed: dict[str, float] = {}
    left, joint = [] if isinstance(source, SubtaskWriter) else list(source), opening
    while len(listed) < MAX_CHANGES and (left or isinstance(source, SubtaskWriter)):
        more, going_on = _choose(logits, before, ((more, joint(more=more)) for more in (False, True)))
        if not more:
            break
        before = before + joint(more=True)
        if isinstance(source, SubtaskWriter):
            change, sure = source.write_note(logits, before), 1.0
        else:
            spellings = ((text, layout.note_ids(text, more=more)) for text in left for more in (False, True))
            change, sure = _choose(logits, before, spellings)
            left = [text for text in left if text.partition(":")[0] != change.partition(":")[0]]
        if change in listed:
            break
        listed[change], joint = going_on * sure, partial(layout.note_ids, change)
    return listed


def _choose(logits: Logits, before: list[int], spellings: Iterable[tuple[T, list[int]]]) -> tuple[T, float]:
    """Follows the likeliest token wherever the options part, and says how likely that was. None may start another."""
    options, depth, sure = list(spellings), 0, 1.0
    while any(option != options[0][0] for option, _ in options):
        allowed = sorted({ids[depth] for _, ids in options})
        if len(allowed) > 1:
            scores = _finite(logits(before + options[0][1][:depth])[allowed])
            best = int(scores.argmax())
            sure *= float(scores.softmax(0)[best])
            options = [(option, ids) for option, ids in options if ids[depth] == allowed[best]]
        depth += 1
    return options[0][0], sure


def _finite(logits: Tensor) -> Tensor:
    # Held to a schema, even NaN would come out as a well-formed subtask.
    if not logits.isfinite().all():
        raise PrediMemError("the planner's logits are not finite; its weights are damaged")
    return logits
