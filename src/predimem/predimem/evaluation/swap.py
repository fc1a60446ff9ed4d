"""Does a planner use its memory? At two moments that look alike, swapping the banks must swap the answers."""

from collections.abc import Iterable
from dataclasses import replace

from predimem.core.config import Config
from predimem.core.protocols import Planner, Query
from predimem.core.settings import MemoryKind, MemorySpec, Settings
from predimem.runtime.planner_session import LocalSession, Unheeded, ask, build_query
from predimem.runtime.suite import DecisionPoint


class SwapTrial(Config):
    due: tuple[str, str]
    own_banks: tuple[str, str]  # the answers at the two moments; empty where one was malformed
    swapped_banks: tuple[str, str]

    @property
    def swapped(self) -> bool:
        """Right at both moments, and each gives the other's answer when given the other's bank."""
        return self.own_banks == self.due and self.swapped_banks == self.due[::-1]


def try_swap(
    planner: Planner,
    spec: MemorySpec,
    pairs: Iterable[tuple[DecisionPoint, DecisionPoint]],
    memory: MemoryKind = "keyframes",
) -> list[SwapTrial]:
    """Banks and notes are the planner's own: it reads each episode from the start and nominates as it goes."""
    sessions: dict[str, LocalSession] = {}
    planner, pairs = Unheeded(planner), list(pairs)
    memories: dict[int, Query] = {}
    for moment in sorted({id(m): m for pair in pairs for m in pair}.values(), key=lambda m: len(m.frames)):
        if (episode := moment.frames[0].episode) not in sessions:
            sessions[episode] = LocalSession(
                planner,
                Settings(memory=memory, spec=spec.under(memory)),
                moment.instructions[0],
                episode=episode,
                pauses=False,
            )
        memories[id(moment)] = _read_until_last_window(sessions[episode], moment, spec.window)

    def answer(moment: DecisionPoint, bank_of: DecisionPoint) -> str:
        query = replace(
            memories[id(bank_of)], instruction=moment.instructions[-1], recent=moment.frames[-spec.window :]
        )
        return ask(planner, query).subtask

    return [
        SwapTrial(
            due=(a.subtask, b.subtask),
            own_banks=(answer(a, a), answer(b, b)),
            swapped_banks=(answer(a, b), answer(b, a)),
        )
        for a, b in pairs
    ]


def _read_until_last_window(session: LocalSession, moment: DecisionPoint, window: int) -> Query:
    """Goes on from the episode's last moment. The query has the memory, and no recent frames."""
    end = max(1, len(moment.frames) - window)
    told = {frame.number: text for frame, text in zip(moment.frames, moment.instructions, strict=True)}
    while unread := [frame for frame in moment.frames[:end] if frame.number > session.newest]:
        # As in a live episode, the first call has only the first frame.
        for frame in unread[: window if session.newest >= 0 else 1]:
            session.add(frame)
        session.instruct(told[session.newest])
        session.catch_up()
    session.instruct(moment.instructions[-1])
    session.read()
    return build_query(session.instruction, session.view, {frame.number: frame for frame in moment.frames})
