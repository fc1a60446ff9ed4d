"""How many workers a machine has room for, when each loads a large planner of its own."""

import os
import subprocess
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from predimem.core.jobs.runner import short_of_memory, usable_cores, usable_memory
from predimem.planner.checkpoint import Checkpoint
from predimem.planner.model_config import SMALL_MODEL

GIB = 1 << 30
VALUE_BYTES = 2  # bfloat16
CPU_VALUE_BYTES = 4  # float32, for a CPU without bfloat16
WORKING = 1.5 * GIB  # CUDA's context, the recorded graphs, and one pass's activations
PROCESS = 1.5 * GIB  # torch, MuJoCo and an episode's frames
MARGIN = 0.05  # of the card


@dataclass(frozen=True)
class Card:
    name: str
    total: float  # bytes
    used: float


def find_card() -> Card | None:
    """The first that CUDA would use. Asking torch would take memory on it."""
    first = os.environ.get("CUDA_VISIBLE_DEVICES", "0").partition(",")[0].strip()
    if not first or first.startswith("-"):
        return None
    query = [
        "nvidia-smi",
        f"--id={first}",
        "--query-gpu=name,memory.total,memory.used",
        "--format=csv,noheader,nounits",
    ]
    try:
        line = subprocess.run(query, capture_output=True, encoding="utf-8", timeout=20, check=True).stdout  # noqa: S603
        name, total, used = line.strip().rsplit(",", 2)
        return Card(name, float(total) * (1 << 20), float(used) * (1 << 20))
    except (OSError, subprocess.SubprocessError, ValueError):
        return None


@dataclass(frozen=True)
class Footprint:
    """The numbers that a large planner holds."""

    parameters: int
    cached: int  # with its fullest bank

    @staticmethod
    def of(checkpoint: Checkpoint | None, capacity: int) -> "Footprint | None":
        """None for a planner that is small, or has no weights here."""
        if checkpoint is None or checkpoint.parameters < SMALL_MODEL:
            return None
        return Footprint(checkpoint.parameters, checkpoint.shape.cache_values(checkpoint.manifest, capacity))

    def room(self) -> int:
        """How many this machine holds; at least one."""
        values = self.parameters + self.cached
        if card := find_card():
            on_card = ((1 - MARGIN) * card.total - card.used) / (VALUE_BYTES * values + WORKING)
            # The weights pass through the host's memory.
            return max(1, int(min(on_card, usable_memory() / (VALUE_BYTES * self.parameters + PROCESS))))
        return max(1, int(usable_memory() / (CPU_VALUE_BYTES * values + PROCESS)))


def default_workers(footprints: Iterable[Footprint | None], say: Callable[[str], None]) -> int:
    """One for each core, or as many as can hold any one of these planners."""
    cores = usable_cores()
    workers = min([cores, *(footprint.room() for footprint in set(footprints) if footprint)])
    if workers < cores:
        say(short_of_memory(workers, cores))
    return workers
