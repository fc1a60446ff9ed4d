"""Greedy decoding, held to the answer's schema and, where the checkpoint lists them, to its subtasks."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import torch
from torch import Tensor

from predimem.core.errors import AnswerError, PrediMemError
from predimem.planner.tokens import PromptLayout

MAX_SUBTASK_TOKENS = 64

T = TypeVar("T")
Logits = Callable[[list[int]], Tensor]  # for the token after these tokens of the answer


def choose_subtask(logits: Logits, layout: PromptLayout, subtasks: Sequence[str]) -> list[int]:
    """The answer's tokens up to the end of its subtask."""
    if not subtasks:
        raise AnswerError("every subtask that the planner knows is excluded")
    quote = layout.list_ids((), closed=True)[:1]
    return layout.subtask_ids(_choose(logits, [], {text: layout.subtask_ids(text) + quote for text in subtasks}))


class SubtaskWriter:
    """Spells a subtask in the model's own words, from the tokens that a JSON string can hold as they are."""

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
        words: list[int] = []
        for _ in range(MAX_SUBTASK_TOKENS):
            scores = _finite(logits(opening + words)).masked_fill(
                self._banned if words else self._banned_first, -torch.inf
            )
            while (best := int(scores.argmax())) not in self._ends and self._says([*words, best], excluded):
                scores[best] = -torch.inf
            if best in self._ends:
                return opening + words
            words.append(best)
        raise AnswerError(f"the planner's subtask does not end: {self._spell(words)!r:.80}")

    def _says(self, words: list[int], texts: Collection[str]) -> bool:
        return bool(texts) and " ".join(self._spell(words).split()) in texts


def list_positions(
    logits: Logits, layout: PromptLayout, before: list[int], window: int, *, greedy: bool = False
) -> dict[int, float]:
    """The positions that follow the subtask `before`, each with the confidence in it."""
    listed: dict[int, float] = {}
    while options := {
        p: layout.list_ids([*listed, p], closed=False) for p in range(max(listed, default=0) + 1, window + 1)
    }:
        closed = layout.list_ids(listed, closed=True)
        fork = next(at for at, token in enumerate(options[window]) if token != closed[at])
        firsts = [closed[fork], *{option[fork] for option in options.values()}]
        shares = _finite(logits(before + closed[:fork])[firsts]).softmax(0)
        going_on = 1 - float(shares[0])
        # Doubt between two neighbouring frames splits their vote, and plain greedy decoding then keeps neither.
        if int(shares.argmax()) == 0 if greedy else going_on < 0.5:
            break
        listed[_choose(logits, before, options)] = going_on
    return listed


def _choose(logits: Logits, before: list[int], options: Mapping[T, list[int]]) -> T:
    """Follows the likeliest token wherever the options part. None may be the start of another."""
    depth = 0
    while len(options) > 1:
        allowed = sorted({ids[depth] for ids in options.values()})
        if len(allowed) > 1:
            so_far = next(iter(options.values()))[:depth]
            best = allowed[int(_finite(logits(before + so_far)[allowed]).argmax())]
            options = {option: ids for option, ids in options.items() if ids[depth] == best}
        depth += 1
    return next(iter(options))


def _finite(logits: Tensor) -> Tensor:
    # Held to a schema, even NaN would come out as a well-formed subtask.
    if not logits.isfinite().all():
        raise PrediMemError("the planner's logits are not finite; its weights are damaged")
    return logits
