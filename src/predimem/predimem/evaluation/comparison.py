"""Two runs, seed by seed. A seed is the same scene in both, so its difficulty cancels."""

import math
from collections.abc import Callable, Sequence
from typing import Literal

from predimem.core.config import Config
from predimem.core.errors import InputError
from predimem.core.intervals import Z, percent
from predimem.core.jobs.merging import differences
from predimem.core.jobs.shards import Trial
from predimem.evaluation.results import Method, Report
from predimem.monitor.result import EpisodeResult

Pair = tuple[EpisodeResult, EpisodeResult]


class Difference(Config):
    """In percent, over the pairs."""

    a: float
    b: float
    difference: float  # b less a
    interval: tuple[float, float]
    a_better: int  # pairs
    b_better: int
    p: float

    @staticmethod
    def of(pairs: Sequence[Pair], score: Callable[[EpisodeResult], float]) -> "Difference":
        return Difference.between([(score(a), score(b)) for a, b in pairs])

    @staticmethod
    def between(scores: Sequence[tuple[float, float]]) -> "Difference":
        first, second = [a for a, _ in scores], [b for _, b in scores]
        gains = [b - a for a, b in scores]
        worse, better = sum(gain < 0 for gain in gains), sum(gain > 0 for gain in gains)
        return Difference(
            a=percent(first),
            b=percent(second),
            difference=percent(gains),
            interval=paired_interval(gains),
            a_better=worse,
            b_better=better,
            p=sign_test(worse, better),
        )


class Contrast(Config):
    pairs: int
    tsr: Difference
    csr: Difference
    goal_rate: Difference
    recall: Difference | None = None  # over the `asked` decisions that need an old fact, and that both runs came to
    asked: int = 0

    @staticmethod
    def of(pairs: Sequence[Pair]) -> "Contrast":
        tsr, csr, goal_rate = (Difference.of(pairs, score) for score in (_success, _stages, _goal))
        asked = paired_scores(pairs, lambda episode: episode.recalls)
        recall = Difference.between(asked) if asked else None
        return Contrast(pairs=len(pairs), tsr=tsr, csr=csr, goal_rate=goal_rate, recall=recall, asked=len(asked))


class Side(Config):
    success: bool
    goal_reached: bool
    outcome: str
    finished: int
    stages: int
    reason: str


class Disagreement(Config):
    task: str
    seed: int
    a: Side
    b: Side


class Comparison(Contrast):
    version: Literal[1] = 1
    a: Method
    b: Method
    changed: tuple[str, ...]  # the keys of the two results that say how they were run, and differ
    tasks: dict[str, Contrast]
    categories: dict[str, Contrast]
    differing: tuple[Disagreement, ...]
    only_a: int  # episodes with no partner
    only_b: int
    errors: int  # pairs left out, since one side is not scored


def paired_scores(
    pairs: Sequence[Pair], scores: Callable[[EpisodeResult], Sequence[float | None]]
) -> list[tuple[float, float]]:
    """Those that both episodes of a pair have."""
    both = (pair for a, b in pairs for pair in zip(scores(a), scores(b), strict=False))
    return [(float(a), float(b)) for a, b in both if a is not None and b is not None]


def paired_interval(gains: Sequence[float]) -> tuple[float, float]:
    """For the mean of differences in -1..1: Wald's 95 % interval, after adding one win and one loss.

    For successes that is Bonett and Price's interval. It does not shrink to a point when the runs agree.
    """
    count = len(gains) + 2
    mean = sum(gains) / count
    half = Z * math.sqrt(((sum(gain**2 for gain in gains) + 2) / count - mean**2) / count)
    return round(100 * max(-1.0, mean - half), 1), round(100 * min(1.0, mean + half), 1)


def sign_test(losses: int, wins: int) -> float:
    """The exact two-sided p. For successes it is McNemar's exact test."""
    count, ways, tail = losses + wins, 1, 0
    for taken in range(min(losses, wins) + 1):
        tail += ways
        ways = ways * (count - taken) // (taken + 1)
    return min(1.0, 2 * tail / (1 << count))


def compare(a: Report, b: Report) -> Comparison:
    first, second = _by_trial(a, "A"), _by_trial(b, "B")
    shared = [(first[trial], second[trial]) for trial in sorted(first.keys() & second.keys())]
    pairs = [(x, y) for x, y in shared if x.scored and y.scored]
    if not pairs:
        if error := next((episode for pair in shared for episode in pair if episode.outcome == "fault"), None):
            raise InputError(f"every pair has an error, such as {error.task} seed {error.seed}: {error.reason}")
        raise InputError("no task and seed is scored in both runs; evaluate them with the same --task and --seed")
    tasks: dict[str, list[Pair]] = {}
    categories: dict[str, list[Pair]] = {}
    infos = b.task_info | a.task_info
    for pair in pairs:
        tasks.setdefault(pair[0].task, []).append(pair)
        if (info := infos.get(pair[0].task)) and info.category:
            categories.setdefault(info.category, []).append(pair)
    both = tasks.keys() & a.task_info.keys() & b.task_info.keys()
    how = {"method": True, "suite": True, "versions": True, "task_info": {name: {"sha256"} for name in both}}
    return Comparison(
        **Contrast.of(pairs).model_dump(),
        a=a.method,
        b=b.method,
        changed=tuple(differences(a.model_dump(include=how), b.model_dump(include=how))),  # type: ignore[arg-type]
        tasks={name: Contrast.of(own) for name, own in tasks.items()},
        categories={name: Contrast.of(own) for name, own in categories.items()},
        differing=tuple(
            Disagreement(task=x.task, seed=x.seed, a=_side(x), b=_side(y))
            for x, y in pairs
            if any(score(x) != score(y) for score in (_success, _stages, _goal))
        ),
        only_a=len(first) - len(shared),
        only_b=len(second) - len(shared),
        errors=len(shared) - len(pairs),
    )


def _by_trial(report: Report, name: str) -> dict[Trial, EpisodeResult]:
    """An attempt that was not scored may have been repeated."""
    found: dict[Trial, EpisodeResult] = {}
    for episode in sorted(report.episodes, key=lambda episode: episode.scored):
        if (before := found.get((episode.task, episode.seed))) and before.scored:
            raise InputError(f"{name} scores {episode.task} seed {episode.seed} twice, so it cannot be paired")
        found[episode.task, episode.seed] = episode
    return found


def _success(episode: EpisodeResult) -> float:
    return float(episode.success and not episode.assisted)


def _stages(episode: EpisodeResult) -> float:
    return episode.stage_share


def _goal(episode: EpisodeResult) -> float:
    return float(episode.reached_alone)


def _side(episode: EpisodeResult) -> Side:
    return Side(
        success=bool(_success(episode)),
        goal_reached=episode.reached_alone,
        outcome=episode.outcome,
        finished=episode.finished,
        stages=len(episode.stages),
        reason=episode.reason,
    )
