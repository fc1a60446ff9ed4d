"""The oracle beside another planner's episode: what it would have said and kept. It changes nothing."""

from predimem.core.messages import Frame, SimState
from predimem.core.protocols import Query
from predimem.runtime.trace import Due, Keep, Record, Script
from predimem_arena.experts.oracle import OraclePlanner
from predimem_arena.snapshot import FACT
from predimem_arena.tasks.catalogue import get_task


class ArenaShadowOracle:
    """A `predimem.runtime.suite.ShadowOracle`. It starts again with each episode."""

    def __init__(self) -> None:
        self._oracle = OraclePlanner()
        self._last: Frame | None = None
        self._due: tuple[str, int] | None = None

    def __call__(self, state: SimState, seconds: float) -> list[Record]:
        records: list[Record] = []
        if self._last is None or self._last.episode != state.episode:
            task, fact = get_task(state.task), int(state.values[FACT])
            records.append(Script(fact=task.stories[fact].fact, subtasks=task.subtasks(fact)))
            self._oracle.reset()
            self._last = self._due = None
        self._oracle.observe(state)
        if self._due != (due := (self._oracle.subtask, self._oracle.index)):
            self._due = due
            records.append(Due(seconds=seconds, subtask=due[0], step=due[1]))
        # The oracle nominates by time and needs no pixels, so each state can stand for a frame.
        frame = Frame(state.episode, state.stamp, self._last.number + 1 if self._last else 0, {})
        answer = self._oracle.plan(Query("", [], [self._last, frame] if self._last else [frame]))
        if any(nomination.frame == frame.number for nomination in answer.nominations):
            records.append(Keep(seconds=seconds))
        self._last = frame
        return records
