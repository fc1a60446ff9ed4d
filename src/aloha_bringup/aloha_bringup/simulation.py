"""What the launch file and `predimem sim` do before they start anything: check the input, and choose a folder."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from aloha_bringup.profiles import profile_path
from predimem.core.config import validate
from predimem.core.errors import InputError
from predimem.core.profile import load_profile
from predimem.core.settings import Settings
from predimem.evaluation.jobs import Evaluate
from predimem.evaluation.results import Method, Report
from predimem.memory.journal import JOURNALS
from predimem.monitor.result import EpisodeResult
from predimem.runtime.registry import find_suite
from predimem.runtime.suite import Suite
from predimem_ros import network
from predimem_ros.graph import MAX_TIME_LIMIT
from predimem_ros.options import GraphOptions

LOGS = "logs"


@dataclass(frozen=True)
class GraphPlan:
    options: GraphOptions
    method: Method

    def recorded_in(self, folder: Path, *, bags: bool = False) -> GraphOptions:
        return self.options.model_copy(update={"journals": str((folder / JOURNALS).absolute()), "recorded": bags})


@dataclass(frozen=True)
class SimulationPlan(GraphPlan):
    work: Evaluate  # the same episodes without ROS

    def report(self, result: EpisodeResult) -> Report:
        job, conditions = self.work.conditions([result.task], range(result.seed, result.seed + 1))
        return Report.build([result], self.method, conditions.tasks, job.suite)


def check_time_limit(seconds: float | None) -> None:
    if seconds is not None and not 0 < seconds <= MAX_TIME_LIMIT:
        raise InputError(f"the time limit must be above 0 and at most {MAX_TIME_LIMIT:g} s, and is {seconds:g}")


def prepare(  # noqa: PLR0913
    suite: Suite | None = None,
    *,
    planner: str | None,
    policy: str | None,
    memory: str,
    clock: str,
    profile: str | None,
    capacity: int | None = None,
) -> SimulationPlan:
    """Raises `InputError` for all that can be found wrong without starting the graph. None is the suite's default."""
    suite = suite or find_suite()
    suite.refuse_unsupported(clock=clock != "lockstep")
    path = profile_path(suite.profile if profile is None else profile)
    settings = validate(Settings, {"memory": memory}, "the options")
    work = Evaluate.prepare(suite, load_profile(path), planner, policy, settings=settings, capacity=capacity)
    models = {"planner": work.planner.spec, "policy": work.policy.spec}
    plan = make_plan(
        work.method, {"profile": str(path), "clock": clock, "suite": suite.name} | models | suite.options()
    )
    suite.check_rendering(isolated=True)
    return SimulationPlan(plan.options, plan.method, work)


def make_plan(method: Method, values: Mapping[str, object]) -> GraphPlan:
    """Completes the graph's options with what the method needs."""
    settings = method.settings
    needs = {
        "planner_reads_state": method.planner.reads_state,
        "policy_cameras": ",".join(method.policy.cameras),
        **settings.model_dump(exclude={"spec"}),
        **{f"memory_{key}": value for key, value in settings.spec.model_dump().items()},
    }
    options = validate(GraphOptions, {**values, **needs}, "the options")
    return GraphPlan(options, method.model_copy(update={"clock": options.clock}))


def claim_folder(folder: Path) -> None:
    """Takes a new or empty folder for a run. Making its logs' folder is what shuts another run out."""
    network.check()  # now, so that a graph which is refused leaves no folder
    taken = f"{folder} holds an earlier run or other files; choose a new or empty folder"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if any(folder.iterdir()):
            raise InputError(taken)
        (folder / LOGS).mkdir()
    except OSError as error:
        reason = f"cannot use {folder} as the output folder: {error.strerror}"
        raise InputError(taken if folder.is_dir() and isinstance(error, FileExistsError) else reason) from error
