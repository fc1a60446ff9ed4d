"""Writes a LeRobot dataset.

Videos are the slow part. They are made aside, while an earlier export in the folder still loads, and then moved into
place. The tables and `meta` are written anew each time, so they follow the labels and can never be doubled.
"""

import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from predimem.core.files import resumable, write_atomically
from predimem.core.firmware import CURRENT_FIRMWARE
from predimem.core.jobs.pool import run_jobs
from predimem.core.seeds import gather_seeds
from predimem.data.episode import StoredEpisode
from predimem.data.episode_info import Signals
from predimem.data.exporters import rows, video
from predimem.data.exporters.metadata import (
    ACTION,
    IMAGES,
    INFO,
    STATE,
    EpisodeMetadata,
    Metadata,
    Version2,
    Version3,
    write_table,
)
from predimem.data.exporters.plan import PlannedEpisode, PolicyOptions, plan
from predimem.data.exporters.rows import ExportLayout, Piece
from predimem.data.exporters.sources import JOB, SEEDS, ExportedSeeds, ExportJob, ExportLog, Progress
from predimem.data.exporters.statistics import FeatureStatistics, least_ranges, remarks_on, still_dimensions
from predimem.data.exporters.video import VideoJob
from predimem.data.joint_zeros import stated_firmware, with_zeros_of
from predimem.data.language_rows import LANGUAGE, rows_of

ASIDE = ".videos"
_LANGUAGE_ROW = pa.struct(
    {
        **dict.fromkeys(("role", "content", "style"), pa.string()),
        "timestamp": pa.float32(),
        "camera": pa.string(),
        "tool_calls": pa.list_(pa.string()),
    }
)


def export_lerobot(  # noqa: PLR0913
    episodes: Mapping[str, StoredEpisode],
    out: Path,
    job: ExportJob,
    options: PolicyOptions,
    *,
    log: ExportLog,
    workers: int | None,
    progress: Progress,
) -> dict[str, Any]:
    shape, planned = plan(episodes, options, log)
    firmware = stated_firmware(each.episode.info for each in planned) or (CURRENT_FIRMWARE,) * 2
    video_job = VideoJob(shape, options, out / ASIDE)
    with resumable(out, JOB, job):
        video_job.folder.mkdir(exist_ok=True)
        made = {video.read_key(path): path for folder in (ASIDE, "videos") for path in (out / folder).rglob("*.mp4")}
        jobs = [(each, [p for p in each.pieces if not made.keys() >= {*video_job.keys(each, p)}]) for each in planned]
        jobs = [(each, pieces) for each, pieces in jobs if pieces]
        for done, (name, failure) in enumerate(run_jobs(video_job, jobs, workers), len(planned) - len(jobs) + 1):
            if failure:
                log.skipped[name] = failure
            progress("videos", done, len(planned))
        planned = [each for each in planned if each.name not in log.skipped]
        log.require_some(len(planned))

        (out / INFO).unlink(missing_ok=True)
        _clear(out, made)
        meta = (Version2 if job.format == "lerobot-v2.1" else Version3)(out, shape)
        tables = ParquetWriter(meta, shape)
        for done, each in enumerate(planned, 1):
            signals = with_zeros_of(firmware, each.episode.info, each.episode.signals())
            for piece in each.pieces:
                videos = [video_job.folder / f"{key}.mp4" for key in video_job.keys(each, piece)]
                tables.add(each, piece, signals, videos)
            progress("tables", done, len(planned))
        shutil.rmtree(video_job.folder)
        if seeds := gather_seeds((each.episode.info.task, each.episode.info.seed) for each in planned):
            write_atomically(out / SEEDS, ExportedSeeds(seeds=seeds).model_dump_json().encode())
        still = still_dimensions(tables.spreads[STATE], tables.spreads[ACTION], shape, options.profile)
        # LeRobot divides by the deviation as it is, so a still joint's least tremor would swamp the policy.
        for key, names in ((STATE, shape.state_names), (ACTION, shape.action_names)):
            tables.spreads[key].least = least_ranges(names, shape, options.profile)
        meta.finish(list(tables.prompts), tables.spreads)

    log.warnings += [f"{each.name}: {note}" for each in planned for note in each.notes]
    log.warnings += remarks_on(tables.spreads[ACTION], still, options.profile)
    return {
        "episodes": tables.episodes,
        "sources": len(planned),
        "reused": len(planned) - sum(each.name not in log.skipped for each, _ in jobs),
        "frames": tables.rows,
        "fps": shape.fps,
        "cameras": shape.cameras,
        "prompts": list(tables.prompts),
        "constant": still,
    }


def _clear(out: Path, made: Mapping[str, Path]) -> None:
    """Leaves nothing but the videos, all aside, since an episode's number may have changed."""
    for key, path in made.items():
        if key.isalnum() and not (aside := out / ASIDE / f"{key}.mp4").exists():
            path.replace(aside)
    for name in ("meta", "data", "videos"):
        if (out / name).exists():
            shutil.rmtree(out / name)
    (out / "meta").mkdir()


class ParquetWriter:
    def __init__(self, meta: Metadata, shape: ExportLayout) -> None:
        self._meta = meta
        self._shape = shape
        self.prompts: dict[str, int] = {}
        self.episodes = self.rows = 0
        self.spreads: dict[str, FeatureStatistics] = {}

    def add(self, planned: PlannedEpisode, piece: Piece, signals: Signals, videos: Sequence[Path]) -> None:
        shape, count, spans = self._shape, np.arange(piece.rows), planned.prompts
        frames = piece.nearest_frames(signals, shape)
        due = np.searchsorted([span.start for span in spans], frames, "right") - 1
        texts = [spans[index].subtask for index in due]
        columns: dict[str, Any] = dict(zip((STATE, ACTION), rows.values(piece, signals, shape), strict=True))
        columns |= {
            "timestamp": (count / shape.fps).astype(np.float32),
            "frame_index": count,
            "episode_index": np.full(piece.rows, self.episodes),
            "index": self.rows + count,
            "task_index": np.array([self.prompts.setdefault(text, len(self.prompts)) for text in texts]),
        }
        arrays = {
            key: pa.FixedSizeListArray.from_arrays(column.ravel(), column.shape[1]) if column.ndim > 1 else column
            for key, column in columns.items()
        }
        if shape.language:
            said = rows_of(planned.episode.info, frames, columns["timestamp"])
            arrays[LANGUAGE] = pa.repeat(pa.scalar(said, pa.list_(_LANGUAGE_ROW)), piece.rows)
        write_table(self._meta.data_file(self.episodes), pa.table(arrays))

        samples = {key: (column, piece.rows) for key, column in columns.items()}
        for camera, path in zip(shape.cameras, videos, strict=True):
            samples[IMAGES + camera] = video.sample_pixels(path)
            place = self._meta.video_file(self.episodes, camera)
            place.parent.mkdir(parents=True, exist_ok=True)
            path.replace(place)
        for key, sample in samples.items():
            self.spreads.setdefault(key, FeatureStatistics()).add(*sample)
        spreads = {key: FeatureStatistics().add(*sample) for key, sample in samples.items()}
        prompts = list(dict.fromkeys(texts))
        self._meta.add(
            EpisodeMetadata(self.episodes, self.rows, piece.rows, prompts, planned.name, piece.start, spreads)
        )
        self.episodes += 1
        self.rows += piece.rows
