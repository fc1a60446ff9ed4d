"""`run_task`: sends one goal to a graph that runs already, and prints the episode. The launch files use it."""

import argparse
import sys
from pathlib import Path

import rclpy
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.utilities import remove_ros_args

from predimem.core.config import TASK_SUFFIXES
from predimem.core.errors import InputError, PrediMemError
from predimem.core.seeds import FIRST_EVALUATION_SEED
from predimem.evaluation.results import Method, Report
from predimem.monitor.result import Event
from predimem.runtime.narration import describe_event, describe_result
from predimem_interfaces.msg import DriverStatus
from predimem_ros import names
from predimem_ros.channels import BEST_EFFORT
from predimem_ros.graph import BAD_INPUT
from predimem_ros.leaving import exit_after_grace, leave
from predimem_ros.process import confined_or_exit, watch_signals
from task_monitor.client import TaskClient, Watcher
from task_monitor.operator import Operator, SelfArming


class _Printer(Watcher):
    def began(self, instruction: str, stages: list[str]) -> None:
        print(instruction, flush=True)

    def happened(self, event: Event) -> None:
        if line := describe_event(event):
            print(line, flush=True)


class _Armer(_Printer):
    """Arms once, and only if the arms' driver says that they are emulated."""

    def __init__(self, node: Node) -> None:
        self._arming = SelfArming(node, Operator(node, lambda line: print(line, flush=True)))
        self._emulated = False
        node.create_subscription(DriverStatus, names.DRIVER_STATUS, self._hear, BEST_EFFORT)

    def waiting(self) -> None:
        if self._emulated:
            self._arming.step()

    def _hear(self, status: DriverStatus) -> None:
        self._emulated = status.emulated


def _located(task: str) -> str:
    """The simulator reads a task's file, and may have another working folder."""
    return str(Path(task).absolute()) if task.lower().endswith(TASK_SUFFIXES) else task


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="run_task", description=__doc__)
    parser.add_argument("--task", required=True, type=_located)
    parser.add_argument("--seed", type=int, default=FIRST_EVALUATION_SEED)
    parser.add_argument("--time-limit", type=float, help="seconds, in place of the task's own limit")
    parser.add_argument("--report", nargs=2, metavar=("FOLDER", "METHOD"), help="write result.json; METHOD is JSON")
    parser.add_argument("--arm-emulated", action="store_true", help="arm the arms if they are emulated")
    return parser.parse_args(remove_ros_args()[1:])


def main() -> None:
    arguments, signalled = _parse(), watch_signals()
    with confined_or_exit():
        rclpy.init()
        exit_after_grace()
        node = rclpy.create_node("run_task", start_parameter_services=False)
    client = TaskClient(node)
    try:
        watcher = _Armer(node) if arguments.arm_emulated else _Printer()
        result = client.run(arguments.task, arguments.seed, arguments.time_limit, watcher)
        print(describe_result(result), flush=True)
        if arguments.report:
            folder, method = arguments.report
            print(f"result: {Report.build([result], Method.model_validate_json(method)).save(Path(folder))}")
        sys.exit(int(result.outcome == "fault"))
    except PrediMemError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else 1)
    except (KeyboardInterrupt, ExternalShutdownException, RuntimeError):
        if not signalled():
            raise
    finally:
        client.close()
        leave(node)


if __name__ == "__main__":
    main()
