"""Where LeRobot's two versions keep things, and their `meta` folders. In both, each episode has files of its own."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from predimem.core.files import replacing, write_atomically
from predimem.data.exporters import video
from predimem.data.exporters.rows import ExportLayout
from predimem.data.exporters.statistics import FeatureStatistics
from predimem.data.language_rows import LANGUAGE

STATE, ACTION, IMAGES = "observation.state", "action", "observation.images."
COUNTERS = ("frame_index", "episode_index", "index", "task_index")
INFO = "meta/info.json"
CHUNK = 1000  # episodes in a folder

Record = dict[str, Any]


def write_table(path: Path, table: pa.Table) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as scratch:
        pyarrow.parquet.write_table(table, scratch)


@dataclass(frozen=True)
class EpisodeMetadata:
    """One episode of the export."""

    index: int
    first_row: int
    rows: int
    prompts: list[str]
    source: str
    source_time: float
    spreads: Mapping[str, FeatureStatistics]

    def record(self) -> Record:
        origin = {"source": self.source, "source_time": round(self.source_time, 6)}
        return {"episode_index": self.index, "tasks": self.prompts, "length": self.rows} | origin


class Metadata:
    version: str
    data_path: str
    video_path: str

    def __init__(self, folder: Path, shape: ExportLayout) -> None:
        self._folder = folder
        self._shape = shape
        self._episodes = self._rows = 0

    def data_file(self, episode: int) -> Path:
        return self._file(self.data_path, episode)

    def video_file(self, episode: int, camera: str) -> Path:
        return self._file(self.video_path, episode, IMAGES + camera)

    def _file(self, pattern: str, episode: int, key: str = "") -> Path:
        chunk, file = divmod(episode, CHUNK)
        return self._folder / pattern.format(
            episode_chunk=chunk, episode_index=episode, chunk_index=chunk, file_index=file, video_key=key
        )

    def add(self, entry: EpisodeMetadata) -> None:
        self._episodes += 1
        self._rows += entry.rows

    def finish(self, prompts: Sequence[str], spreads: Mapping[str, FeatureStatistics]) -> None:
        """`INFO` comes last, so an export that has it is whole."""
        info: Record = {
            "codebase_version": self.version,
            "robot_type": self._shape.robot or None,
            "total_episodes": self._episodes,
            "total_frames": self._rows,
            "total_tasks": len(prompts),
            "chunks_size": CHUNK,
            "fps": self._shape.fps,
            "splits": {"train": f"0:{self._episodes}"},
            "data_path": self.data_path,
            "video_path": self.video_path,
        }
        info |= self._finish(prompts, spreads) | {"features": _features(self._shape)}
        write_atomically(self._folder / INFO, json.dumps(info, indent=2).encode())

    def _finish(self, prompts: Sequence[str], spreads: Mapping[str, FeatureStatistics]) -> Record:
        """Writes this version's other files, and returns its own keys of `INFO`."""
        raise NotImplementedError


class Version2(Metadata):
    version = "v2.1"
    data_path = "data/chunk-{episode_chunk:03d}/episode_{episode_index:06d}.parquet"
    video_path = "videos/chunk-{episode_chunk:03d}/{video_key}/episode_{episode_index:06d}.mp4"

    def add(self, entry: EpisodeMetadata) -> None:
        super().add(entry)
        self._append("episodes", entry.record())
        self._append("episodes_stats", {"episode_index": entry.index, "stats": _stats(entry.spreads, quantiles=False)})

    def _finish(self, prompts: Sequence[str], spreads: Mapping[str, FeatureStatistics]) -> Record:
        for index, prompt in enumerate(prompts):
            self._append("tasks", {"task_index": index, "task": prompt})
        return {"total_videos": self._episodes * len(self._shape.cameras), "total_chunks": -(-self._episodes // CHUNK)}

    def _append(self, name: str, record: Record) -> None:
        with (self._folder / f"meta/{name}.jsonl").open("a", encoding="ascii") as file:
            print(json.dumps(record), file=file)


class Version3(Metadata):
    version = "v3.0"
    data_path = "data/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
    video_path = "videos/{video_key}/chunk-{chunk_index:03d}/file-{file_index:03d}.mp4"
    _LISTED = 200  # episodes in one file of `meta/episodes`

    def __init__(self, folder: Path, shape: ExportLayout) -> None:
        super().__init__(folder, shape)
        self._records: list[Record] = []

    def add(self, entry: EpisodeMetadata) -> None:
        if len(self._records) == self._LISTED:
            self._flush()
        super().add(entry)
        record = entry.record()
        record |= {"dataset_from_index": entry.first_row, "dataset_to_index": entry.first_row + entry.rows}
        videos = [f"videos/{IMAGES}{camera}" for camera in self._shape.cameras]
        places = dict.fromkeys(["data", *videos], entry.index) | {"meta/episodes": entry.index // self._LISTED}
        for key, number in places.items():
            record[f"{key}/chunk_index"], record[f"{key}/file_index"] = divmod(number, CHUNK)
        for key in videos:
            record[f"{key}/from_timestamp"], record[f"{key}/to_timestamp"] = 0.0, entry.rows / self._shape.fps
        for feature, stats in _stats(entry.spreads, quantiles=True).items():
            record |= {f"stats/{feature}/{name}": value for name, value in stats.items()}
        self._records.append(record)

    def _flush(self) -> None:
        pattern = "meta/episodes/chunk-{chunk_index:03d}/file-{file_index:03d}.parquet"
        write_table(self._file(pattern, (self._episodes - 1) // self._LISTED), pa.Table.from_pylist(self._records))
        self._records = []

    def _finish(self, prompts: Sequence[str], spreads: Mapping[str, FeatureStatistics]) -> Record:
        self._flush()
        # LeRobot reads the table with pandas, and takes the text from its index.
        kinds = (("task_index", "int64", "int64"), ("task", "unicode", "object"))
        columns = [
            {"name": n, "field_name": n, "pandas_type": p, "numpy_type": t, "metadata": None} for n, p, t in kinds
        ]
        frame = {"index_columns": ["task"], "column_indexes": [], "columns": columns}
        tasks = pa.table({"task_index": range(len(prompts)), "task": prompts}, metadata={"pandas": json.dumps(frame)})
        write_table(self._folder / "meta/tasks.parquet", tasks)
        write_atomically(self._folder / "meta/stats.json", json.dumps(_stats(spreads, quantiles=True)).encode())
        return {"data_files_size_in_mb": 100, "video_files_size_in_mb": 200}


def _stats(spreads: Mapping[str, FeatureStatistics], *, quantiles: bool) -> dict[str, Record]:
    found = {}
    for feature, spread in spreads.items():
        shape = (3, 1, 1) if feature.startswith(IMAGES) else (-1,)
        summary = {name: value.reshape(shape).tolist() for name, value in spread.summary(quantiles=quantiles).items()}
        found[feature] = summary | {"count": [spread.count]}
    return found


def _features(shape: ExportLayout) -> dict[str, Record]:
    stream = {
        "height": shape.height,
        "width": shape.width,
        "codec": video.CODEC,
        "pix_fmt": video.PIXELS,
        "is_depth_map": False,
        "fps": shape.fps,
        "channels": 3,
    }
    camera = {
        "dtype": "video",
        "shape": [shape.height, shape.width, 3],
        "names": ["height", "width", "channels"],
        "info": {f"video.{key}": value for key, value in stream.items()} | {"has_audio": False},
    }
    vectors = {STATE: shape.state_names, ACTION: shape.action_names}
    return {
        **{key: {"dtype": "float32", "shape": [len(names)], "names": names} for key, names in vectors.items()},
        **{IMAGES + name: camera for name in shape.cameras},
        "timestamp": {"dtype": "float32", "shape": [1], "names": None},
        **{key: {"dtype": "int64", "shape": [1], "names": None} for key in COUNTERS},
        **({LANGUAGE: {"dtype": "language", "shape": [1], "names": None}} if shape.language else {}),
    }
