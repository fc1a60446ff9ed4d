"""Greedy decoding, held to the answer's schema and to the checkpoint's subtasks."""

from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

from torch import Tensor

from predimem.planner.answer import AnswerError
from predimem.planner.tokens import Layout

T = TypeVar("T")
Logits = Callable[[list[int]], Tensor]  # for the token after these tokens of the answer


def decode(logits: Logits, layout: Layout, subtasks: Sequence[str], window: int) -> tuple[list[int], dict[int, float]]:
    """The answer's tokens, and the confidence in each position that it lists."""
    if not subtasks:
        raise AnswerError("every subtask that the planner knows is excluded")
    subtask = _choose(logits, [], {text: layout.subtask_ids(text) for text in subtasks})
    ids = layout.subtask_ids(subtask)
    listed: dict[int, float] = {}
    while options := {
        p: layout.position_ids(p, first=not listed) for p in range(max(listed, default=0) + 1, window + 1)
    }:
        # Doubt between two neighbouring frames splits their vote, and plain greedy decoding would then keep neither.
        firsts = [layout.close_ids()[0], *{option[0] for option in options.values()}]
        going_on = 1 - float(_finite(logits(ids)[firsts]).softmax(0)[0])
        if going_on < 0.5:
            break
        position = _choose(logits, ids, options)
        ids = ids + options[position]
        listed[position] = going_on
    return ids + layout.close_ids(), listed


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
        raise AnswerError("the planner's logits are not finite; its weights are damaged")
    return logits
