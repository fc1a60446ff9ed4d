"""The graph's description, as `launch` actions."""

import sys
import tempfile
import time
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from launch import Action, LaunchContext
from launch.actions import EmitEvent, ExecuteProcess, LogInfo, RegisterEventHandler
from launch.event_handlers import OnProcessExit
from launch.events import Shutdown
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue
from pydantic import Field

from aloha_bringup import simulation
from predimem.config import Config, validate
from predimem.errors import PrediMemError
from predimem.evaluation.report import MAX_SEED
from predimem_arena.catalogue import get_task
from predimem_ros import graph
from predimem_ros.options import GraphOptions


class _Numbers(Config):
    seed: int = Field(ge=0, le=MAX_SEED)
    time_limit: float | None = Field(None, gt=0, le=graph.MAX_TIME_LIMIT)
    domain: int | None = Field(None, ge=0, le=simulation.MAX_DOMAIN)


def simulation_actions(arguments: Mapping[str, str]) -> list[Action]:
    """Checks the arguments of predimem_sim.launch.py, and returns all that it starts."""
    task = arguments["task"] and get_task(arguments["task"]).name
    numbers = validate(_Numbers, {k: arguments[k] for k in _Numbers.model_fields if arguments[k]}, "launch arguments")
    plan = simulation.prepare(**{key: arguments[key] for key in ("planner", "policy", "memory", "clock", "profile")})
    folder = Path(arguments["out"]).expanduser() if arguments["out"] else _new_folder()
    simulation.claim_folder(folder)

    options = plan.recorded_in(folder)
    shared = graph.local_network(numbers.domain) | {"ROS_LOG_DIR": str((folder / simulation.LOGS).absolute())}
    actions = [LogInfo(msg=f"the run's folder is {folder}")]
    for spec in graph.simulation(options):
        actions += node_actions(spec, options, shared)
    if task:
        command = [sys.executable, "-m", "task_monitor.run_task", "--task", task, "--seed", str(numbers.seed)]
        command += [
            "--time-limit",
            str(numbers.time_limit or 0),
            "--report",
            str(folder),
            plan.method.model_dump_json(),
        ]
        environment = shared | graph.child_environment()
        actions.append(
            ExecuteProcess(cmd=command, name="run_task", additional_env=environment, output="screen", on_exit=_finish)
        )
    return actions


def node_actions(spec: graph.NodeSpec, options: GraphOptions, environment: dict[str, str]) -> list[Action]:
    """A node that is restarted when it dies, until that is seen not to help."""
    parameters = {key: ParameterValue(value, value_type=type(value)) for key, value in spec.parameters(options).items()}
    node = Node(
        executable=spec.command[0],
        arguments=spec.command[1:],
        name=spec.name,
        exec_name=spec.name,
        parameters=[parameters],
        additional_env=environment | spec.environment(),
        output="screen",
        respawn=True,
    )
    exits: Counter[str] = Counter()

    def count_exit(event: Any, context: LaunchContext) -> None:
        exits[spec.name] += 1
        if not context.is_shutdown and (event.returncode == graph.BAD_INPUT or exits[spec.name] >= graph.MAX_EXITS):
            raise PrediMemError(f"{spec.name} cannot run; its last lines above say why")

    return [RegisterEventHandler(OnProcessExit(target_action=node, on_exit=count_exit)), node]


def _finish(event: Any, context: LaunchContext) -> Action | None:
    if context.is_shutdown:
        return None
    if event.returncode:
        # An exception is the one way to make `ros2 launch` exit with a status other than 0.
        raise PrediMemError("the task did not run to its end; the lines of run_task above say why")
    return EmitEvent(event=Shutdown(reason="the task has ended"))


def _new_folder() -> Path:
    runs = Path("runs")
    runs.mkdir(exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=time.strftime("sim-%Y%m%d-%H%M%S-"), dir=runs))
