"""A recorded episode as the cameras of an emulated robot."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from predimem.core.component import Component, EpisodeTracker
from predimem.core.config import validate
from predimem.core.errors import InputError
from predimem.core.messages import CameraImage, Episode, Message, Phase
from predimem.core.profile import Profile
from predimem.core.units import Image, to_seconds
from predimem.data.episode import SUFFIX, StoredEpisode, episode_paths
from predimem.data.episode_info import EpisodeInfo

AFTER_END = 10.0  # seconds for which the last picture stays, by default, before the time limit ends the episode


def open_playback(path: Path) -> StoredEpisode:
    """An episode's file, or a folder that holds just one."""
    if not path.exists():
        raise InputError(f"{path} does not exist; give an .episode file to play, as `dataset import` makes")
    paths = episode_paths(path) if path.is_dir() else [path]
    if len(paths) > 1:
        raise InputError(f"{path} holds {len(paths)} episodes; name the one to play, such as {paths[0]}")
    if paths[0].suffix != SUFFIX:
        raise InputError(f"{path} is no .episode file; make one of it with `predimem dataset import`")
    return StoredEpisode(paths[0])


def time_limit_of(episode: StoredEpisode) -> float:
    return round(float(episode.signals().frame_times[-1]) + AFTER_END, 1)


def with_cameras_of(info: EpisodeInfo, profile: Profile) -> Profile:
    """The same robot, with the episode's cameras at their rate. One that the profile names keeps its topic."""
    topics = {camera.name: camera.topic for camera in profile.cameras}
    cameras = [
        {"name": name, "topic": topics.get(name, f"/playback/camera_{number}/image_raw")}
        for number, name in enumerate(info.cameras)
    ]
    changes = {"cameras": cameras, "rates": profile.rates.model_dump() | {"camera": round(1 / info.period, 3)}}
    return validate(Profile, profile.model_dump() | changes, "the episode to play")


class Playback(Component):
    """Shows the first frame until an episode starts, stands still while that is paused, and stays on the last frame.

    It keeps to the clock: a frame for which it comes too late is left out, as a camera would drop it.
    """

    inputs = (Episode,)

    def __init__(self, recorded: StoredEpisode, period: int) -> None:
        super().__init__()
        times = recorded.signals().frame_times
        self._halfway = (times[:-1] + times[1:]) / 2
        self._period = period
        self._episode = EpisodeTracker()
        self._origin = 0  # when the recording's start was due, had there been no pause
        self._paused: int | None = None  # since when
        self._due = self._frame = 0
        # Each stays open, and reads whichever frame is wanted next.
        self._feeds = {name: recorded.images(name, self._wanted()) for name in recorded.info.cameras}
        self._pictures = self._read()

    @property
    def wake(self) -> int:
        return self._due

    def receive(self, message: Message, now: int) -> None:
        if not isinstance(message, Episode):
            return
        if self._episode.update(message, now):
            self._origin, self._paused = message.started, None
        if message.phase == Phase.PAUSED and self._paused is None:
            self._paused = message.stamp
        elif message.phase != Phase.PAUSED and self._paused is not None:
            self._origin, self._paused = self._origin + message.stamp - self._paused, None

    def step(self, now: int) -> list[Message]:
        if now < self._due:
            return []
        tick = now - (now - self._origin) % self._period
        self._due = tick + self._period
        played = (tick if self._paused is None else self._paused) - self._origin
        frame = int(np.searchsorted(self._halfway, to_seconds(played))) if self._episode.open else 0
        if frame != self._frame:
            self._frame = frame
            self._pictures = self._read()
        return [CameraImage(camera, now, picture.view) for camera, picture in self._pictures.items()]

    def _wanted(self) -> Iterator[int]:
        while True:
            yield self._frame

    def _read(self) -> dict[str, Image]:
        return {camera: next(feed) for camera, feed in self._feeds.items()}
