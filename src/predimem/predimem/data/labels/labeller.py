"""`predimem dataset label`: gives a dataset the labels that it lacks, and writes them all out for people to edit."""

import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from predimem.core.errors import InputError
from predimem.core.images import ImageError
from predimem.data.episode import StoredEpisode, episode_paths
from predimem.data.labels import label_writer
from predimem.data.labels.edits import RowSource, group_of, source_of
from predimem.data.labels.keyframe_rules import KeyframeRules
from predimem.data.labels.keyframes import label_keyframes
from predimem.data.labels.labels_csv import LABELS, read_sheet
from predimem.data.labels.proposals import Proposer
from predimem.data.labels.replay import UnfitEpisodeError
from predimem.data.labels.task_notes import UnmatchedEpisodeError, notes_of
from predimem.data.robot_task import TeachingTask

SAVE_EVERY = 10.0  # seconds of work that a kill may lose


@dataclass(frozen=True)
class Labelled:
    name: str
    subtasks: int
    keyframes: int
    notes: int
    labelled_by: str
    edited: list[str]  # the kinds of label that a person has changed


@dataclass
class Labeller:
    rules: KeyframeRules | None = None  # with them, keyframes are found again
    proposer: Proposer | None = None
    task: TeachingTask | None = None  # with it, notes are made from the subtasks
    replace: bool = False  # proposals also take the place of subtasks that are there
    warnings: list[str] = field(default_factory=list)
    unfit: list[str] = field(default_factory=list)  # why the model could not read an episode
    proposed: int = 0

    def run(self, data: Path, progress: Callable[[str, int, int], None]) -> tuple[list[Labelled], list[Path]]:
        """Returns each episode's labels, and the files to edit. A wrong row stops it before anything is written."""
        folders: dict[Path, list[Path]] = defaultdict(list)
        for path in episode_paths(data):
            try:
                StoredEpisode(path, edits=False).signals()
            except InputError as error:
                self.warnings.append(str(error))
                continue
            StoredEpisode(path)
            folders[path.parent].append(path)
        if not folders:
            raise InputError(self.warnings[0])
        done, total = 0, sum(map(len, folders.values()))
        for folder, paths in folders.items():
            entries: dict[str, label_writer.NewRows] = {}
            saved = -SAVE_EVERY  # so that a folder which cannot be written shows at once
            try:
                for path in paths:
                    entries[path.name] = self._entry(path)
                    progress("labelling", done := done + 1, total)
                    if time.monotonic() - saved >= SAVE_EVERY:
                        label_writer.update(folder, entries)
                        entries, saved = {}, time.monotonic()
            finally:
                label_writer.update(folder, entries)
            self.warnings += label_writer.strays(folder)
        labelled = [_summary(path, data) for paths in folders.values() for path in paths]
        return labelled, [read_sheet(folder).path for folder in folders]

    def _entry(self, path: Path) -> label_writer.NewRows:
        stored, episode, sheet = StoredEpisode(path, edits=False).info, StoredEpisode(path), read_sheet(path.parent)
        info, signals, edited = episode.info, episode.signals(), _edited(path)
        copies = label_writer.rows_for(path.name, stored, signals.frame_times, RowSource.COPY, sheet.delimiter)
        made: label_writer.Groups = {}

        def make(kind: str, **changes: object) -> None:
            new = stored.model_copy(update=changes)
            groups = label_writer.rows_for(path.name, new, signals.frame_times, RowSource.MADE, sheet.delimiter)
            made[kind] = groups[kind] if new != stored else []

        if "keyframe" not in edited and (self.rules or not info.keyframes):
            try:
                make("keyframe", keyframes=label_keyframes(info, signals, episode.pictures, self.rules))
            except (InputError, ImageError) as error:
                self.warnings.append(f"{path} gets no new keyframes: {error}")
        # A rollout's subtasks are what its planner said and what the operator corrected, and stay so.
        rollout = bool(info.origin and info.origin.rollout)
        if self.proposer and "subtask" not in edited and not rollout and (self.replace or not info.subtasks):
            try:
                make("subtask", subtasks=self.proposer.propose(episode), labelled_by=self.proposer.author)
                self.proposed += 1
            except UnfitEpisodeError as error:
                self.unfit.append(str(error))
        if self.task and "remember" not in edited:
            try:
                make("remember", notes=notes_of(self.task, info))
            except UnmatchedEpisodeError as error:
                self.warnings.append(f"{path} gets no notes: {error}")
        return label_writer.NewRows(copies, made)


def _edited(path: Path) -> list[str]:
    rows = read_sheet(path.parent).rows_of(path.name)
    return [kind for kind in LABELS if source_of(group_of(rows, kind)) is RowSource.EDITED]


def _summary(path: Path, data: Path) -> Labelled:
    info, name = StoredEpisode(path).info, path.relative_to(data).as_posix()
    return Labelled(name, len(info.subtasks), len(info.keyframes), len(info.notes), info.labelled_by, _edited(path))
