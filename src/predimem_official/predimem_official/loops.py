"""The models' loops on the benchmark's schedule: the world waits, so an answer acts in the step that asked for it."""

from predimem.core.messages import ActionChunk, Message, Subtask
from predimem.runtime.model_loop import M, ModelLoop
from predimem.runtime.planner_loop import PlannerLoop
from predimem.runtime.policy_loop import PolicyLoop


class _OnTheBeat(ModelLoop[M]):
    """Takes a `ChargedCaller`, whose time is then the time between calls."""

    def step(self, now: int) -> list[Message]:
        episode, beat = self._episode.open, self._caller.period
        if episode is None or (now - episode.started) % beat:
            return []
        return super().step(now) + self._collect(now + beat)


class WaitedPlannerLoop(_OnTheBeat[Subtask], PlannerLoop):
    pass


class WaitedPolicyLoop(_OnTheBeat[ActionChunk], PolicyLoop):
    def _check_age(self, message: ActionChunk | None, now: int) -> None:
        """The world has waited for it."""

    def _find_fault(self, chunk: ActionChunk) -> str:
        """Deltas have no joint's range, and `ServedPolicy` has checked them."""
        return ""
