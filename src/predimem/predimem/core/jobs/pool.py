"""Runs a batch of jobs that must all succeed."""

from collections.abc import Callable, Iterator, Sequence

from predimem.core.errors import PrediMemError
from predimem.core.jobs.runner import Job, Lost, Result, Runner, usable_cores


def run_jobs(work: Callable[[Job], Result], jobs: Sequence[Job], workers: int | None) -> Iterator[Result]:
    """Results as they finish. One worker means this process."""
    workers = min(workers or usable_cores(), len(jobs))
    if workers <= 1:
        yield from map(work, jobs)
        return
    with Runner(work, workers) as runner:
        for _, result in runner.run(jobs):
            if isinstance(result, Lost):
                raise PrediMemError(
                    f"a worker process died, and its job {result.reason}; "
                    "run the same command with the same --out to go on"
                )
            yield result
