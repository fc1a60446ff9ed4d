"""Several evaluations of one method as one. Nothing is written until all of them have been read."""

from collections.abc import Sequence
from pathlib import Path

from predimem.core.errors import InputError
from predimem.core.files import resumable
from predimem.core.jobs.merging import common_job, place
from predimem.core.jobs.shards import Shard, Trial, read_shard
from predimem.evaluation.folder import (
    EPISODES,
    JOB_FILE,
    Conditions,
    EvaluationFolder,
    EvaluationJob,
    read_conditions,
    read_episode,
    trace_of,
    trial_name,
)
from predimem.evaluation.results import Report
from predimem.monitor.result import EpisodeResult


def merge_evaluations(folders: Sequence[Path], out: Path, *, partial: bool) -> Report:
    """An episode that several hold counts once, and a score replaces an error."""
    sources = [*folders, out] if (out / JOB_FILE).exists() else folders
    job, conditions = common_job(EvaluationJob, sources, JOB_FILE), Conditions(versions={}, tasks={})
    chosen: dict[Trial, tuple[Path, EpisodeResult]] = {}
    for folder in sources:
        conditions = conditions.joined(read_conditions(folder), folder)
        for path in _episode_files(folder, partial=partial):
            result = read_episode(path)
            first_path, first = chosen.setdefault((result.task, result.seed), (path, result))
            if result.scored and not first.scored:
                chosen[result.task, result.seed] = path, result
            elif result.scored and result.model_copy(update={"episode": first.episode}) != first:
                raise InputError(
                    f"{first_path} and {path} tell of one seed differently; remove one, or compare the two runs"
                )
    with resumable(out, JOB_FILE, job):
        merged = EvaluationFolder(out, job, conditions)
        for trial, (path, _) in chosen.items():
            if trace_of(path).exists():
                place(trace_of(path), trace_of(merged.file(trial)))
            place(path, merged.file(trial))
        return merged.conclude(result for _, result in chosen.values())


def _episode_files(folder: Path, *, partial: bool) -> list[Path]:
    """A shard gives its share, whatever an earlier run left in its folder."""
    if not (record := read_shard(folder)):
        return sorted((folder / EPISODES).glob("[!.]*.json"))
    share = Shard(record.number, record.count).take(record.plan.jobs())
    paths = [folder / EPISODES / f"{trial_name(*trial)}.json" for trial in share]
    if record.finished and not partial and (lost := [path for path in paths if not path.exists()]):
        raise InputError(f"{lost[0]} is missing; copy the shard again, or run it again with the same --out")
    return [path for path in paths if path.exists()]
