"""The planner behind demonstrations: the oracle, made late and now and then wrong.

A learner that saw only prompt, right commands would never see an arm that waits, or one that sets off the wrong
way, and could read the answer from the arm's motion.
"""

from collections.abc import Sequence

import numpy as np

from predimem.messages import DONE, SimState
from predimem.protocols import Answer, Query
from predimem.units import to_ns
from predimem_arena.oracle import OraclePlanner

LATE_SHARE = 1 / 3  # of the changes of subtask
LATE_SECONDS = (1.0, 3.0)


class Teacher:
    """With probability `slips`, a call names any of `subtasks` in place of the right one."""

    def __init__(self, subtasks: Sequence[str], slips: float, rng: np.random.Generator) -> None:
        self._wrong = [subtask for subtask in subtasks if subtask != DONE]
        self._slips = slips
        self._rng = rng
        self._oracle = OraclePlanner()
        self.reset()

    def reset(self) -> None:
        self._oracle.reset()
        self._said = self._due = ""
        self._switch_at = 0

    def observe(self, state: SimState) -> None:
        self._oracle.observe(state)

    def plan(self, query: Query) -> Answer:
        now, right = query.recent[-1].stamp, self._oracle.subtask
        if right != self._due:
            late = self._said and self._rng.random() < LATE_SHARE
            self._due, self._switch_at = right, now + (to_ns(self._rng.uniform(*LATE_SECONDS)) if late else 0)
        if now >= self._switch_at:
            self._said = right
        if self._rng.random() < self._slips:
            return Answer(self._wrong[self._rng.integers(len(self._wrong))])
        return Answer(self._said)
