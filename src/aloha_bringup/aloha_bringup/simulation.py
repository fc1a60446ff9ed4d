"""What the simulation's launch file and `predimem sim` check before they start anything."""

from dataclasses import dataclass

from aloha_bringup.graph_plan import GraphPlan, make_plan
from aloha_bringup.profiles import profile_path
from predimem.core.profile import load_profile
from predimem.core.settings import memory_kind
from predimem.evaluation.jobs import Evaluate
from predimem.evaluation.results import Report
from predimem.monitor.result import EpisodeResult
from predimem.runtime.registry import find_suite
from predimem.runtime.suite import Suite


@dataclass(frozen=True)
class SimulationPlan(GraphPlan):
    work: Evaluate  # the same episodes without ROS

    def report(self, result: EpisodeResult) -> Report:
        job, conditions = self.work.conditions([result.task], range(result.seed, result.seed + 1))
        return Report.build([result], self.method, conditions.tasks, job.suite)


def prepare(  # noqa: PLR0913
    suite: Suite | None = None,
    *,
    planner: str | None,
    policy: str | None,
    memory: str | None,
    clock: str,
    profile: str | None,
    capacity: int | None = None,
    memory_name: str = "",
) -> SimulationPlan:
    """Raises `InputError` for all that can be found wrong without starting the graph. None is the suite's default."""
    suite = suite or find_suite()
    suite.refuse_unsupported(clock=clock != "lockstep")
    path = profile_path(suite.profile if profile is None else profile)
    kind = memory_kind(memory, memory_name)
    work = Evaluate.prepare(suite, load_profile(path), planner, policy, memory=kind, capacity=capacity)
    models = {"planner": work.planner.spec, "policy": work.policy.spec, "memory_name": memory_name}
    plan = make_plan(
        work.method, {"profile": str(path), "clock": clock, "suite": suite.name} | models | suite.options()
    )
    suite.check_rendering(isolated=True)
    return SimulationPlan(plan.options, plan.method, work)
