"""CUDA graphs. A frame's work is thousands of short kernels, which take longer to launch than to run."""

import warnings
from collections.abc import Callable, Sequence

import torch

Step = Callable[[], object]


def can_record(device: torch.device) -> bool:
    return device.type == "cuda"


def record(steps: Sequence[Step]) -> list[Step]:
    """For each step, one that repeats it in a single launch.

    A step must read and write only tensors that outlive it, since the graphs share their scratch memory.
    """
    try:
        return _record(steps)
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:  # a module that waits for the device, as some quantised ones do
        warnings.warn(f"the planner runs without CUDA graphs, and so more slowly: {error!s:.200}", stacklevel=1)
        return list(steps)


def _record(steps: Sequence[Step]) -> list[Step]:
    stream, pool = torch.cuda.Stream(), torch.cuda.graph_pool_handle()  # type: ignore[no-untyped-call]
    replays: list[Step] = []
    torch.cuda.synchronize()
    with torch.cuda.stream(stream):
        for step in steps:
            step()  # libraries set themselves up on first use, which cannot be recorded
        stream.synchronize()
        for step in steps:
            graph = torch.cuda.CUDAGraph()
            graph.capture_begin(pool, capture_error_mode="thread_local")
            try:
                step()
            finally:
                graph.capture_end()
            replays.append(graph.replay)
    torch.cuda.synchronize()
    return replays
