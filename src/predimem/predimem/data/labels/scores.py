"""How well a replay agrees with an episode's labels."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from predimem.core.config import Config
from predimem.core.errors import InputError
from predimem.core.intervals import wilson
from predimem.core.settings import Settings
from predimem.data.episode import StoredEpisode
from predimem.data.episode_info import EpisodeInfo
from predimem.data.labels.replay import Replay, UnfitEpisodeError, replay, require_fit
from predimem.planner.chat.briefing import OfferedPlanner
from predimem.planner.loading import PlannerSource

NO_ANSWER = "(no answer)"
TOLERANCE = 0.4  # s: the run-time merge rule's reach, within which two nominations are one event


class Share(Config):
    right: int
    of: int
    percent: float | None  # none, of nothing
    interval: tuple[float, float]  # 95 %

    def __str__(self) -> str:
        if self.percent is None:
            return "-"
        return f"{self.right}/{self.of} {self.percent:.1f} ({self.interval[0]:.0f}-{self.interval[1]:.0f})"


class Scores(Config):
    subtask_accuracy: Share
    keyframe_precision: Share
    keyframe_recall: Share


def count_matches(found: Sequence[float], labelled: Sequence[float], tolerance: float = TOLERANCE) -> int:
    """The most pairs within `tolerance` of each other, with nothing in two pairs. Both must rise.

    On a line, pairing the earliest two that can be paired never costs a later pair.
    """
    matches = left = right = 0
    while left < len(found) and right < len(labelled):
        if abs(found[left] - labelled[right]) <= tolerance + 1e-6:
            matches, left, right = matches + 1, left + 1, right + 1
        elif found[left] < labelled[right]:
            left += 1
        else:
            right += 1
    return matches


def pooled(counts: Sequence[tuple[int, int]]) -> Share:
    """From each episode's (right, of).

    A planner that has gone wrong stays wrong for many calls, so they are not independent trials. Wilson's interval is
    taken at the number of independent ones that would vary as much between episodes as these do.
    """
    counts = [count for count in counts if count[1]]
    right, total = sum(count[0] for count in counts), sum(count[1] for count in counts)
    if not total:
        return Share(right=0, of=0, percent=None, interval=(0, 100))
    mean, worth = right / total, float(total)
    if len(counts) > 1 and (scatter := sum((hits - mean * of) ** 2 for hits, of in counts)):
        variance = scatter / total**2 * len(counts) / (len(counts) - 1)
        worth = min(worth, mean * (1 - mean) / variance)
    return Share(right=right, of=total, percent=round(100 * mean, 2), interval=wilson([mean] * max(1, round(worth))))


def overall(episodes: Sequence[Scores]) -> Scores:
    shares = {key: [getattr(scores, key) for scores in episodes] for key in Scores.model_fields}
    return Scores(**{key: pooled([(share.right, share.of) for share in each]) for key, each in shares.items()})


def score(info: EpisodeInfo, run: Replay, tolerance: float) -> tuple[Scores, Counter[tuple[str, str]]]:
    """Also how often each (label, answer) was confused. A rollout's own answers are no labels."""
    due, taught = run.grid.subtasks(info), run.grid.taught(info)
    pairs = [(due[place], said or NO_ANSWER) for place, said in run.answers if due and taught[place]]
    confusions = Counter(pair for pair in pairs if pair[0] != pair[1])
    # By the grid's numbers, so that uneven stamps do not decide a match.
    found, labelled = (
        (run.grid.period * run.grid.numbers[list(places)]).tolist()
        for places in (run.keyframes if info.keyframes else (), run.grid.keyframes(info))
    )
    matches = count_matches(found, labelled, tolerance)
    scores = Scores(
        subtask_accuracy=pooled([(len(pairs) - confusions.total(), len(pairs))]),
        keyframe_precision=pooled([(matches, len(found))]),
        keyframe_recall=pooled([(matches, len(labelled))]),
    )
    return scores, confusions


@dataclass
class DatasetScores:
    scores: dict[str, Scores] = field(default_factory=dict)
    episodes: list[dict[str, Any]] = field(default_factory=list)  # the same with each call, as `--json` prints them
    confusions: Counter[tuple[str, str]] = field(default_factory=Counter)
    warnings: list[str] = field(default_factory=list)


def score_dataset(
    paths: Mapping[str, Path],
    source: PlannerSource,
    settings: Settings,
    tolerance: float,
    progress: Callable[[str, int, int], None],
) -> DatasetScores:
    """Replays each episode that the planner can read. The planner is loaded only if there is one."""
    found, cameras = DatasetScores(), source.info.cameras
    fit: dict[str, StoredEpisode] = {}
    for name, path in paths.items():
        try:
            require_fit(episode := StoredEpisode(path), cameras)
            fit[name] = episode
        except InputError as error:
            found.warnings.append(str(error))
    if fit:
        planner = source.load()
        if source.briefed:
            planner = OfferedPlanner(planner, (span.subtask for each in fit.values() for span in each.info.subtasks))
    for done, (name, episode) in enumerate(fit.items(), 1):
        try:
            run = replay(episode, planner, cameras, settings)
        except UnfitEpisodeError as error:
            found.warnings.append(str(error))
            continue
        found.scores[name], confused = score(episode.info, run, tolerance)
        found.confusions += confused
        found.episodes.append(row := {"name": name} | found.scores[name].model_dump() | _calls(episode, run))
        if run.doubt:
            found.warnings.append(f"{name}: {run.doubt}")
        if run.failure:
            found.warnings.append(f"{name}: {row['failed_calls']} calls gave no answer: {run.failure}")
        progress("replaying", done, len(fit))
    if not found.scores:
        raise InputError(f"no episode can be replayed: {found.warnings[0]}")
    found.warnings += _doubts(list(fit.values()), source.manifest.subtasks)
    return found


def _calls(episode: StoredEpisode, run: Replay) -> dict[str, Any]:
    due, grid = run.grid.subtasks(episode.info), run.grid
    calls = [
        {"seconds": round(float(grid.times[at]), 2), "answer": said or None, "label": due[at] if due else None}
        for at, said in run.answers
    ]
    failed = sum(not said for _, said in run.answers)
    return {"keyframes": grid.frames[run.keyframes].tolist(), "failed_calls": failed, "calls": calls}


def _doubts(episodes: list[StoredEpisode], known: tuple[str, ...]) -> list[str]:
    """What makes the scores mean less than they seem to."""
    infos = [episode.info for episode in episodes]
    doubts = []
    for what, count in (
        ("have no subtasks to score against", sum(not info.subtasks for info in infos)),
        ("have no keyframes to score against", sum(not info.keyframes for info in infos)),
        ("are model-labelled", sum(info.labelled_by.startswith("model-labelled") for info in infos)),
    ):
        doubts += [f"{count} of {len(infos)} episodes {what}"] * bool(count)
    strange = sorted({span.subtask for info in infos for span in info.subtasks}.difference(known)) if known else []
    return doubts + [
        f"the planner cannot answer {len(strange)} of the labels, such as {text!r}" for text in strange[:1]
    ]
