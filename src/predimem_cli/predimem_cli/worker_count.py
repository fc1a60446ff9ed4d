"""How many workers a machine has room for, when each loads a large planner of its own."""

from collections.abc import Callable

from aloha_bringup.doctor.checks.gpu_memory import GIB, MARGIN, VALUE_BYTES, WORKING, find_card
from predimem.core.identity import ModelInfo
from predimem.core.jobs.runner import usable_cores, usable_memory
from predimem.planner.budget import SMALL_MODEL
from predimem.planner.checkpoint import open_checkpoint
from predimem.planner.loading import find_planner

PROCESS = 1.5 * GIB  # torch, MuJoCo and an episode's frames
CPU_VALUE_BYTES = 4  # float32, for a CPU without bfloat16


def default_workers(planner: str, info: ModelInfo, say: Callable[[str], None]) -> int:
    """One for each core, or as many as can hold the planner with its fullest bank; at least one."""
    cores = usable_cores()
    if not info.sha256:  # it has no weights here
        return cores
    checkpoint = open_checkpoint(find_planner(planner)[0])
    if checkpoint.parameters < SMALL_MODEL:
        return cores
    values = checkpoint.parameters + checkpoint.shape.cache_values(checkpoint.manifest, info.spec.capacity)
    if card := find_card():
        on_card = ((1 - MARGIN) * card.total - card.used) / (VALUE_BYTES * values + WORKING)
        # The weights pass through the host's memory.
        room = min(on_card, usable_memory() / (VALUE_BYTES * checkpoint.parameters + PROCESS))
    else:
        room = usable_memory() / (CPU_VALUE_BYTES * values + PROCESS)
    workers = max(1, min(cores, int(room)))
    if workers < cores:
        say(
            f"using {workers} of {cores} cores, since each worker loads the planner and memory is short; "
            "to use them all, serve it once and give its URL"
        )
    return workers
