"""A LeRobot dataset's `meta` folder: its features, its tasks, and where each episode lies."""

import contextlib
import functools
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet

from predimem.core.config import read_bytes
from predimem.data.importers.lerobot.videos import VideoSegment
from predimem.data.importers.source import MAX_BLOCK_BYTES, SourceError, check_downloaded, in_number_order, leads_inside

INFO = "meta/info.json"
_FIELD = re.compile(r"\{(\w+)(?::(0?[0-9]d))?\}")


@dataclass(frozen=True)
class EpisodeEntry:
    index: int
    length: int
    data: Path
    videos: dict[str, tuple[Path, VideoSegment | None]]  # by feature: the file, and in v3 the episode's part of it


@contextlib.contextmanager
def open_table(path: Path) -> Iterator[pyarrow.parquet.ParquetFile]:
    check_downloaded(path)
    name = "/".join(path.parts[-3:])
    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        if "magic bytes not found" in str(error) or "file size is" in str(error):
            raise SourceError(
                f"{name} has no end: it was cut short, or its dataset was never finalised with `finalize()`"
            ) from error
        raise SourceError(f"{name} is damaged ({error!s:.200})") from error


class Catalogue:
    def __init__(self, root: Path) -> None:
        self.root = root
        try:
            self._info = info = json.loads(self._bytes(INFO))
            self.version, self.fps = str(info["codebase_version"]), float(info["fps"])
            if not re.fullmatch(r"v[23]\.[0-9]+", self.version):
                raise SourceError(f"it is a LeRobot {self.version:.20} dataset, and v2.0, v2.1 and v3 can be read")
            self.features: dict[str, dict[str, Any]] = dict(info["features"])
        except KeyError as error:
            raise SourceError(f"{INFO} lacks the key {error}") from error
        except (ValueError, TypeError) as error:
            raise SourceError(f"{INFO} is damaged: {error}") from error
        if not 1 <= self.fps <= 240:
            raise SourceError(f"its fps is {self.fps:g}, and must be 1 to 240")
        self.robot = str(info.get("robot_type") or "")
        self.cameras = {_camera_name(key): key for key, feature in self.features.items() if _is_colour(key, feature)}
        self._chunked = self.version.startswith("v3")
        self.tasks = self._texts("task")
        self.clips: dict[Path, list[VideoSegment]] = defaultdict(list)  # of the entries so far
        self.total = info.get("total_episodes")
        self.subtasks = self._texts("subtask") if "subtask_index" in self.features else {}

    def inside(self, relative: str) -> Path:
        if Path(relative).is_absolute() or not leads_inside(path := self.root / relative, self.root):
            raise SourceError(f"its path {relative!r:.200} leads out of the dataset, and is not followed")
        if path.exists() and not path.is_file():
            raise SourceError(f"its path {relative!r:.200} is not a file")
        return path

    def records(self) -> Iterator[dict[str, Any]]:
        """One for each episode."""
        if not self._chunked:
            yield from self._lines("meta/episodes.jsonl")
            return
        for path in sorted(self.root.glob("meta/episodes/*/[!.]*.parquet"), key=in_number_order):
            with open_table(self.inside(str(path.relative_to(self.root)))) as file:
                columns = [name for name in file.schema_arrow.names if not name.startswith("stats/")]
                yield from file.read(columns, use_threads=False).to_pylist()

    def entry(self, record: dict[str, Any]) -> EpisodeEntry:
        index = int(record["episode_index"])

        def located(template: str, column: str, key: str = "") -> Path:
            fields: dict[str, Any] = {"video_key": key, "episode_index": index}
            if self._chunked:
                fields |= {name: int(record[f"{column}/{name}"]) for name in ("chunk_index", "file_index")}
            else:
                fields["episode_chunk"] = index // int(self._info["chunks_size"])
            # Not `str.format`, with which a template could reach into any object.
            return self.inside(_FIELD.sub(lambda field: format(fields[field[1]], field[2] or ""), self._info[template]))

        length, videos = int(record["length"]), {}
        for key in self.cameras.values():
            column, clip = f"videos/{key}", None
            if self.features[key]["dtype"] != "video" or (self._chunked and record.get(f"{column}/file_index") is None):
                continue
            path = located("video_path", column, key)
            if self._chunked:
                start, end = float(record[f"{column}/from_timestamp"]), record.get(f"{column}/to_timestamp")
                clip = VideoSegment(start, start + length / self.fps if end is None else float(end), index)
                self.clips[path].append(clip)
            videos[key] = path, clip
        data = located("data_path", "data")
        # Merges and resumed recordings list wrong files, which LeRobot does not notice, since it loads them all.
        if self._chunked and len(holders := self._holders.get(index, [])) == 1:
            data = holders[0]
        return EpisodeEntry(index, length, data, videos)

    def names(self, key: str) -> tuple[str, ...]:
        """They come as a list, as lists in a list or under keys such as "motors", or as keys with their columns."""
        names = self.features.get(key, {}).get("names") or []
        if isinstance(names, dict) and all(isinstance(column, int) for column in names.values()):
            return tuple(sorted(names, key=names.__getitem__))
        if isinstance(names, dict) and len(names) > 1:
            groups = {group: _flat([own]) for group, own in names.items()}
            if len(set(joined := _flat(names.values()))) < len(joined):
                return tuple(f"{group}_{name}" for group, own in groups.items() for name in own)
        return _flat(names.values() if isinstance(names, dict) else [names])

    @functools.cached_property
    def _holders(self) -> dict[int, list[Path]]:
        """The tables that have rows of each episode."""
        holders = defaultdict(list)
        for path in self.root.glob("data/*/[!.]*.parquet"):
            # What is wrong with a file is said when it is read.
            with contextlib.suppress(Exception), open_table(self.inside(str(path.relative_to(self.root)))) as file:
                for index in file.read(["episode_index"], use_threads=False).column(0).unique().to_pylist():
                    holders[index].append(path)
        return holders

    def _bytes(self, name: str) -> bytes:
        check_downloaded(path := self.inside(name))
        return read_bytes(path, "the file", MAX_BLOCK_BYTES)

    def _lines(self, name: str) -> Iterator[dict[str, Any]]:
        for number, line in enumerate(self._bytes(name).split(b"\n"), 1):
            try:
                if line.strip():
                    yield json.loads(line)
            except ValueError as error:
                raise SourceError(f"{name}, line {number}, is damaged") from error

    def _texts(self, kind: str) -> dict[int, str]:
        if (table := self.inside(name := f"meta/{kind}s.parquet")).exists():
            with open_table(table) as file:
                rows = file.read(use_threads=False).to_pylist()
        else:
            rows = list(self._lines(name := f"meta/{kind}s.jsonl"))
        try:
            # pandas wrote the text as the index, which may have no name.
            texts = {int(row[f"{kind}_index"]): row[kind if kind in row else "__index_level_0__"] for row in rows}
        except (KeyError, TypeError, ValueError, OverflowError) as error:
            raise SourceError(f"each row of {name} must have a {kind}_index and a {kind}") from error
        return {number: "" if text is None else str(text) for number, text in texts.items()}


def _flat(names: Iterable[Any]) -> tuple[str, ...]:
    return tuple(name for each in names for name in (_flat(each) if isinstance(each, list) else [str(each)]))


def _camera_name(key: str) -> str:
    return re.sub(r"^observation\.(images\.)?", "", key)


def _is_colour(key: str, feature: dict[str, Any]) -> bool:
    details = feature.get("info") or feature.get("video_info") or {}
    depth = details.get("is_depth_map") or details.get("video.is_depth_map") or "depth" in key.lower()
    return feature["dtype"] in ("image", "video") and not depth
