"""The time and the memory that a command takes, its workers included."""

import contextlib
import json
import os
import re
import resource
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from predimem.core.children import ChildProcess
from predimem.core.errors import PrediMemError

CORES = 2
LOOK = 0.1  # seconds between looks at memory


@dataclass(frozen=True)
class Usage:
    wall: float  # seconds
    processor: float  # seconds
    memory: int  # bytes
    report: dict[str, Any]  # what the command printed


@contextlib.contextmanager
def on_two_cores() -> Iterator[int]:
    """Holds this process, and all that it starts, to that many. Gives how many it has."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(before)[:CORES])
    try:
        yield min(CORES, len(before))
    finally:
        os.sched_setaffinity(0, before)


def run(*arguments: object) -> Usage:
    """Runs `predimem ARGUMENTS --json`. Memory is the sum of each process's own peak, which is never too low."""
    command = [sys.executable, "-m", "predimem_cli", *map(str, arguments), "--json"]
    with (
        tempfile.TemporaryFile("w+", encoding="utf-8") as output,
        tempfile.TemporaryFile("w+", encoding="utf-8") as errors,
    ):
        memory, spent, began = 0, _children_seconds(), time.monotonic()
        with ChildProcess(command, stdout=output, stderr=errors) as process:
            while process.poll() is None:
                time.sleep(LOOK)
                memory = max(memory, sum(map(_peak, _family(process.pid))))
        wall = time.monotonic() - began
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            said = errors.read().strip().rpartition("\n")[2]
            raise PrediMemError(f"`predimem {arguments[0]} {arguments[1]}` failed with {process.returncode}: {said}")
        return Usage(wall, _children_seconds() - spent, memory, json.load(output))


def _children_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def _read(process: int, name: str) -> str:
    try:
        return Path(f"/proc/{process}/{name}").read_text("utf-8", "replace")
    except OSError:
        return ""  # it has ended


def _family(root: int) -> list[int]:
    processes = (int(path.name) for path in Path("/proc").iterdir() if path.name.isdecimal())
    parents = {process: _read(process, "stat").rpartition(")")[2].split()[1:2] for process in processes}
    family = [root]
    for member in family:
        family += [process for process, parent in parents.items() if parent == [str(member)]]
    return family


def _peak(process: int) -> int:
    found = re.search(r"VmHWM:\s*(\d+) kB", _read(process, "status"))
    return 1024 * int(found[1]) if found else 0
