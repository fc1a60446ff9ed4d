"""Videos of one scene as an episode."""

import contextlib
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path

import av
import numpy as np

from predimem.data.importers.source import JointSeries, ReadContext, SourceEpisode, SourceError
from predimem.data.importers.videos.decoding import HDR, VideoTiming, frames_of, pixels_of, timing_of

Shot = tuple[float, av.VideoFrame]  # seconds from its video's first frame

UNEVEN = 0.2  # s by which videos that were stopped together may differ in length


class _Seeker:
    """Goes through a video once, for times that rise."""

    def __init__(self, shots: Iterator[Shot]) -> None:
        self._shots = shots
        self._now, self._next = next(shots, None), next(shots, None)

    def nearest(self, time: float) -> Shot | None:
        while self._now and self._next and self._next[0] - time < time - self._now[0]:
            self._now, self._next = self._next, next(self._shots, None)
        return self._now


def read_episode(videos: Mapping[str, Path], reading: ReadContext) -> SourceEpisode:
    """The slowest camera's frames are the episode's, and each other camera gives its nearest."""
    cameras = reading.cameras(videos)
    timings = {camera: timing_of(videos[camera]) for camera in cameras}
    length = _common_length({videos[camera].name: timing for camera, timing in timings.items()}, reading)
    slowest = max(cameras, key=lambda camera: round(timings[camera].period, 3))
    period, rows = timings[slowest].period, []
    with contextlib.ExitStack() as stack:
        feeds = {camera: stack.enter_context(contextlib.closing(frames_of(videos[camera]))) for camera in cameras}
        others = {camera: _Seeker(feed) for camera, feed in feeds.items() if camera != slowest}
        for time, frame in feeds[slowest]:
            if time > length + period / 2:
                break
            nearest = {
                camera: others[camera].nearest(time) if camera in others else (time, frame) for camera in cameras
            }
            # As live, there is no frame while a camera has no picture.
            shots = {camera: shot for camera, shot in nearest.items() if shot and abs(shot[0] - time) < 0.99 * period}
            if len(shots) == len(cameras):
                reading.frame_writer.add({camera: partial(pixels_of, shot[1]) for camera, shot in shots.items()})
                if any(frame.color_trc in HDR for _, frame in shots.values()):
                    reading.warn("it was filmed in HDR, so its colours are paler than a robot's camera shows them")
                rows.append([shot[0] for shot in shots.values()])
    camera_times = np.array(rows).reshape(-1, len(cameras))
    times, no_joints = camera_times[:, cameras.index(slowest)], np.zeros((len(rows), 0))
    return SourceEpisode(
        period=period,
        frame_times=times,
        motion=JointSeries((), (), times, no_joints, no_joints),
        profile=reading.options.profile,
        camera_times=camera_times,
    )


def _common_length(timings: Mapping[str, VideoTiming], reading: ReadContext) -> float:
    names = sorted(timings, key=lambda name: timings[name].length)
    shortest, longest = timings[names[0]], timings[names[-1]]
    lengths = f"{names[0]} lasts {shortest.length:.1f} s, and {names[-1]} {longest.length:.1f} s"
    apart = "give each take a folder of its own"
    if shortest.length < longest.length / 2:
        raise SourceError(f"{lengths}, so they are not cameras of one take; {apart}, or choose with --camera")
    if longest.length - shortest.length > max(UNEVEN, 1.5 * shortest.period):
        reading.warn(f"{lengths}, so it ends with the first; if they were not filmed together, {apart}")
    if len(timings) > 1:
        reading.assume("its videos start at the same moment; if not, trim them")
    return shortest.length
