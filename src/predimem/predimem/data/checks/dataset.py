"""`predimem dataset check`: one episode at a time, and nothing is written to the dataset."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path

from predimem.core.errors import InputError
from predimem.core.images import ImageError
from predimem.core.settings import MemorySpec
from predimem.core.units import Array
from predimem.data.checks.across_episodes import DatasetChecks
from predimem.data.checks.cameras import check_camera
from predimem.data.checks.signals import DataProblem, check_signals, shape_fault
from predimem.data.checks.tracking import command_fault
from predimem.data.episode import StoredEpisode, episode_paths
from predimem.data.episode_info import EpisodeInfo
from predimem.data.frame_grid import pick_grid
from predimem.data.labels.hand_motion import motion_of
from predimem.data.labels.label_writer import strays
from predimem.data.labels.labels_csv import read_sheet

# Given an episode, its name, its frames' times and its problems, draws its contact sheet and returns the file.
SheetWriter = Callable[[StoredEpisode, str, Array, Sequence[str]], Path]


@dataclass(frozen=True)
class CheckedEpisode:
    name: str
    task: str
    frames: int
    seconds: float
    keyframes: tuple[int, ...]
    subtasks: tuple[str, ...]
    labelled_by: str
    problems: tuple[str, ...]  # the kinds of its warnings
    sheet: str | None


@dataclass
class CheckReport:
    episodes: list[CheckedEpisode] = field(default_factory=list)
    damaged: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def check_dataset(data: Path, sheets: SheetWriter | None, progress: Callable[[str, int, int], None]) -> CheckReport:
    paths, report, census = episode_paths(data), CheckReport(), DatasetChecks()
    unreadable = set()
    for folder in dict.fromkeys(path.parent for path in paths):
        try:
            read_sheet(folder)
            report.warnings += strays(folder)
        except InputError as error:
            unreadable.add(folder)
            report.warnings.append(f"{error}; its labels are left out of this check")
    for done, path in enumerate(paths, 1):
        name = path.relative_to(data).as_posix()
        try:
            episode, findings = _open(path, edits=path.parent not in unreadable)
            checked = _check(episode, name, findings, census, sheets)
        except (InputError, ImageError) as error:
            report.damaged.append(name)
            report.warnings.append(str(error) if isinstance(error, InputError) else f"{name} is damaged: {error}")
        else:
            report.episodes.append(checked)
            report.warnings += [f"{name}: {finding.text}" for finding in findings]
        progress("checking", done, len(paths))
    report.warnings += [finding.text for finding in census.findings()]
    return report


def _open(path: Path, *, edits: bool) -> tuple[StoredEpisode, list[DataProblem]]:
    stored = StoredEpisode(path, edits=False)
    if fault := shape_fault(stored.info, stored.signals()):
        raise InputError(f"the episode {path} is damaged ({fault}); remove it or make it again")
    try:
        episode, findings = StoredEpisode(path, edits=edits), []
    except InputError as error:
        episode, findings = stored, [DataProblem("labels", str(error))]
    # Only the import saw when each image arrived, and which camera left a gap. Units and commands are
    # measured afresh.
    for text in stored.info.origin.warnings if stored.info.origin else ():
        if text.startswith("the stamps of"):
            findings.append(DataProblem("skew", f"skew: {text}"))
        elif not any(option in text for option in ("--degrees", "--normalised", "--gripper", "--next-state")):
            findings.append(DataProblem("import", text))
    return episode, findings


def _check(
    episode: StoredEpisode, name: str, findings: list[DataProblem], census: DatasetChecks, sheets: SheetWriter | None
) -> CheckedEpisode:
    info, signals = episode.info, episode.signals()
    times = signals.frame_times
    findings += check_signals(info, signals)
    if fault := command_fault(info, signals):
        findings.append(DataProblem("commands", fault))
    grid, motion = pick_grid(times, info.period, MemorySpec().period), motion_of(info, signals)
    for camera in info.cameras:
        if info.drawn:  # such a camera cannot freeze, and one picture shows that the scene is still there
            next(episode.images(camera))
        else:
            findings += check_camera(episode, camera, times, grid, motion)
    findings += _labels(info, times)
    sheet = sheets and sheets(episode, name, times, [finding.text for finding in findings])
    census.add(name, info, signals)
    return CheckedEpisode(
        name=name,
        task=info.task,
        frames=info.frames,
        seconds=round(float(times[-1]), 2),
        keyframes=info.keyframes,
        subtasks=tuple(span.subtask for span in info.subtasks),
        labelled_by=info.labelled_by,
        problems=tuple(dict.fromkeys(finding.kind for finding in findings)),
        sheet=str(sheet) if sheet else None,
    )


def _labels(info: EpisodeInfo, times: Array) -> Iterator[DataProblem]:
    labels = {"instruction": info.instruction, "subtasks": info.subtasks, "keyframes": info.keyframes}
    if missing := [kind for kind, given in labels.items() if not given]:
        yield DataProblem(
            "labels", f"labels are missing: it has no {' and no '.join(missing)}; run `predimem dataset label`"
        )
    if info.origin and info.origin.rollout and not info.stretches:
        yield DataProblem("labels", "it is a rollout with no correction or takeover, so training leaves it out")
    period = MemorySpec().period
    for span, following in pairwise(info.subtasks):
        if times[following.start] - times[span.start] < period - info.period / 2:
            brief = f"the subtask {span.subtask!r} at {times[span.start]:.2f} s lasts under {period} s"
            yield DataProblem("labels", f"{brief}, so the planner may never be shown it")
            break
