"""A graph that this process has brought up: its domain, its nodes' processes, and this process's own nodes in it."""

import contextlib
import json
import os
import sys
import time
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Self

from predimem.core.children import ChildProcess, describe_exit
from predimem.core.errors import InputError, PrediMemError
from predimem_ros import graph, network, shared_memory
from predimem_ros.domain import choose_domain, join_graph

if TYPE_CHECKING:
    from rclpy.node import Node

PATIENCE = 5.0  # seconds between asking the nodes to stop and killing them
NODE_ENVIRONMENT = {
    # Or glibc gives each image's memory back, and the next one pays for its pages again.
    "MALLOC_MMAP_THRESHOLD_": str(16 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(32 << 20),
    "OPENBLAS_NUM_THREADS": "1",  # its idle threads spin, and the arrays here are small
    "PYTHONSAFEPATH": "1",  # a file in the working folder must not stand in for a module
    "PYTHONUNBUFFERED": "1",
}


@dataclass(frozen=True)
class NodeSpec:
    """How to start a node, in a session or under `launch`."""

    name: str
    module: str
    parameters: Mapping[str, str | int | float | bool] = field(default_factory=dict)
    environment: Mapping[str, str] = field(default_factory=dict)  # added to the launcher's

    @property
    def command(self) -> list[str]:
        return [sys.executable, "-m", self.module]


class GraphSession(contextlib.ExitStack):
    """Starts the nodes, restarts those that die, and leaves none behind.

    Whether an episode survives a restart is for `task_monitor` to say.

    Args:
        logs: A folder, which gets a file for each node.
        domain: None for a private one.
    """

    domain: int

    def __init__(self, nodes: Iterable[NodeSpec], logs: Path, domain: int | None = None, namespace: str = "") -> None:
        super().__init__()
        self.namespace = namespace
        self.processes: dict[str, ChildProcess] = {}
        self._nodes = tuple(nodes)
        self._logs = logs
        self._chosen = domain
        self._joined = contextlib.ExitStack()
        self._exits: Counter[str] = Counter()

    def __enter__(self) -> Self:
        with contextlib.ExitStack() as undo:
            undo.push(self)
            self.domain = self.enter_context(choose_domain(self._chosen))
            self.enter_context(self._joined)  # they outlast the processes, so that a last stop is delivered
            self.callback(self._end_all)
            for node in self._nodes:
                self._start(node)
            undo.pop_all()
        return self

    def join(self, name: str = "predimem", *, controls: bool = False) -> "Node":
        """A node in this process, until the session ends. See `join_graph`."""
        return self._joined.enter_context(join_graph(self.domain, name, controls=controls, namespace=self.namespace))

    def tend(self, *, restart: bool = True) -> list[str]:
        """Restarts the nodes that have died, and returns a line for each. Raises where that cannot help."""
        notes = []
        for node in self._nodes:
            status = self.processes[node.name].poll()
            if status is None:
                continue
            self._exits[node.name] += 1
            if status == graph.BAD_INPUT:
                raise InputError(f"{node.name}: {self._last_words(node)}")
            end = f"{node.name} {describe_exit(status)}"
            if not restart or self._exits[node.name] >= graph.MAX_EXITS:
                words = f" ({self._last_words(node)})" if status > 0 else ""
                raise PrediMemError(f"{end}{words}; see {self._log(node)}")
            self._start(node)
            notes.append(end)
        return notes

    def forget_exits(self) -> None:
        """For a caller that kills nodes on purpose."""
        self._exits.clear()

    def end_first(self, name: str, patience: float) -> None:
        """For a node that needs the others while it ends."""
        self.processes[name].terminate()
        self.processes[name].end(patience)

    def _start(self, node: NodeSpec) -> None:
        command = [*node.command, "--ros-args", "--disable-external-lib-logs", "-r", f"__node:={node.name}"]
        command += ["-r", f"__ns:={self.namespace or '/'}"]
        for key, value in node.parameters.items():
            command += ["-p", f"{key}:={json.dumps(value, ensure_ascii=False)}"]  # JSON is YAML, and keeps its types
        environment = {**os.environ, **network.environment(self.domain), **NODE_ENVIRONMENT, **node.environment}
        with self._log(node).open("ab") as log:
            # In a session of its own, so that Ctrl-C reaches only this process, which can then cancel the goal.
            self.processes[node.name] = ChildProcess(
                command, stdout=log, stderr=log, env=environment, start_new_session=True
            )

    def _end_all(self) -> None:
        with contextlib.ExitStack() as last:
            last.callback(shared_memory.remove_orphans, ports=True)
            for process in self.processes.values():
                last.enter_context(process).terminate()
            deadline = time.monotonic() + PATIENCE
            for process in self.processes.values():
                process.end(deadline - time.monotonic())

    def _log(self, node: NodeSpec) -> Path:
        return self._logs / f"{node.name}.log"

    def _last_words(self, node: NodeSpec) -> str:
        lines = self._log(node).read_text("utf-8", "replace").strip().splitlines() or ["it left no message"]
        return lines[-1].removeprefix("error: ")
