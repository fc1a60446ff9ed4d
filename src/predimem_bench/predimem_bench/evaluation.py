"""How much faster than real time an evaluation runs on each core."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from predimem.core.config import Config
from predimem.core.errors import PrediMemError
from predimem.core.identity import versions
from predimem.core.intervals import percent
from predimem.core.jobs.runner import Lost, Runner, usable_cores
from predimem.core.jobs.shards import Trial
from predimem.evaluation.jobs import Evaluate
from predimem.evaluation.results import Method


class EpisodeTiming(NamedTuple):
    task: str
    success: bool
    simulated: float
    wall: float
    cpu: float
    loading: float


class Speed(Config):
    realtime_factor: float  # simulated seconds for each second that a worker spent on them
    cpu_factor: float  # the same for each second of processor time, which other programs disturb less
    episodes: int
    simulated_seconds: float
    tsr: float

    @staticmethod
    def of(timings: Sequence[EpisodeTiming]) -> "Speed":
        simulated = sum(timing.simulated for timing in timings)
        return Speed(
            realtime_factor=round(simulated / sum(timing.wall for timing in timings), 2),
            cpu_factor=round(simulated / sum(timing.cpu for timing in timings), 2),
            episodes=len(timings),
            simulated_seconds=round(simulated, 2),
            tsr=percent([float(timing.success) for timing in timings]),
        )


class EvaluationBench(Speed):
    workers: int
    wall_seconds: float
    loading_seconds: float  # the longest that a worker took to load its models
    overall_factor: float  # for each worker, with its start and its idle end
    tasks: dict[str, Speed]
    method: Method
    versions: dict[str, str]


@dataclass(frozen=True)
class _Timed:
    work: Evaluate

    def __call__(self, trial: Trial) -> EpisodeTiming:
        before = time.perf_counter()
        self.work.load()
        began, used = time.perf_counter(), time.process_time()
        result = self.work(trial).result
        if not result.scored:
            raise PrediMemError(f"{result.task} seed {result.seed} is an error: {result.reason}")
        wall, cpu = time.perf_counter() - began, time.process_time() - used
        return EpisodeTiming(result.task, result.success, result.seconds, wall, cpu, began - before)


def measure(
    work: Evaluate,
    trials: Sequence[Trial],
    workers: int | None,
    progress: Callable[[str, int, int], None],
    say: Callable[[str], None],
) -> EvaluationBench:
    workers, timings, began = min(workers or usable_cores(), len(trials)), [], time.perf_counter()
    progress("episodes", 0, len(trials))
    with Runner(_Timed(work), workers, say=say) as runner:
        for (task, seed), timing in runner.run(trials):
            if isinstance(timing, Lost):
                raise PrediMemError(f"{task} seed {seed} {timing.reason}; mend that, or leave the task out")
            timings.append(timing)
            progress("episodes", len(timings), len(trials))
    wall, whole = time.perf_counter() - began, Speed.of(timings)
    names = sorted({timing.task for timing in timings})
    return EvaluationBench(
        **whole.model_dump(),
        workers=workers,
        wall_seconds=round(wall, 2),
        loading_seconds=round(max(timing.loading for timing in timings), 2),
        overall_factor=round(whole.simulated_seconds / wall / workers, 2),
        tasks={name: Speed.of([timing for timing in timings if timing.task == name]) for name in names},
        method=work.method,
        versions=versions(),
    )
