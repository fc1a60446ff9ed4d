"""Starts the graph's processes, restarts those that die, and leaves none behind."""

import contextlib
import json
import os
import subprocess
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from predimem.core.errors import InputError, PrediMemError
from predimem_ros import graph, shared_memory
from predimem_ros.graph import NodeSpec
from predimem_ros.options import GraphOptions

PATIENCE = 5.0  # seconds between asking the nodes to stop and killing them


class Supervisor:
    """Every node is restarted. Whether the episode survives that is for `task_monitor` to say."""

    def __init__(self, nodes: Sequence[NodeSpec], options: GraphOptions, logs: Path, domain: int) -> None:
        self.processes: dict[str, subprocess.Popen[bytes]] = {}
        self._nodes = nodes
        self._options = options
        self._logs = logs
        self._domain = domain
        self._exits: Counter[str] = Counter()

    def __enter__(self) -> "Supervisor":
        with contextlib.ExitStack() as undo:
            undo.push(self)
            for node in self._nodes:
                self._start(node)
            undo.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        for process in self.processes.values():
            process.terminate()
        end = time.monotonic() + PATIENCE
        try:
            for process in self.processes.values():
                with contextlib.suppress(subprocess.TimeoutExpired):
                    process.wait(max(0.0, end - time.monotonic()))
        finally:
            for process in self.processes.values():
                process.kill()
                process.wait()
            shared_memory.remove_orphans(ports=True)

    def end_first(self, name: str, patience: float) -> None:
        """For a node that needs the others while it ends."""
        self.processes[name].terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.processes[name].wait(patience)

    def forgive(self) -> None:
        """Forgets how often the nodes have died, for a caller that kills them on purpose."""
        self._exits.clear()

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
            end = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
            if not restart or self._exits[node.name] >= graph.MAX_EXITS:
                words = f" ({self._last_words(node)})" if status > 0 else ""
                raise PrediMemError(f"{node.name} {end}{words}; see {self._log(node)}")
            self._start(node)
            notes.append(f"{node.name} {end}")
        return notes

    def _start(self, node: NodeSpec) -> None:
        command = [*node.command, "--ros-args", "--disable-external-lib-logs", "-r", f"__node:={node.name}"]
        for key, value in node.parameters(self._options).items():
            command += ["-p", f"{key}:={json.dumps(value, ensure_ascii=False)}"]  # JSON is YAML, and keeps its types
        environment = os.environ | graph.local_network(self._domain) | node.environment()
        with self._log(node).open("ab") as log:
            # In a session of its own, so that Ctrl-C reaches only this process, which can then cancel the goal.
            self.processes[node.name] = subprocess.Popen(  # noqa: S603
                command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, env=environment, start_new_session=True
            )

    def _log(self, node: NodeSpec) -> Path:
        return self._logs / f"{node.name}.log"

    def _last_words(self, node: NodeSpec) -> str:
        lines = self._log(node).read_text("utf-8", "replace").strip().splitlines() or ["it left no message"]
        return lines[-1].removeprefix("error: ")
