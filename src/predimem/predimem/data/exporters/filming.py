"""An export's pictures. Workers import only this, and so no table library."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path

from predimem.core.errors import InputError
from predimem.core.images import shrink
from predimem.core.units import Image
from predimem.data.episode import Signals, StoredEpisode
from predimem.data.exporters import video
from predimem.data.exporters.plan import Planned, PolicyOptions
from predimem.data.exporters.rows import Piece, Shape
from predimem.data.exporters.sources import key_of


@dataclass(frozen=True)
class Filming:
    """Makes the videos that an episode lacks. It runs in a worker."""

    shape: Shape
    options: PolicyOptions
    folder: Path

    def keys(self, planned: Planned, piece: Piece) -> list[str]:
        shape, episode = self.shape, planned.episode
        source = (planned.name, episode.unedited_fingerprint, self.options.filmed(episode.info), piece)
        return [key_of(source, name, shape.fps, shape.width, shape.height, video.OPTIONS) for name in shape.cameras]

    def __call__(self, job: tuple[Planned, list[Piece]]) -> tuple[str, str]:
        """Returns the episode's name, and why it failed if it did."""
        planned, pieces = job
        try:
            signals = planned.episode.signals()
            for piece in pieces:
                files = [(self.folder / f"{key}.mp4", key) for key in self.keys(planned, piece)]
                video.write_videos(files, self._views(planned.episode, signals, piece), self.shape.fps)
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
