"""Which keyframe did a decision rest on? Ask again without each in turn."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from predimem.core.config import Config
from predimem.core.messages import Frame
from predimem.core.protocols import Planner
from predimem.memory.service import MemoryView
from predimem.runtime.planner_session import ask, build_query
from predimem.runtime.trace import Call

NO_ANSWER = "(no usable answer)"
RUNS = (2, 3, 4, 6)  # how many neighbours to leave out together, until that changes the answer
MAX_RUN_BANK = 64  # keyframes; in a larger bank they are only left out singly


class Change(Config):
    without: tuple[int, ...]  # keyframes
    answer: str


class Ablation(Config):
    """The planner's answers to one call's window, with other banks."""

    call: int  # counted from 1
    answered: str  # in the episode
    again: str  # with the same bank; if this differs, the rest says little of the episode
    changes: tuple[Change, ...]  # each keyframe that it rests on; or, if there is none, each shortest run of them
    without_bank: str
    with_missing: str = ""  # with the oracle's keyframes that the bank lacked


def ablate(  # noqa: PLR0913
    planner: Planner,
    instruction: str,
    number: int,
    call: Call,
    *,
    frames: Mapping[int, Frame],
    missing: Sequence[int] = (),
    excluded: Collection[str] = (),
) -> Ablation:
    def answer(bank: Iterable[int]) -> str:
        query = build_query(instruction, MemoryView(tuple(sorted(bank)), call.recent), frames)
        return ask(planner, replace(query, excluded=frozenset(excluded))).subtask or NO_ANSWER

    def changes_without(count: int) -> list[Change]:
        # The newest first: each prompt then shares the longest start with the last, which a model has cached.
        runs = [bank[start : start + count] for start in range(len(bank) - count, -1, -1)]
        tried = [Change(without=run, answer=answer(set(bank) - set(run))) for run in runs]
        return [change for change in reversed(tried) if change.answer != again]

    bank = call.keyframes
    planner.reset()
    without_bank, again = answer(()), answer(bank)
    changes = changes_without(1)
    # Neighbours often show the same thing, and then none is needed by itself.
    if not changes and without_bank != again and len(bank) <= MAX_RUN_BANK:
        changes = next(filter(None, map(changes_without, RUNS)), [])
    return Ablation(
        call=number,
        answered=call.subtask or NO_ANSWER,
        again=again,
        changes=tuple(changes),
        without_bank=without_bank,
        with_missing=answer({*bank, *missing}) if missing else "",
    )
