"""An export's videos. Each carries the key of what went into it, so a rerun knows finished work wherever it lies."""

import contextlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import groupby
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from predimem.core.errors import InputError, PrediMemError
from predimem.core.images import shrink
from predimem.core.units import Image
from predimem.data.episode import StoredEpisode
from predimem.data.episode_info import Signals
from predimem.data.exporters.plan import PlannedEpisode, PolicyOptions
from predimem.data.exporters.rows import ExportLayout, Piece
from predimem.data.exporters.sources import key_of
from predimem.data.video import writing_video

# Full colour resolution, since what matters is often a few coloured pixels. A trainer reads frames at random, so every
# second one is a keyframe, as in LeRobot's own videos.
CODEC, PIXELS = "h264", "yuv444p"
OPTIONS = {"preset": "ultrafast", "qp": "18", "g": "2"}
SAMPLED = 12  # frames of a video that its statistics come from, at least


def write_videos(files: Sequence[tuple[Path, str]], rows: Iterable[Sequence[Image]], fps: int) -> None:
    """Each row has a picture for each file, which is a path and a key."""
    try:
        with contextlib.ExitStack() as stack:
            opened = (writing_video(path, Fraction(fps), OPTIONS, pixels=PIXELS, comment=key) for path, key in files)
            videos = list(map(stack.enter_context, opened))
            for images in rows:
                for video, image in zip(videos, images, strict=True):
                    video.add(image)
    except av.FFmpegError as error:
        raise PrediMemError(
            f"cannot write a video in {files[0][0].parent}: {error.strerror}; make room, and run the same command again"
        ) from error


def read_key(path: Path) -> str:
    """Empty for a file that is cut short, or is not ours."""
    try:
        with av.open(str(path.absolute()), format="mp4") as container:
            return container.metadata.get("comment", "")
    except av.FFmpegError:
        return ""


def sample_pixels(path: Path) -> tuple[NDArray[np.float32], int]:
    """(pixels, 3) from 0 to 1, as a trainer will see them, and how many frames they come from."""
    try:
        with av.open(str(path.absolute()), format="mp4") as container:
            stream = container.streams.video[0]
            stream.thread_count = 1
            step = max(1, stream.frames // (2 * SAMPLED))
            keyframes = (packet for packet in container.demux(stream) if packet.is_keyframe)
            frames = [frame for n, packet in enumerate(keyframes) if not n % step for frame in stream.decode(packet)]
            frames += stream.decode()
            converter = VideoReformatter()
            images = [converter.reformat(frame, format="rgb24", threads=1).to_ndarray() for frame in frames]
            pixels = np.stack([image[2::5, 2::5] for image in images])
    except av.FFmpegError as error:
        path.unlink()
        raise PrediMemError(f"{path} was damaged, and is removed; run the same command to make it again") from error
    return pixels.reshape(-1, 3).astype(np.float32) / np.float32(255), len(frames)


@dataclass(frozen=True)
class VideoJob:
    """Makes the videos that an episode lacks. It runs in a worker, which must import no table library."""

    shape: ExportLayout
    options: PolicyOptions
    folder: Path

    def keys(self, planned: PlannedEpisode, piece: Piece) -> list[str]:
        shape, episode = self.shape, planned.episode
        source = (planned.name, episode.unedited_fingerprint, self.options.filmed(episode.info), piece)
        return [key_of(source, name, shape.fps, shape.width, shape.height, OPTIONS) for name in shape.cameras]

    def __call__(self, job: tuple[PlannedEpisode, list[Piece]]) -> tuple[str, str]:
        """Returns the episode's name, and why it failed if it did."""
        planned, pieces = job
        try:
            signals = planned.episode.signals()
            for piece in pieces:
                files = [(self.folder / f"{key}.mp4", key) for key in self.keys(planned, piece)]
                write_videos(files, self._views(planned.episode, signals, piece), self.shape.fps)
        except InputError as error:
            return planned.name, str(error)
        return planned.name, ""

    def _views(self, episode: StoredEpisode, signals: Signals, piece: Piece) -> Iterator[list[Image]]:
        shape, simulation = self.shape, self.options.simulation
        if simulation and self.options.filmed(episode.info):
            yield from simulation.film(episode.info, signals, piece.times(signals, shape), shape)
            return
        runs = [(frame, len(list(run))) for frame, run in groupby(piece.nearest_frames(signals, shape).tolist())]
        cameras = [episode.images(camera, [frame for frame, _ in runs]) for camera in shape.cameras]
        for (_, repeats), images in zip(runs, zip(*cameras, strict=True), strict=True):
            yield from [[shrink(image, shape.width, shape.height) for image in images]] * repeats
