"""`--planner none`."""

from predimem.core.messages import MAX_SUBTASK_LENGTH
from predimem.core.protocols import Answer, Query


class NoPlanner:
    """Hands the whole instruction to the policy, and keeps nothing."""

    def reset(self) -> None:
        pass

    def plan(self, query: Query) -> Answer:
        return Answer(query.instruction[:MAX_SUBTASK_LENGTH])
