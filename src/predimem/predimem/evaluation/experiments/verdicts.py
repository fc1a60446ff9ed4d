"""What the paired episodes of two arms say of the claim that one is better."""

import math
import statistics
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from predimem.core.config import Config
from predimem.evaluation.comparison import Difference, Pair, paired_scores
from predimem.evaluation.experiments.definition import Measure
from predimem.monitor.result import EpisodeResult

Verdict = Literal["holds", "does not hold", "cannot be told", "not run"]
Runs = Mapping[int, Sequence[EpisodeResult]]  # by training run

# An episode has one of most, and a recall for each of its questions: None where it did not come to that.
SCORES: dict[Measure, Callable[[EpisodeResult], Sequence[float | None]]] = {
    "tsr": lambda episode: [float(episode.success)],
    "csr": lambda episode: [episode.stage_share],
    "goal_rate": lambda episode: [float(episode.goal_reached)],
    "recall": lambda episode: episode.recalls,
}
# Student's t for a 95 % interval, from 1 degree of freedom on. More are taken as the last, which is cautious.
_T = (12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262)


class RunVariance(NamedTuple):
    """Of an arm's score from one training run to the next, beyond what its episodes explain."""

    variance: float  # points squared
    freedom: int


class Gain(Config):
    """Of the arm that is said to be better, which is `b`."""

    pairs: int
    episodes: Difference  # its interval and p take the trained models as given
    by_run: tuple[float, ...]
    interval: tuple[float, float]  # with the luck of training too, if `covers_training`
    covers_training: bool


def spread_of(arms: Iterable[Runs], measure: Measure) -> RunVariance | None:
    """Pooled over the arms that were trained more than once."""
    excess, freedom = 0.0, 0
    for runs in arms:
        scores = [
            [100.0 * s for e in run if e.scored for s in SCORES[measure](e) if s is not None] for run in runs.values()
        ]
        if len(scores := [own for own in scores if len(own) > 1]) > 1:
            chance = statistics.fmean(statistics.variance(own) / len(own) for own in scores)
            excess += (len(scores) - 1) * (statistics.variance(map(statistics.fmean, scores)) - chance)
            freedom += len(scores) - 1
    return RunVariance(max(excess / freedom, 0.0), freedom) if freedom else None


def gain_of(worse: Runs, better: Runs, measure: Measure, trained: int, spread: RunVariance | None) -> Gain | None:
    """`trained` counts the sides, 0 to 2, that a training of their own could have helped or harmed."""
    paired = (_pairs(worse[run], better[run]) for run in sorted(worse.keys() & better.keys()))
    runs = [scores for pairs in paired if (scores := paired_scores(pairs, SCORES[measure]))]
    if not runs:
        return None
    pooled = Difference.between([pair for scores in runs for pair in scores])
    by_run = [Difference.between(scores).difference for scores in runs]
    low, high = pooled.interval
    if len(runs) > 1:
        mean, half = statistics.fmean(by_run), _t(len(runs) - 1) * statistics.stdev(by_run) / math.sqrt(len(runs))
        low, high = min(low, mean - half), max(high, mean + half)
    elif spread:
        half = math.hypot((high - low) / 2, _t(spread.freedom) * math.sqrt(trained * spread.variance))
        low, high = (low + high) / 2 - half, (low + high) / 2 + half
    return Gain(
        pairs=sum(map(len, runs)),
        episodes=pooled,
        by_run=tuple(by_run),
        interval=(round(max(low, -100), 1), round(min(high, 100), 1)),
        covers_training=len(runs) > 1 or spread is not None or not trained,
    )


def judge(gain: Gain | None, margin: float) -> tuple[Verdict, str]:
    """And why, where the interval alone does not say."""
    if gain is None:
        return "not run", ""
    verdict, why = _judge(gain, margin)
    doubt = "" if gain.covers_training or verdict == "cannot be told" else "one training run"
    return verdict, "; ".join(filter(None, (why, doubt)))


def _judge(gain: Gain, margin: float) -> tuple[Verdict, str]:
    low, high = gain.interval
    if low > 0:
        return "holds", ""
    if high < 0:
        return "does not hold", "the reverse does"
    # At either end of the scale a real gain has no room to show.
    if gain.episodes.a > 100 - margin:
        return "cannot be told", "at the ceiling"
    if gain.episodes.b < margin:
        return "cannot be told", "at the floor"
    if high < margin:
        return "does not hold", f"any gain is under {margin:g} points"
    return "cannot be told", ""


def _pairs(worse: Sequence[EpisodeResult], better: Sequence[EpisodeResult]) -> list[Pair]:
    partners = {(episode.task, episode.seed): episode for episode in better if episode.scored}
    return [(one, other) for one in worse if one.scored and (other := partners.get((one.task, one.seed)))]


def _t(freedom: int) -> float:
    return _T[min(freedom, len(_T)) - 1]
