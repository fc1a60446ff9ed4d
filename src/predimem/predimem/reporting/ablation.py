"""Which keyframe did a decision rest on? Ask again without each in turn."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from predimem.config import Config
from predimem.messages import Frame
from predimem.planner.answer import AnswerError, clean_subtask
from predimem.protocols import Planner, Query
from predimem.reporting.trace import Call

NO_ANSWER = "(no usable answer)"


class Ablation(Config):
    """The planner's answers to one call's window, with other banks."""

    call: int  # counted from 1
    answered: str  # in the episode
    again: str  # with the same bank; if this differs, the rest says little of the episode
    without: dict[int, str]  # by the keyframe that was left out
    without_bank: str
    with_missing: str = ""  # with the oracle's keyframes that the bank lacked
    rests_on: tuple[int, ...]  # the keyframes without which the answer changes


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
    def ask(bank: Iterable[int]) -> str:
        shown = [frames[frame] for frame in sorted(bank)], [frames[frame] for frame in call.recent]
        try:
            return clean_subtask(planner.plan(Query(instruction, *shown, frozenset(excluded))).subtask)
        except AnswerError:
            return NO_ANSWER

    planner.reset()
    again = ask(call.keyframes)
    # The newest first: each prompt then shares the longest start with the last, which a model has cached.
    without = {frame: ask(set(call.keyframes) - {frame}) for frame in reversed(call.keyframes)}
    return Ablation(
        call=number,
        answered=call.subtask or NO_ANSWER,
        again=again,
        without=dict(sorted(without.items())),
        without_bank=ask(()),
        with_missing=ask({*call.keyframes, *missing}) if missing else "",
        rests_on=tuple(frame for frame in call.keyframes if without[frame] != again),
    )
