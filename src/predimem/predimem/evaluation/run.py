"""Runs an evaluation of any suite into a folder."""

from pathlib import Path
from typing import Protocol

from predimem.core.errors import PrediMemError
from predimem.core.files import resumable
from predimem.core.jobs.cluster import Cluster
from predimem.core.jobs.runner import Lost, Runner
from predimem.core.jobs.shards import Plan, Shard, Trial, sharded
from predimem.evaluation.folder import JOB_FILE, EvaluationFolder, Played, crashed
from predimem.evaluation.jobs import Evaluate
from predimem.evaluation.results import Report
from predimem.evaluation.worker_count import default_workers

MAX_FAULTS = 3  # in a row; a server that is down would cost every episode its timeout


class ProgressDisplay(Protocol):
    def update(self, phase: str, done: int, total: int, note: str = "") -> None: ...

    def say(self, line: str) -> None: ...


def evaluate(  # noqa: PLR0913
    work: Evaluate,
    plan: Plan,
    shard: Shard,
    path: Path,
    meter: ProgressDisplay,
    *,
    workers: int | None,
    ray: str | None,
) -> Report:
    """Plays what the folder lacks, and its errors again."""
    wanted = shard.take(plan.jobs())
    job, conditions = work.conditions(plan.tasks, range(plan.seed, plan.seed + plan.trials))
    with resumable(path, JOB_FILE, job):
        folder = EvaluationFolder(path, job, conditions)
        with sharded(path, shard, plan) as state:
            results = folder.scored(wanted, meter.say)
            successes = sum(result.success for result in results.values())
            meter.update("episodes", len(results), len(wanted))
            # Errors come last, so that a few which always recur cannot keep the rest from being played.
            due = sorted((trial for trial in wanted if trial not in results), key=lambda t: folder.file(t).exists())
            faults = 0
            with _runner(work, workers, ray, meter) as runner:
                for trial, outcome in runner.run(due):
                    played = Played(crashed(trial, outcome.reason)) if isinstance(outcome, Lost) else outcome
                    folder.keep(played)
                    results[trial] = played.result
                    successes += played.result.success
                    state.errors += not played.result.scored
                    note = f"{successes} succeeded" + (f", {state.errors} errors" if state.errors else "")
                    meter.update("episodes", len(results), len(wanted), note)
                    faults = 0 if played.result.scored else faults + (not isinstance(outcome, Lost))
                    if faults and len(results) < len(wanted):
                        meter.say(f"{trial[0]} seed {trial[1]} is an error: {played.result.reason}")
                        if faults >= MAX_FAULTS:
                            folder.conclude(results.values())
                            raise PrediMemError(
                                f"stopped after {faults} errors in a row ({played.result.reason}); "
                                f"mend that, and run the same eval with --out {path}"
                            )
            return folder.conclude(results.values())


def _runner(work: Evaluate, workers: int | None, ray: str | None, meter: ProgressDisplay) -> Runner[Trial, Played]:
    if ray is None:
        return Runner(work, workers or default_workers([work.footprint], meter.say), say=meter.say)
    footprint = None if workers else work.footprint
    cluster = Cluster(ray, work.suite.files_variable, meter.say, footprint.room if footprint else None)
    return Runner(work, workers, cluster, meter.say)
