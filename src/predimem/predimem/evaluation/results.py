"""The result of `predimem sim` and `predimem eval`: scores, and all that is needed to repeat them."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

from pydantic import Field

from predimem.core.config import Config, read_json
from predimem.core.files import write_atomically
from predimem.core.identity import ModelInfo, versions
from predimem.core.intervals import percent, wilson
from predimem.core.settings import Settings
from predimem.monitor.result import MAX_REPORT_BYTES, EpisodeResult
from predimem.runtime.suite import TaskInfo

RESULT_FILE = "result.json"
MEASURES = {"tsr": "TSR", "csr": "CSR", "recall": "recall"}  # those with an interval, as headings


class Score(Config):
    """In percent, over the episodes that were neither cancelled nor ended by a fault. One with help is a failure."""

    tsr: float
    tsr_interval: tuple[float, float]
    csr: float
    csr_interval: tuple[float, float]
    goal_rate: float  # TSR without asking for the planner's `done`
    trials: int
    errors: int
    # Of the decisions that need an old fact: those that were right, of the `asked` that the robot came to.
    recall: float | None = None
    recall_interval: tuple[float, float] = (0.0, 100.0)
    asked: int = 0
    unasked: int = 0

    @staticmethod
    def of(episodes: Sequence[EpisodeResult]) -> "Score":
        scored = [episode for episode in episodes if episode.scored]
        successes = [float(episode.success and not episode.assisted) for episode in scored]
        shares = [episode.stage_share for episode in scored]
        recalls = [right for episode in scored for right in episode.recalls]
        asked = [float(right) for right in recalls if right is not None]
        return Score(
            tsr=percent(successes),
            tsr_interval=wilson(successes),
            csr=percent(shares),
            csr_interval=wilson(shares),
            goal_rate=percent([float(episode.reached_alone) for episode in scored]),
            trials=len(scored),
            errors=sum(episode.outcome in ("cancelled", "fault") for episode in episodes),
            recall=percent(asked) if asked else None,
            recall_interval=wilson(asked),
            asked=len(asked),
            unasked=len(recalls) - len(asked),
        )

    def point(self, measure: str) -> tuple[float, tuple[float, float]] | None:
        """`tsr`, `csr` or `recall` with its interval, if anything was scored."""
        value = getattr(self, measure) if self.trials else None
        return None if value is None else (value, getattr(self, f"{measure}_interval"))


class Method(Config):
    """What was measured."""

    planner: ModelInfo
    policy: ModelInfo
    settings: Settings
    profile: str
    clock: Literal["lockstep", "realtime"] = "lockstep"
    early_done: bool = True  # False: the planner was kept from saying `done` until the goal held
    perturb: bool = False  # light, textures, camera poses and distractors vary with the seed
    slip: bool = False  # one grasp in five slips
    reword: bool = False  # the instructions were in words that no training has seen


class Report(Score):
    version: Literal[1] = 1
    method: Method
    versions: dict[str, str]
    seeds: tuple[int, ...]
    tasks: dict[str, Score]
    categories: dict[str, Score] = Field(default_factory=dict)
    task_info: dict[str, TaskInfo] = Field(default_factory=dict)
    suite: dict[str, str] = Field(default_factory=dict)  # a benchmark's own facts, such as its protocol
    episodes: tuple[EpisodeResult, ...]

    @staticmethod
    def build(
        episodes: Iterable[EpisodeResult],
        method: Method,
        task_info: Mapping[str, TaskInfo] | None = None,
        suite: Mapping[str, str] | None = None,
    ) -> "Report":
        ordered = sorted(episodes, key=lambda episode: (episode.task, episode.seed))
        names = dict.fromkeys(episode.task for episode in ordered)
        infos = {name: task_info[name] for name in names if task_info and name in task_info}
        kinds = {name: info.category for name, info in infos.items() if info.category}
        return Report(
            **Score.of(ordered).model_dump(),
            method=method,
            versions=versions(),
            seeds=tuple(sorted({episode.seed for episode in ordered})),
            tasks={name: Score.of([episode for episode in ordered if episode.task == name]) for name in names},
            categories={
                kind: Score.of([episode for episode in ordered if kinds.get(episode.task) == kind])
                for kind in dict.fromkeys(kinds.values())
            },
            task_info=infos,
            suite=dict(suite or {}),
            episodes=tuple(ordered),
        )

    @property
    def judged_by_goal(self) -> bool:
        """Whether TSR is 0 for want of a planner to say `done`. Some benchmarks ask for none."""
        return self.method.planner.name == "none" and not self.tsr

    def save(self, folder: Path) -> Path:
        path = folder / RESULT_FILE
        write_atomically(path, self.model_dump_json().encode())
        return path


def load_report(path: Path | str) -> Report:
    """Reads a result file, or the one in a run's folder."""
    path = Path(path)
    return read_json(Report, path / RESULT_FILE if path.is_dir() else path, "result", MAX_REPORT_BYTES)


def describe_recall(score: Score) -> str:
    return f"questions that need an old fact: {score.asked} asked, which recall is of, and {score.unasked} not reached"


def describe_stages(report: Report) -> str:
    """For a benchmark with its own rules, whose TSR may ask for less."""
    whole = [float(episode.stage_share == 1) for episode in report.episodes if episode.scored]
    low, high = wilson(whole)
    return f"every stage was finished, in order, in {percent(whole):.1f} % ({low:.0f}-{high:.0f})"


def describe_goal(report: Report) -> str:
    low, high = wilson([float(episode.reached_alone) for episode in report.episodes if episode.scored])
    reached = f"{report.goal_rate:.1f} % ({low:.0f}-{high:.0f})"
    return f"TSR is 0 with no planner to say done; the goal was reached in {reached}"
