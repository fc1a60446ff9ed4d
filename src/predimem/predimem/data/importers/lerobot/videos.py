"""Which pictures of a LeRobot video are an episode's. In v3 many episodes share a file."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from predimem.core.units import Array
from predimem.data.importers import mp4
from predimem.data.importers.source import ReadContext, SourceError

SPARE = 2  # pictures that an encoder or a cut may leave over


@dataclass(frozen=True, order=True)
class VideoSegment:
    """Seconds into a file, as the dataset lists them."""

    start: float
    end: float
    episode: int


def picture_times(  # noqa: PLR0913
    path: Path,
    clip: VideoSegment | None,
    listed: Sequence[VideoSegment],
    stamps: Array,
    fps: float,
    *,
    reading: ReadContext,
) -> Array:
    """One for each row. `listed` has all the file's clips; an episode with a file of its own has none."""
    slack, name = 0.5 / fps, mp4.label(path)
    if clip:
        for other in listed:
            if other.episode != clip.episode and min(other.end, clip.end) - max(other.start, clip.start) > slack:
                raise SourceError(
                    f"its stretch of {name}, {clip.start:.2f} to {clip.end:.2f} s, overlaps that of episode "
                    f"{other.episode}, so its pictures may be that one's; correct meta/episodes"
                )
    index = mp4.read_index(path, clip.start - slack, clip.end - slack) if clip else mp4.read_index(path)
    if clip and math.isfinite(missing := max(each.end for each in listed) - index.duration) and missing > 2 * slack:
        doubt = f"{name} ends {missing:.2f} s before the dataset says, so its pictures may be another episode's"
        if min(listed).start > slack:  # as when a merge goes on counting from the file before
            raise SourceError(f"{doubt}; correct meta/episodes")
        reading.warn(f"{doubt}; see its contact sheet")
    times = index.times
    if len(times) == len(stamps):  # whatever its timestamps count from
        return times

    wanted = stamps + (clip.start if clip else 0)
    chosen = np.searchsorted(times, wanted - slack)
    found = np.append(times, np.inf)[chosen] <= wanted + slack
    if not found.all():
        raise SourceError(
            f"{name} has no picture for frame {found.argmin()}: it has {len(times)} for {len(stamps)} rows"
        )
    if len(times) - 1 - chosen[-1] > SPARE:
        reading.warn(
            f"{name} has {len(times)} pictures for the episode's {len(stamps)} rows, and the last are left out; "
            "see on its contact sheet that the rest are its own"
        )
    return np.asarray(times[chosen])
