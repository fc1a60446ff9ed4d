"""Hands jobs to workers in order of rank, so that a study that is cut short has finished its first arms."""

import heapq
from collections.abc import Callable
from itertools import count

from predimem.core.jobs.runner import Lost, Runner, ThisMachine, Worker
from predimem.core.jobs.worker import LocalWorker, thread_settings
from predimem.evaluation.folder import Played
from predimem_cli.experiment.jobs import Job, perform

Then = Callable[[Played | Lost | None, float], None]  # takes the outcome and the processor's seconds; may add jobs


# Otherwise glibc hands each step's large blocks back to the system, and the next step faults them in again.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 << 20), "MALLOC_TRIM_THRESHOLD_": str(512 << 20)}


class _Trainers(ThisMachine):
    def start(self) -> Worker:
        return LocalWorker(thread_settings() | _KEEP_MEMORY)


class Agenda:
    def __init__(self) -> None:
        self._waiting: list[tuple[int, int, Job, Then]] = []
        self._order = count()

    def add(self, rank: int, job: Job, then: Then) -> None:
        heapq.heappush(self._waiting, (rank, next(self._order), job, then))

    def run(self, workers: int, say: Callable[[str], None]) -> None:
        running: dict[int, Then] = {}

        def deal() -> None:
            while self._waiting and len(running) < workers:
                _, _, job, then = heapq.heappop(self._waiting)
                running[id(job)] = then
                runner.add(job)

        with Runner(perform, workers, _Trainers(), say) as runner:
            deal()
            for job, outcome in runner.run(()):
                running.pop(id(job))(*((outcome, 0.0) if isinstance(outcome, Lost) else outcome))
                deal()
