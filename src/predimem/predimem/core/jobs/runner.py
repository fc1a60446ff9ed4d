"""Hands jobs to workers one at a time, so that a death has exactly one suspect."""

import contextlib
import math
import os
import pickle
import time
from collections import deque
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from multiprocessing import connection
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

import psutil

from predimem.core.errors import InputError, PrediMemError
from predimem.core.jobs.worker import CrashError, LocalWorker, open_reply, thread_settings

Job = TypeVar("Job")
Result = TypeVar("Result")

ATTEMPTS = 3
HOPELESS = 8  # jobs lost before any has finished
START_TIMEOUT = 600.0  # seconds with no worker at all
NOTICE = 60.0  # seconds


@dataclass(frozen=True)
class Lost:
    """In place of the result of a job that crashed at every attempt."""

    reason: str


class Worker(Protocol):
    where: str  # empty on this machine

    def send(self, request: bytes) -> None: ...

    def receive(self) -> bytes:
        """Raises `CrashError` if the worker has died."""

    def dismiss(self) -> None:
        """Lets an idle worker start to leave."""

    def close(self, *, gently: bool) -> None: ...


class Site(Protocol):
    """Where workers run."""

    def open(self) -> int:
        """Returns the number of cores."""

    def start(self) -> Worker: ...

    def wait(self, workers: Collection[Any], seconds: float) -> list[Worker]:
        """Those that have answered or died."""

    def close(self) -> None: ...


class ThisMachine:
    def open(self) -> int:
        return usable_cores()

    def start(self) -> Worker:
        return LocalWorker(thread_settings())

    def wait(self, workers: Collection[LocalWorker], seconds: float) -> list[Worker]:
        ready = connection.wait([worker.connection for worker in workers], seconds)
        return [worker for worker in workers if worker.connection in ready]

    def close(self) -> None:
        pass


def usable_cores() -> int:
    """A container sees all of its host's cores, whatever its quota."""
    cores = len(os.sched_getaffinity(0))
    try:
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text(encoding="ascii").split())
    except (OSError, ValueError):
        return cores
    return min(cores, math.ceil(quota / period))


def usable_memory() -> int:
    """Bytes. A container or a Slurm job sees all of its host's memory, whatever its control groups allow."""
    amounts = [psutil.virtual_memory().available]
    group = Path(Path("/proc/self/cgroup").read_text(encoding="utf-8").strip().rpartition(":")[2].lstrip("/"))
    for folder in (group, *group.parents):
        with contextlib.suppress(OSError, ValueError):  # it has no limit
            amounts.append(int((Path("/sys/fs/cgroup") / folder / "memory.max").read_text(encoding="ascii")))
    return int(min(amounts))


def short_of_memory(workers: int, cores: int) -> str:
    return (
        f"using {workers} of {cores} cores, since each worker loads the planner and memory is short; "
        "to use them all, serve it once and give its URL"
    )


@dataclass
class _Turn(Generic[Job]):
    job: Job
    crashes: int = 0


class Runner(Generic[Job, Result]):
    """Each worker gets one copy of `work`, and keeps whatever that caches. Workers start when there are jobs."""

    def __init__(
        self,
        work: Callable[[Job], Result],
        workers: int | None = None,
        site: Site | None = None,
        say: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._work, self._size, self._say = pickle.dumps(work), workers or 0, say
        self._site: Site = site or ThisMachine()
        self._queue: deque[_Turn[Job]] = deque()
        self._starting: list[Worker] = []
        self._idle: list[Worker] = []
        self._busy: dict[Worker, _Turn[Job]] = {}
        self._false_starts = self._finished = self._lost = 0

    def __enter__(self) -> "Runner[Job, Result]":
        cores = self._site.open()
        self._size = self._size or cores
        return self

    def __exit__(self, *_: object) -> None:
        try:
            for worker in self._idle:
                worker.dismiss()
            for worker in (*self._starting, *self._busy, *self._idle):
                worker.close(gently=worker in self._idle)
        finally:
            self._site.close()

    def add(self, job: Job) -> None:
        self._queue.append(_Turn(job))

    def run(self, jobs: Iterable[Job]) -> Iterator[tuple[Job, Result | Lost]]:
        """Gives each job once, as it finishes, with those that are added meanwhile."""
        self._queue.extend(map(_Turn, jobs))
        staffed = time.monotonic()
        while self._queue or self._busy:
            self._deal()
            ready = self._site.wait([*self._busy, *self._starting], NOTICE)
            if ready or self._busy:
                staffed = time.monotonic()
            elif time.monotonic() - staffed > START_TIMEOUT:
                raise PrediMemError(f"no worker started in {START_TIMEOUT:.0f} s; free some cores, and run it again")
            else:
                self._say("waiting for a worker to start")
            for worker in ready:
                if worker in self._busy:
                    yield from self._collect(worker)
                else:
                    self._greet(worker)

    def _deal(self) -> None:
        while self._queue and self._idle:
            worker = self._idle.pop()
            self._busy[worker] = turn = self._queue.popleft()
            worker.send(pickle.dumps(turn.job))
        while len(self._starting) < min(len(self._queue), self._size - len(self._busy)):
            self._starting.append(self._site.start())
            self._starting[-1].send(self._work)

    def _greet(self, worker: Worker) -> None:
        try:
            _answer(worker)
        except CrashError as crash:
            self._false_starts += 1
            if self._false_starts >= ATTEMPTS * len(self._starting):
                raise PrediMemError(f"workers cannot start: {crash}; check the installation and the memory") from None
            worker.close(gently=False)
        else:
            self._false_starts = 0
            self._idle.append(worker)
        self._starting.remove(worker)

    def _collect(self, worker: Worker) -> Iterator[tuple[Job, Result | Lost]]:
        try:
            result = _answer(worker)
        except CrashError as crash:
            worker.close(gently=False)
            yield from self._retry(self._busy.pop(worker), str(crash))
        else:
            self._finished += 1
            self._idle.append(worker)
            yield self._busy.pop(worker).job, result

    def _retry(self, turn: _Turn[Job], reason: str) -> Iterator[tuple[Job, Lost]]:
        turn.crashes += 1
        self._say(f"attempt {turn.crashes} of {ATTEMPTS} at {turn.job!s:.80} crashed: {reason}")
        if turn.crashes < ATTEMPTS:
            self._queue.appendleft(turn)
            return
        self._lost += 1
        yield turn.job, Lost(f"crashed {ATTEMPTS} times: {reason}")
        if self._lost >= HOPELESS and not self._finished and self._queue:
            raise PrediMemError(
                f"the first {HOPELESS} jobs all crashed, the last because {reason}; "
                "mend that (signal 9 often means too little memory: lower --workers), and run it again"
            )


def _answer(worker: Worker) -> Any:
    try:
        return open_reply(worker.receive())
    except (PrediMemError, OSError) as error:
        if not worker.where:
            raise
        kind = next((kind for kind in (CrashError, InputError) if isinstance(error, kind)), PrediMemError)
        raise kind(f"on {worker.where}, {error}") from None
