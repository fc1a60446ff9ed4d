"""The `predimem_s2` node's component."""

from collections.abc import Callable
from functools import partial

from predimem.memory.service import Memory
from predimem.messages import Episode, Frame, SimState, Subtask
from predimem.planner.answer import AnswerError, clean_subtask
from predimem.protocols import Planner, Query
from predimem.runtime.calls import Caller
from predimem.runtime.model_loop import ModelLoop


class PlannerLoop(ModelLoop[Subtask]):
    """Reads the memory, asks the planner, and tells the memory what to keep."""

    inputs = (Episode, SimState)

    def __init__(self, planner: Planner, memory: Memory, caller: Caller[Subtask | None]) -> None:
        super().__init__(planner, caller)
        self._planner = planner
        self._memory = memory
        self._frames: dict[int, Frame] = {}

    def _next_call(self, episode: Episode, now: int) -> Callable[[], Subtask | None]:
        return partial(self._plan, episode)

    def _forget(self) -> None:
        super()._forget()
        self._frames = {}

    def _plan(self, episode: Episode) -> Subtask | None:
        view = self._memory.read(episode.episode, self._frames.keys())
        if not view.recent:
            return None
        known = self._frames | {frame.number: frame for frame in view.frames}
        self._frames = {number: known[number] for number in (*view.keyframes, *view.recent)}
        query = Query(episode.instruction, [known[n] for n in view.keyframes], [known[n] for n in view.recent])
        newest = query.recent[-1]
        try:
            answer = self._planner.plan(query)
            text = clean_subtask(answer.subtask)
        except AnswerError:
            # Move on, or a model that fails on one window would fail on it for ever.
            self._memory.commit(episode.episode, newest.number, ())
            raise
        # If this fails the window stays unseen, and the next call reads it again.
        self._memory.commit(episode.episode, newest.number, answer.nominations)
        return Subtask(episode.episode, newest.stamp, newest.number, text)
