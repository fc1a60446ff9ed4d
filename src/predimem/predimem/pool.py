"""Runs jobs in worker processes that cannot outlive their parent."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from multiprocessing.connection import Connection
from typing import TypeVar

from predimem.errors import PrediMemError

Job = TypeVar("Job")
Result = TypeVar("Result")


def run_jobs(work: Callable[[Job], Result], jobs: Sequence[Job], workers: int | None) -> Iterator[Result]:
    """Results as they finish. One worker means this process."""
    workers = min(workers or len(os.sched_getaffinity(0)), len(jobs))
    if workers <= 1:
        yield from map(work, jobs)
        return
    # A forked child would share the parent's OpenGL context and thread pools.
    context = multiprocessing.get_context("spawn")
    theirs, ours = context.Pipe(duplex=False)
    with theirs, ours, ProcessPoolExecutor(workers, context, _follow_parent, (theirs,)) as pool:
        try:
            for future in as_completed([pool.submit(work, job) for job in jobs]):
                yield future.result()
        except BaseException as error:
            ours.close()  # ends the workers now, and not after the jobs that are queued
            if isinstance(error, BrokenProcessPool):
                raise PrediMemError(
                    "a worker process died; run the same command with the same --out to go on"
                ) from error
            raise


def _follow_parent(parent: Connection) -> None:
    def leave_when_closed() -> None:
        parent.poll(None)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=leave_when_closed, daemon=True).start()
