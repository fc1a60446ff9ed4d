"""`findings.json`: a study's scores and verdicts, from whatever its folder holds."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from predimem.core.config import Config, read_json
from predimem.evaluation.experiments.definition import Claim, Definition, Measure, Split, Study
from predimem.evaluation.experiments.folder import ConditionFolder, Cost, KeyframeStates
from predimem.evaluation.experiments.verdicts import Gain, Runs, Verdict, gain_of, judge, spread_of
from predimem.evaluation.results import Method, Report, Score
from predimem.monitor.result import MAX_REPORT_BYTES

FINDINGS_FILE = "findings.json"


class RunScore(Config):
    method: Method
    seeds: tuple[int, int]  # the first and the last
    score: Score


class Pooled(Score):
    """Over all runs' episodes."""

    tasks: dict[str, Score]
    runs: dict[int, RunScore]


class ConditionFindings(Config):
    validation: Pooled | None
    evaluation: Pooled | None
    states: dict[int, KeyframeStates]
    cost: Cost


class ClaimFindings(Config):
    paper: float | None  # its gain, in points
    gain: Gain | None
    verdict: Verdict
    why: str


class BestCondition(Config):
    """By TSR on validation seeds, among the arms that train a planner. A tie goes to the earlier."""

    best: str
    default: str  # the first of them
    gain: Gain | None  # of the best over the default, if it is another


class Findings(Config):
    version: Literal[1] = 1
    study: Study
    tasks: tuple[str, ...]
    versions: dict[str, str]
    arms: dict[str, ConditionFindings]
    claims: dict[str, ClaimFindings]
    choice: BestCondition | None


def load_findings(path: Path) -> Findings:
    return read_json(Findings, path / FINDINGS_FILE if path.is_dir() else path, "the findings", MAX_REPORT_BYTES)


def gather(
    study: Study, tasks: Sequence[str], definitions: Mapping[str, Definition], folders: Mapping[str, ConditionFolder]
) -> Findings:
    validation, evaluation = (_Scores(study, definitions, folders, split) for split in ("validation", "evaluation"))
    reports = [
        report for scores in (validation, evaluation) for own in scores.reports.values() for report in own.values()
    ]
    return Findings(
        study=study,
        tasks=tuple(tasks),
        versions=reports[0].versions if reports else {},
        arms={
            name: ConditionFindings(
                validation=validation.pooled(name),
                evaluation=evaluation.pooled(name),
                states={run: states for run in range(arm.runs) if (states := folders[name].states(run))},
                cost=folders[name].cost(),
            )
            for name, arm in study.arms.items()
        },
        claims={text: _weigh(study, claim, evaluation) for text, claim in study.claims.items()},
        choice=validation.choice(),
    )


class _Scores:
    """Of one split."""

    def __init__(
        self, study: Study, definitions: Mapping[str, Definition], folders: Mapping[str, ConditionFolder], split: Split
    ) -> None:
        self._definitions = definitions
        self.reports: dict[str, dict[int, Report]] = {
            name: {run: report for run in range(arm.runs) if (report := folders[name].report(run, split))}
            for name, arm in study.arms.items()
        }
        self._trained = [name for name, own in definitions.items() if own.recipe and own.source == name]

    def pooled(self, name: str) -> Pooled | None:
        episodes = [episode for own in self._runs(name).values() for episode in own]
        if not episodes:
            return None
        tasks = sorted({episode.task for episode in episodes})
        return Pooled(
            **Score.of(episodes).model_dump(),
            tasks={task: Score.of([episode for episode in episodes if episode.task == task]) for task in tasks},
            runs={
                run: RunScore(method=own.method, seeds=(own.seeds[0], own.seeds[-1]), score=Score.of(own.episodes))
                for run, own in self.reports[name].items()
            },
        )

    def gain(self, worse: str, better: str, measure: Measure) -> Gain | None:
        sides = self._definitions[worse], self._definitions[better]
        trained = sum(side.recipe is not None for side in sides) if sides[0].source != sides[1].source else 0
        spread = spread_of(map(self._runs, self._trained), measure)
        return gain_of(self._runs(worse), self._runs(better), measure, trained, spread)

    def choice(self) -> BestCondition | None:
        """The first run of each, since only those met the same scenes."""
        firsts = {name: report.tsr for name in self._trained if (report := self.reports[name].get(0))}
        if len(firsts) < 2 or self._trained[0] not in firsts:
            return None
        best, default = max(firsts, key=firsts.__getitem__), self._trained[0]
        return BestCondition(
            best=best, default=default, gain=None if best == default else self.gain(default, best, "tsr")
        )

    def _runs(self, name: str) -> Runs:
        return {run: report.episodes for run, report in self.reports[name].items()}


def _weigh(study: Study, claim: Claim, scores: _Scores) -> ClaimFindings:
    gain = scores.gain(claim.worse, claim.better, claim.score)
    verdict, why = judge(gain, study.margin)
    # The paper's TSR does not ask for `done`.
    measure: Measure = "tsr" if claim.score == "goal_rate" else claim.score
    better, worse = (study.arms[name].paper.get(measure) for name in (claim.better, claim.worse))
    paper = None if better is None or worse is None else round(better - worse, 1)
    return ClaimFindings(paper=paper, gain=gain, verdict=verdict, why=why)
