"""The planner behind demonstrations: the oracle, made late and now and then wrong.

A learner that saw only prompt, right commands would never see an arm that waits, or one that sets off the wrong
way, and could read the answer from the arm's motion.
"""

import numpy as np

from predimem.core.messages import DONE, WATCH
from predimem.core.units import to_ns
from predimem_arena.tasks.task import Task

LATE_SHARE = 1 / 3  # of the changes of subtask
LATE_SECONDS = (1.0, 3.0)


class NoisyOracle:
    """For one rollout. With probability `slips`, a call names any subtask of the task in place of the right one."""

    def __init__(self, task: Task, slips: float, rng: np.random.Generator) -> None:
        self._wrong = sorted({text for fact in range(len(task.facts)) for text in task.subtasks(fact)} - {DONE})
        self._person = bool(task.scene.person)
        self._slips = slips
        self._rng = rng
        self._said = self._due = ""
        self._switch_at = 0

    def say(self, right: str, now: int) -> str:
        if right != self._due:
            late = self._said and self._rng.random() < LATE_SHARE
            self._due, self._switch_at = right, now + (to_ns(self._rng.uniform(*LATE_SECONDS)) if late else 0)
        if now >= self._switch_at:
            self._said = right
        # A slip and then `watch` would leave an arm standing in a person's way.
        if self._rng.random() < self._slips and not (self._person and WATCH in (right, self._said)):
            return self._wrong[self._rng.integers(len(self._wrong))]
        return self._said
