"""An evaluation's folder. An episode is one file, written whole and last, so a kill can neither tear nor repeat it."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import Field

from predimem.core.config import Config, read_json
from predimem.core.errors import InputError
from predimem.core.files import write_atomically
from predimem.core.jobs.shards import Trial
from predimem.core.profile import Profile
from predimem.evaluation.results import Method, Report
from predimem.evaluation.results_csv import write_sheets
from predimem.monitor.result import MAX_REPORT_BYTES, EpisodeResult
from predimem.runtime.suite import TaskInfo
from predimem.runtime.trace import SUFFIX as TRACE_SUFFIX

JOB_FILE, CONDITIONS_FILE, EPISODES = "evaluation.json", "conditions.json", "episodes"


class Played(NamedTuple):
    result: EpisodeResult
    trace: bytes = b""


class EvaluationJob(Config):
    """`evaluation.json`. Tasks and seeds are not part of it, so that a folder can be extended."""

    version: Literal[1] = 1
    method: Method
    profile: Profile
    suite: dict[str, str] = Field(default_factory=dict)


class Conditions(Config):
    """`conditions.json`: what else all of a folder's episodes have in common."""

    version: Literal[1] = 1
    versions: dict[str, str]
    tasks: dict[str, TaskInfo]

    def joined(self, other: "Conditions", where: Path) -> "Conditions":
        """`other` is that of the folder `where`."""
        remedy = "such episodes cannot be scored together, so keep them in separate folders"
        for name, version in other.versions.items():
            if self.versions.get(name, version) != version:
                raise InputError(f"{where} was run with {name} {version}, not {self.versions[name]}; {remedy}")
        for name, info in other.tasks.items():
            if self.tasks.get(name, info).sha256 != info.sha256:
                raise InputError(f"{where} was run with another file for the task {name}; {remedy}")
        tasks = dict(sorted((other.tasks | self.tasks).items()))
        stems: dict[str, str] = {}
        for name in tasks:
            if (first := stems.setdefault(trial_name(name, 0), name)) != name:
                raise InputError(f"the episodes of {first} and {name} would have the same file names; rename one")
        return Conditions(versions=other.versions | self.versions, tasks=tasks)


def trial_name(task: str, seed: int) -> str:
    """For files. The seed is padded, so that names sort as seeds do."""
    return f"{task.replace('/', '-')}-{seed:07d}"


def crashed(trial: Trial, reason: str) -> EpisodeResult:
    return EpisodeResult(
        episode="",
        task=trial[0],
        seed=trial[1],
        instruction="",
        success=False,
        outcome="fault",
        reason=reason,
        goal_reached=False,
        stages=(),
        finished=0,
        seconds=0,
        subtasks=(),
        keyframes=(),
        decisions=(),
        events=(),
    )


def read_conditions(folder: Path) -> Conditions:
    path = folder / CONDITIONS_FILE
    return read_json(Conditions, path, "the file") if path.exists() else Conditions(versions={}, tasks={})


def read_episode(path: Path) -> EpisodeResult:
    return read_json(EpisodeResult, path, "the result", MAX_REPORT_BYTES)


def trace_of(path: Path) -> Path:
    return path.with_suffix(TRACE_SUFFIX)


class EvaluationFolder:
    """One that the caller holds, by `resumable`."""

    def __init__(self, path: Path, job: EvaluationJob, conditions: Conditions) -> None:
        self._path, self._job = path, job
        self._conditions = conditions.joined(read_conditions(path), path)
        write_atomically(path / CONDITIONS_FILE, self._conditions.model_dump_json(indent=2).encode())
        (path / EPISODES).mkdir(exist_ok=True)

    def file(self, trial: Trial) -> Path:
        return self._path / EPISODES / f"{trial_name(*trial)}.json"

    def scored(self, trials: Iterable[Trial], say: Callable[[str], None]) -> dict[Trial, EpisodeResult]:
        """Those that need not be played again."""
        found = {}
        for trial in trials:
            try:
                result = read_episode(path) if (path := self.file(trial)).exists() else None
            except InputError as error:  # as after a power cut
                say(f"{error}; that episode is played again")
                continue
            if result and result.scored and (result.task, result.seed) == trial:
                found[trial] = result
        return found

    def keep(self, played: Played) -> None:
        path = self.file((played.result.task, played.result.seed))
        if played.trace:
            write_atomically(trace_of(path), played.trace)
        else:
            trace_of(path).unlink(missing_ok=True)
        write_atomically(path, played.result.model_dump_json().encode())

    def conclude(self, results: Iterable[EpisodeResult]) -> Report:
        report = Report.build(results, self._job.method, self._conditions.tasks, self._job.suite)
        # A merge may run where other versions are installed.
        report = report.model_copy(update={"versions": self._conditions.versions})
        write_sheets(report, self._path)
        report.save(self._path)
        return report
