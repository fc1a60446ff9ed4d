"""An episode as the planner meets it: of the camera's frames, those on the memory grid, with their labels."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from predimem.core.errors import InputError
from predimem.core.images import shrink
from predimem.core.units import SECOND, Array, Image, to_ns
from predimem.data.episode import StoredEpisode
from predimem.data.episode_info import EpisodeInfo

SLOWEST = 1.05  # times the grid's period: a camera's measured rate is never quite its nominal one


@dataclass(frozen=True, eq=False)
class Grid:
    """A place is an index into these arrays."""

    frames: NDArray[np.int64]  # the episode's frames
    numbers: NDArray[np.int64]  # each one's `Frame.number`, which skips where the cameras did
    times: Array  # seconds
    period: float

    def __len__(self) -> int:
        return len(self.frames)

    def subtasks(self, info: EpisodeInfo) -> list[str]:
        """The one due at each place; empty if the episode has none."""
        each = info.subtask_of_each_frame()
        return [each[frame] for frame in self.frames] if each else []

    def keyframes(self, info: EpisodeInfo) -> tuple[int, ...]:
        """Places. A keyframe between two goes to the later, since the earlier does not show the event yet."""
        return tuple(sorted(set(map(self.place, info.keyframes))))

    def place(self, frame: int) -> int:
        return min(int(np.searchsorted(self.frames, frame)), len(self) - 1)

    def taught(self, info: EpisodeInfo) -> NDArray[np.bool_]:
        """Where the subtask is known to be right: all of a demonstration, and the interventions of a rollout."""
        taught = np.full(len(self), not (info.origin and info.origin.rollout))
        for intervention in info.stretches:
            taught |= (self.frames >= intervention.start) & (self.frames < intervention.end)
        return taught


def pick_grid(frame_times: Array, camera_period: float, period: float) -> Grid:
    """The frames that `Observer` would have sent, had they come live. Times are seconds from the episode's start."""
    stamps = np.rint(frame_times * SECOND).astype(np.int64)
    numbers = (stamps + to_ns(camera_period) // 2) // to_ns(period)
    numbers[stamps < 0] = -1
    frames = np.flatnonzero(numbers > np.maximum.accumulate(np.concatenate([[-1], numbers[:-1]])))
    return Grid(frames, numbers[frames], frame_times[frames], period)


def grid_of(episode: StoredEpisode, period: float) -> Grid:
    info, times = episode.info, episode.signals().frame_times
    if info.period > SLOWEST * period:
        raise InputError(
            f"{episode.path} has a frame every {info.period:.3g} s, too few for a spec.period of {period:g} s; "
            "use a longer period"
        )
    if times.shape != (info.frames,) or not np.isfinite(times).all() or times.max() < 0:
        raise InputError(f"the episode {episode.path} is damaged (its frames have no times); make it again")
    return pick_grid(times, info.period, period)


def grid_images(episode: StoredEpisode, camera: str, grid: Grid, *, perturb: bool = False) -> Iterator[Image]:
    """One at a time, shrunk to the profile's size as they are live."""
    size = episode.info.image
    for image in episode.images(camera, grid.frames.tolist(), perturb=perturb):
        yield shrink(image, size.width, size.height) if size else image
