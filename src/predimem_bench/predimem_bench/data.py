"""How import and export scale, through the real commands, on bags of three 640x480 cameras at 30 Hz."""

import shutil
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from predimem.core.errors import InputError, PrediMemError
from predimem_bench import data_usage
from predimem_bench.data_import import write_bags

FEW = data_usage.CORES  # episodes: enough for every worker, so that both sizes run the same processes
TIMES = 10
RATE = 30  # Hz, of the bags' cameras and of the export
MAX_MEMORY = 2000  # MB
MAX_TIME_RATIO, MAX_MEMORY_RATIO = 12.0, 1.2
DISK = 60e6  # bytes for each second of the larger set: its bags, episodes and export, with some to spare
SCALED = ("import", "export")


@dataclass(frozen=True)
class Step:
    episodes: int
    recorded: float  # seconds, as are the next two
    wall: float
    processor: float
    speed: float  # times real time
    memory: float  # MB


def measure(seconds: int, say: Callable[[str], None]) -> dict[str, Step]:
    steps: dict[str, Step] = {}

    def take(name: str, episodes: int, expected: Mapping[str, int], *arguments: object) -> None:
        say(f"{name}: {episodes} episodes of {seconds} s")
        used, recorded = data_usage.run("dataset", *arguments), episodes * seconds
        if wrong := [key for key, count in expected.items() if used.report[key] != count]:
            raise PrediMemError(f"{name} gave {wrong[0]}={used.report[wrong[0]]}, and not {expected[wrong[0]]}")
        steps[name] = Step(episodes, recorded, used.wall, used.processor, recorded / used.wall, used.memory / 1e6)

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


def ratios(steps: Mapping[str, Step]) -> dict[str, dict[str, float]]:
    """Of the larger set to the smaller."""
    pairs = {name: (steps[f"{name}_tenfold"], steps[name]) for name in SCALED}
    return {name: {"time": a.wall / b.wall, "memory": a.memory / b.memory} for name, (a, b) in pairs.items()}


def verdicts(steps: Mapping[str, Step]) -> dict[str, bool]:
    grown = ratios(steps).values()
    return {
        "faster_than_real_time": all(step.speed > 1 for step in steps.values()),
        "time_in_proportion": all(ratio["time"] <= MAX_TIME_RATIO for ratio in grown),
        "same_memory": all(ratio["memory"] <= MAX_MEMORY_RATIO for ratio in grown),
        "under_2_gb": all(step.memory < MAX_MEMORY for step in steps.values()),
    }
