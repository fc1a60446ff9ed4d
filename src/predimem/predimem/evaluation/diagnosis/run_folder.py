"""A run's folder, whichever command made it."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from predimem.core.config import read_json
from predimem.core.errors import InputError, unknown
from predimem.core.profile import Profile, load_profile
from predimem.evaluation import folder as evaluation
from predimem.evaluation.results import RESULT_FILE, Report, load_report
from predimem.memory.journal import JOURNALS, journal_path
from predimem.monitor.result import EpisodeResult
from predimem.runtime import trace
from predimem.runtime.registry import names, suite_of


def name_of(result: EpisodeResult) -> str:
    return evaluation.trial_name(result.task, result.seed)


@dataclass(frozen=True)
class RunFolder:
    folder: Path
    report: Report
    job: evaluation.EvaluationJob | None  # of an evaluation
    profiles: Mapping[str, Path]  # those that a run may name
    unfinished: bool = False

    @cached_property
    def profile(self) -> Profile | None:
        """A graph's run keeps only the profile's name."""
        if self.job:
            return self.job.profile
        name = self.report.method.profile
        return load_profile(self.profiles[name]) if name in self.profiles else None

    def find(self, name: str) -> EpisodeResult:
        """By its name, or as TASK:SEED."""
        task, _, seed = name.strip().rpartition(":")
        wanted = (
            evaluation.trial_name(task, int(seed)) if task and seed.isdecimal() and len(seed) < 20 else name.strip()
        )
        episodes = {name_of(result): result for result in self.report.episodes}
        if wanted not in episodes:
            raise unknown("episode", name, [*list(episodes)[:5], *["…"] * (len(episodes) > 5)])
        return episodes[wanted]

    def category(self, task: str) -> str:
        if task in self.report.task_info:
            return self.report.task_info[task].category
        with contextlib.suppress(InputError):
            if task.partition("/")[0] in names("suites"):  # a result's own words are never taken for a path
                return suite_of(task).describe(task).category
        return ""

    def journal(self, result: EpisodeResult) -> Path | None:
        return next(iter(self._beside_journal(result, ".journal")), None)

    def traces(self, result: EpisodeResult) -> list[Path]:
        if self.job:
            path = self.folder / evaluation.EPISODES / f"{name_of(result)}{trace.SUFFIX}"
            return [path] if path.is_file() else []
        return [*self._beside_journal(result, trace.PLANNER), *self._beside_journal(result, trace.ORACLE)]

    def _beside_journal(self, result: EpisodeResult, suffix: str) -> list[Path]:
        try:
            name = journal_path(self.folder, result.episode).with_suffix(suffix).name
        except InputError:  # the episode never began
            return []
        return [self._journals[name]] if name in self._journals else []

    @cached_property
    def _journals(self) -> dict[str, Path]:
        found = list(self.folder.glob(f"{JOURNALS}/*"))
        if (folder := self.folder.resolve()).parent.name == "methods":  # of `predimem trials`
            kept = folder.parent.parent.glob(f"rollouts/*/{JOURNALS}/*")
            # A rehearsal's oracle followed the task that was acted out, and not the one that was marked.
            found += (path for path in kept if not path.name.endswith(trace.ORACLE))
        return {path.name: path for path in found}


def open_run(path: Path, profiles: Mapping[str, Path]) -> RunFolder:
    """A folder or its result file. An evaluation that has not ended counts with the episodes that it has."""
    path = path.expanduser() if str(path).startswith("~/") else path
    folder = path.parent if path.is_file() else path
    if not folder.is_dir():
        raise InputError(f"there is no run at {path}; give the folder that sim, robot or eval wrote")
    job_file = folder / evaluation.JOB_FILE
    job = read_json(evaluation.EvaluationJob, job_file, "the job file") if job_file.exists() else None
    if path.is_file() or (folder / RESULT_FILE).exists():
        return RunFolder(folder, load_report(path), job, profiles)
    if job:
        results = map(evaluation.read_episode, folder.glob(f"{evaluation.EPISODES}/*.json"))
        report = Report.build(results, job.method, evaluation.read_conditions(folder).tasks, job.suite)
        return RunFolder(folder, report, job, profiles, unfinished=True)
    inside = sorted([*folder.glob(f"*/{RESULT_FILE}"), *folder.glob(f"methods/*/{RESULT_FILE}")])
    remedy = f"give one run's folder, such as {inside[-1].parent}" if inside else "give a folder of sim, robot or eval"
    raise InputError(f"{folder} has no {RESULT_FILE}; {remedy}")
