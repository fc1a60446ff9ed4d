"""`--no-early-done`."""

from collections.abc import Callable
from dataclasses import replace

from predimem.core.messages import DONE, SimState
from predimem.core.protocols import Answer, Planner, Query, Referee, StateReader


class DoneGuard:
    """Keeps a planner from saying `done` until it is true, so that it gives its next best answer.

    A task's start and end can look alike, and a planner without memory would otherwise lose by that alone.
    """

    def __init__(self, planner: Planner, new_referee: Callable[[], Referee]) -> None:
        self._planner = planner
        self._new_referee = new_referee
        self.reset()

    def reset(self) -> None:
        self._planner.reset()
        self._referee = self._new_referee()
        self._finished = False

    def observe(self, state: SimState) -> None:
        progress = self._referee.update(state)
        self._finished = progress.goal_holds and progress.finished == len(progress.stages)
        if isinstance(self._planner, StateReader):
            self._planner.observe(state)

    def plan(self, query: Query) -> Answer:
        return self._planner.plan(query if self._finished else replace(query, excluded=query.excluded | {DONE}))
