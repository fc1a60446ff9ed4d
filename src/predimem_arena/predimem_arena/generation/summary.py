"""What a generated folder says of itself: the yield, and the subtask clips. All of it follows from the episodes."""

import csv
import io
import json
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from predimem.core.files import write_atomically
from predimem.data.episode import SUFFIX, StoredEpisode
from predimem.data.episode_info import EpisodeInfo, FailedRollout, clips_of

SUMMARY, CLIPS, VIDEOS = "yield.json", "clips.csv", "clips"


def summarise(folder: Path, barren: Mapping[str, Sequence[FailedRollout]] | None = None) -> dict[str, Any]:
    """Writes the summary and the list of clips. `barren` has, by task, the rollouts of jobs that gave no episode."""
    paths = sorted(path for path in folder.glob(f"*{SUFFIX}") if not path.name.startswith("."))
    infos, barren = {path.name: StoredEpisode(path, edits=False).info for path in paths}, barren or {}
    tasks = {
        task: _counts([info for info in infos.values() if info.task == task], barren.get(task, ()))
        for task in sorted({*(info.task for info in infos.values()), *barren})
    }
    total = _counts(list(infos.values()), [loss for lost in barren.values() for loss in lost])
    summary = {"version": 1, "tasks": tasks, "all": total}
    write_atomically(folder / SUMMARY, json.dumps(summary, indent=1).encode())
    write_atomically(folder / CLIPS, _clip_table(infos).encode())
    return summary


def _counts(infos: Sequence[EpisodeInfo], barren: Sequence[FailedRollout]) -> dict[str, Any]:
    rollouts = sum(info.attempts for info in infos) + len(barren)
    reasons = Counter(loss.reason for loss in (*(loss for info in infos for loss in info.lost), *barren))
    replaced = sum(len({loss.seed for loss in info.lost} - {info.seed}) for info in infos)
    return {
        "episodes": len(infos),
        "rollouts": rollouts,
        "yield": round(100 * len(infos) / max(rollouts, 1), 1),
        "failed": replaced + len({loss.seed for loss in barren}),
        "retries": sum(len(info.retries) for info in infos),
        "grasps": sum(len(info.grasps) for info in infos),
        "frames": sum(info.frames for info in infos),
        "keyframes": sum(len(info.keyframes) for info in infos),
        "clips": sum(len(clips_of(info)) for info in infos),
        "reasons": dict(reasons.most_common(5)),
    }


def _clip_table(infos: Mapping[str, EpisodeInfo]) -> str:
    table = csv.writer(text := io.StringIO())
    table.writerow(("episode", "task", "clip", "subtask", "start", "end", "keyframes", "retries"))
    for name, info in infos.items():
        for number, clip in enumerate(clips_of(info), 1):
            frames, keyframes = clip.frames, " ".join(map(str, clip.keyframes))
            table.writerow((name, info.task, number, clip.subtask, frames.start, frames.stop, keyframes, clip.retries))
    return text.getvalue()


def film_clips(path: Path) -> None:
    """A video of each of an episode's clips, with its cameras side by side. Those that exist are kept."""
    from predimem.data.exporters.video import write_videos

    episode, folder = StoredEpisode(path, edits=False), path.parent / VIDEOS / path.stem
    folder.mkdir(parents=True, exist_ok=True)
    for number, clip in enumerate(clips_of(episode.info), 1):
        video = folder / f"{number:02d}-{re.sub('[^a-z0-9]+', '-', clip.subtask):.80}.mp4"
        if not video.exists():
            views = zip(*(episode.images(camera, clip.frames) for camera in episode.info.cameras), strict=True)
            rows = ([np.hstack(images)] for images in views)
            write_videos([(video, clip.subtask)], rows, max(1, round(1 / episode.info.period)))
