"""How import and export scale, through the real commands, on bags of three 640x480 cameras at 30 Hz."""

import contextlib
import json
import os
import re
import resource
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from predimem.core.children import ChildProcess
from predimem.core.errors import InputError, PrediMemError
from predimem_bench.data.bags import write_bags

CORES = 2
FEW = CORES  # episodes: enough for every worker, so that both sizes run the same processes
TIMES = 10
RATE = 30  # Hz, of the bags' cameras and of the export
MAX_MEMORY = 2000  # MB
MAX_TIME_RATIO, MAX_MEMORY_RATIO = 12.0, 1.2
DISK = 60e6  # bytes for each second of the larger set: its bags, episodes and export, with some to spare
SCALED = ("import", "export")
LOOK = 0.1  # seconds between looks at memory


@dataclass(frozen=True)
class CommandFigures:
    episodes: int
    recorded: float  # seconds, as are the next two
    wall: float
    processor: float
    speed: float  # times real time
    memory: float  # MB


def measure(program: Sequence[str], seconds: int, say: Callable[[str], None]) -> dict[str, CommandFigures]:
    """`program` is what starts the `predimem` command."""
    steps: dict[str, CommandFigures] = {}

    def take(name: str, episodes: int, expected: Mapping[str, int], *arguments: object) -> None:
        say(f"{name}: {episodes} episodes of {seconds} s")
        used, recorded = _run(program, "dataset", *arguments), episodes * seconds
        if wrong := [key for key, count in expected.items() if used.report[key] != count]:
            raise PrediMemError(f"{name} gave {wrong[0]}={used.report[wrong[0]]}, and not {expected[wrong[0]]}")
        steps[name] = CommandFigures(
            episodes, recorded, used.wall, used.processor, recorded / used.wall, used.memory / 1e6
        )

    with tempfile.TemporaryDirectory(prefix="predimem-bench-") as scratch:
        folder, needed = Path(scratch), DISK * FEW * TIMES * seconds
        if shutil.disk_usage(folder).free < needed:
            raise InputError(f"this needs {needed / 1e9:.1f} GB in {folder.parent}; lower --seconds, or set TMPDIR")
        bags, data, out = folder / "bags", folder / "data", folder / "out"
        for ending, count in (("_raw", FEW), ("", FEW), ("_tenfold", FEW * TIMES)):
            write_bags(bags, count, seconds, raw=ending == "_raw")
            take(f"import{ending}", count, {"added": count}, "import", bags, "--out", data)
            shutil.rmtree(bags)
            rows = {"episodes": count, "frames": count * seconds * RATE}
            exports = {f"export{ending}": ("lerobot-v2.1", rows)} if ending != "_raw" else {}
            if not ending:
                exports |= {"export_v3": ("lerobot-v3", rows), "export_qwen": ("qwen-vl", {"sources": count})}
            for name, (kind, expected) in exports.items():
                take(name, count, expected, "export", data, "--format", kind, "--out", out)
                shutil.rmtree(out)
            shutil.rmtree(data)
    return steps


def ratios(steps: Mapping[str, CommandFigures]) -> dict[str, dict[str, float]]:
    """Of the larger set to the smaller."""
    pairs = {name: (steps[f"{name}_tenfold"], steps[name]) for name in SCALED}
    return {name: {"time": a.wall / b.wall, "memory": a.memory / b.memory} for name, (a, b) in pairs.items()}


def verdicts(steps: Mapping[str, CommandFigures]) -> dict[str, bool]:
    grown = ratios(steps).values()
    return {
        "faster_than_real_time": all(step.speed > 1 for step in steps.values()),
        "time_in_proportion": all(ratio["time"] <= MAX_TIME_RATIO for ratio in grown),
        "same_memory": all(ratio["memory"] <= MAX_MEMORY_RATIO for ratio in grown),
        "under_2_gb": all(step.memory < MAX_MEMORY for step in steps.values()),
    }


@dataclass(frozen=True)
class _Usage:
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


def _run(program: Sequence[str], *arguments: object) -> _Usage:
    """Runs `predimem ARGUMENTS --json`. Memory is the sum of each process's own peak, which is never too low."""
    command = [*program, *map(str, arguments), "--json"]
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
        return _Usage(wall, _children_seconds() - spent, memory, json.load(output))


def _children_seconds() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def _family(root: int) -> list[int]:
    try:
        return [root, *(child.pid for child in psutil.Process(root).children(recursive=True))]
    except psutil.NoSuchProcess:
        return []


def _peak(process: int) -> int:
    try:
        found = re.search(rb"VmHWM:\s*(\d+) kB", Path(f"/proc/{process}/status").read_bytes())
    except OSError:
        return 0  # it has ended
    return 1024 * int(found[1]) if found else 0
