"""Does a planner use its memory? At two moments that look alike, swapping the banks must swap the answers."""

from collections.abc import Iterable, Sequence
from typing import Protocol

from predimem.core.config import Config
from predimem.core.messages import Frame
from predimem.core.protocols import Planner, Query
from predimem.core.settings import MemorySpec
from predimem.memory.bank import MemoryBank


class Moment(Protocol):
    """An episode up to a decision."""

    @property
    def instruction(self) -> str: ...

    @property
    def frames(self) -> Sequence[Frame]: ...

    @property
    def subtask(self) -> str:
        """The right answer."""


class SwapTrial(Config):
    due: tuple[str, str]
    own_banks: tuple[str, str]  # the answers at the two moments
    swapped_banks: tuple[str, str]

    @property
    def swapped(self) -> bool:
        """Right at both moments, and each gives the other's answer when given the other's bank."""
        return self.own_banks == self.due and self.swapped_banks == self.due[::-1]


def try_swap(planner: Planner, spec: MemorySpec, pairs: Iterable[tuple[Moment, Moment]]) -> list[SwapTrial]:
    """The banks are the planner's own: it reads each episode from the start and nominates as it goes."""
    readers: dict[str, _Reader] = {}
    pairs = list(pairs)
    banks: dict[int, list[Frame]] = {}
    for moment in sorted({id(m): m for pair in pairs for m in pair}.values(), key=lambda m: len(m.frames)):
        reader = readers.setdefault(moment.frames[0].episode, _Reader(planner, spec))
        banks[id(moment)] = reader.bank_before_last_window(moment)

    def answer(moment: Moment, bank_of: Moment) -> str:
        return planner.plan(Query(moment.instruction, banks[id(bank_of)], moment.frames[-spec.window :])).subtask

    return [
        SwapTrial(
            due=(a.subtask, b.subtask),
            own_banks=(answer(a, a), answer(b, b)),
            swapped_banks=(answer(a, b), answer(b, a)),
        )
        for a, b in pairs
    ]


class _Reader:
    """Goes through one episode once, for moments that come in order."""

    def __init__(self, planner: Planner, spec: MemorySpec) -> None:
        self._planner, self._spec = planner, spec
        self._bank = MemoryBank(spec)
        self._read = 0

    def bank_before_last_window(self, moment: Moment) -> list[Frame]:
        bank, end = self._bank, max(1, len(moment.frames) - self._spec.window)
        while self._read < end:
            # As in a live episode, the first call has only the first frame.
            stop = min(self._read + self._spec.window, end) if self._read else 1
            for frame in moment.frames[self._read : stop]:
                bank.add(frame)
            self._read = stop
            recent = moment.frames[max(0, stop - self._spec.window) : stop]
            answer = self._planner.plan(Query(moment.instruction, list(map(bank.frame, bank.keyframes)), recent))
            bank.commit(recent[-1].number, answer.nominations)
        return list(map(bank.frame, bank.keyframes))
