"""A graph that has been checked and is ready to start, in any world; and the folder of its run."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from predimem.core.config import validate
from predimem.core.errors import InputError
from predimem.evaluation.results import Method
from predimem.memory.journal import JOURNALS
from predimem.memory.service import named_memory
from predimem_ros import network
from predimem_ros.graph import MAX_TIME_LIMIT
from predimem_ros.options import GraphOptions

LOGS = "logs"


@dataclass(frozen=True)
class GraphPlan:
    options: GraphOptions
    method: Method

    def under(self, namespace: str) -> Self:
        return replace(self, options=self.options.model_copy(update={"namespace": namespace}))

    def recorded_in(self, folder: Path, *, bags: bool = False) -> GraphOptions:
        return self.options.model_copy(update={"journals": str((folder / JOURNALS).absolute()), "recorded": bags})


def check_time_limit(seconds: float | None) -> None:
    if seconds is not None and not 0 < seconds <= MAX_TIME_LIMIT:
        raise InputError(f"the time limit must be above 0 and at most {MAX_TIME_LIMIT:g} s, and is {seconds:g}")


def make_plan(method: Method, values: Mapping[str, object]) -> GraphPlan:
    """Completes the graph's options with what the method needs."""
    settings = method.settings
    named = named_memory(str(values.get("memory_name", "")), settings.memory)
    needs = {
        "memory_name": str(named.path) if named else "",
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
