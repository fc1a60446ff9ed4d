"""The page on which recorded episodes are stepped through and labelled. It needs no ROS."""

import threading
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from pydantic import Field

from predimem.core.config import Config, validate
from predimem.core.errors import InputError, unknown
from predimem.data.episode import StoredEpisode, episode_paths
from predimem.data.episode_info import Span
from predimem.data.labels.label_writer import revision, save_labels
from predimem.data.labels.labels_csv import read_sheet
from predimem_console.web import WebPage

MAX_LABELS = 2000  # of each kind, in one episode
# A process has one OpenGL context for generated episodes, and only the thread that made it can draw with it.
_DRAWING = ThreadPoolExecutor(1, "drawing")


class EditedLabels(Config):
    name: str
    revision: str
    subtasks: tuple[Span, ...] = Field(max_length=MAX_LABELS)
    keyframes: tuple[int, ...] = Field(max_length=MAX_LABELS)


class LabelEditor:
    """Only the episodes that were found in the folder can be named, so a name is never a path."""

    def __init__(self, folder: Path) -> None:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder; give one that holds episodes")
        self._folder = folder
        self._saving = threading.Lock()
        self._paths: dict[str, Path] = {}
        self._list({})

    @property
    def site(self) -> WebPage:
        reads = {"episodes": self._list, "episode": self._episode, "picture": self._picture}
        return WebPage("dataset.html", reads, {"labels": self._save})

    def _list(self, _: Mapping[str, str]) -> object:
        self._paths = {str(path.relative_to(self._folder)): path for path in episode_paths(self._folder)}
        return {"folder": str(self._folder), "names": list(self._paths)}

    def _path(self, name: str) -> Path:
        if name not in self._paths:
            raise InputError(f"there is no episode {name!r:.80} in {self._folder}")
        return self._paths[name]

    def _episode(self, query: Mapping[str, str]) -> dict[str, object]:
        name = query.get("name", "")
        episode = StoredEpisode(self._path(name))
        times, rows = episode.signals().frame_times, read_sheet(episode.path.parent).rows
        if times.shape != (episode.info.frames,) or not np.isfinite(times).all():
            raise InputError(f"the episode {episode.path} is damaged (its frames have no times); make it again")
        shown = {"task", "seed", "instruction", "labelled_by", "cameras", "subtasks", "keyframes", "stretches"}
        return episode.info.model_dump(mode="json", include=shown) | {
            "name": name,
            "revision": revision(episode),
            "times": times.round(2).tolist(),
            "known": sorted({row.text for row in rows if row.kind == "subtask" and row.text})[:MAX_LABELS],
        }

    def _picture(self, query: Mapping[str, str]) -> bytes:
        episode = StoredEpisode(self._path(query.get("name", "")), edits=False)
        camera, frame = query.get("camera", ""), query.get("frame", "")
        if camera not in episode.info.cameras:
            raise unknown("camera", camera[:80], episode.info.cameras)
        if not (frame.isdecimal() and len(frame) < 10 and int(frame) < episode.info.frames):
            raise InputError(f"the frame must be from 0 to {episode.info.frames - 1}")
        pictures = episode.pictures(camera, [int(frame)])
        (picture,) = _DRAWING.submit(lambda: list(pictures)).result() if episode.info.drawn else pictures
        return picture

    def _save(self, body: object) -> object:
        labels = validate(EditedLabels, body, "the labels")
        with self._saving:
            copy = save_labels(self._path(labels.name), labels.revision, labels.subtasks, labels.keyframes)
        return self._episode({"name": labels.name}) | {"copy": copy and copy.name}
