"""A study's folder. Its planners and evaluations are ordinary ones, which every other command takes."""

from pathlib import Path
from typing import Literal

from predimem.core.config import Config, read_json
from predimem.core.errors import InputError
from predimem.core.files import write_atomically
from predimem.core.jobs.merging import differences
from predimem.core.profile import Profile
from predimem.evaluation.experiments.definition import Definition, Split
from predimem.evaluation.results import RESULT_FILE, Report, load_report
from predimem.planner.checkpoint import MANIFEST

JOB_FILE = "experiment.json"


class ExperimentJob(Config):
    """`experiment.json`: what all arms have in common."""

    version: Literal[1] = 1
    tasks: tuple[str, ...]
    demonstrations: int
    profile: Profile


class Cost(Config):
    """`cost.json`, in seconds of CPU time. A job that was killed is not counted."""

    version: Literal[1] = 1
    training: float = 0  # with the tower, for the arm that trained it
    episodes: float = 0


class KeyframeStates(Config):
    """`states-N.json`. A keyframe's class is the subtask that is due at it."""

    version: Literal[1] = 1
    silhouette: float
    neighbours: float  # percent of keyframes whose nearest in another episode is of their class
    labels: tuple[str, ...]
    points: tuple[tuple[float, float], ...]  # t-SNE's


class ConditionFolder:
    def __init__(self, study: Path, name: str) -> None:
        self.path = study / "arms" / name
        self._reports: dict[tuple[int, Split], Report] = {}

    def check(self, definition: Definition) -> None:
        """Scores must never stand under a definition that did not give them."""
        if (path := self.path / "arm.json").exists():
            before = read_json(Definition, path, "the arm's file")
            if changed := list(differences(before.model_dump(), definition.model_dump())):
                raise InputError(
                    f"{self.path} was run with another {changed[0]}; rename the arm, or delete that folder"
                )

    def open(self, definition: Definition) -> None:
        self.path.mkdir(parents=True, exist_ok=True)
        write_atomically(self.path / "arm.json", definition.model_dump_json(indent=2).encode())

    def planner(self, run: int) -> Path:
        return self.path / f"planner-{run}"

    def is_trained(self, run: int) -> bool:
        return (self.planner(run) / MANIFEST).exists()

    def scores(self, run: int, split: Split) -> Path:
        return self.path / f"{split}-{run}"

    def report(self, run: int, split: Split) -> Report | None:
        if (run, split) not in self._reports and (self.scores(run, split) / RESULT_FILE).exists():
            self.remember(run, split, load_report(self.scores(run, split)))
        return self._reports.get((run, split))

    def remember(self, run: int, split: Split, report: Report) -> None:
        """Each call and event of thousands of episodes would fill the memory."""
        episodes = tuple(episode.abridged() for episode in report.episodes)
        self._reports[run, split] = report.model_copy(update={"episodes": episodes})

    def states_file(self, run: int) -> Path:
        return self.path / f"states-{run}.json"

    def states(self, run: int) -> KeyframeStates | None:
        return read_json(KeyframeStates, path, "the file") if (path := self.states_file(run)).exists() else None

    def cost(self) -> Cost:
        return read_json(Cost, path, "the file") if (path := self.path / "cost.json").exists() else Cost()

    def charge(self, *, training: float = 0, episodes: float = 0) -> None:
        before = self.cost()
        after = Cost(training=round(before.training + training, 2), episodes=round(before.episodes + episodes, 2))
        write_atomically(self.path / "cost.json", after.model_dump_json().encode())
