"""Draws a generated episode's frames from its states. `draw` is registered as the renderer `official`."""

from collections.abc import Iterable, Iterator

import numpy as np

from predimem.core.errors import InputError
from predimem.core.profile import ImageSize
from predimem.core.units import Image
from predimem.data.episode import StoredEpisode
from predimem_official.environment import ACTION_VALUES
from predimem_official.generation.source import environment_of, find_benchmark, scenes_digest
from predimem_official.snapshot import STATE_VALUES
from predimem_official.tasks import number_of


def draw(
    episode: StoredEpisode, camera: str, frames: Iterable[int], size: ImageSize, *, perturb: bool = False
) -> Iterator[Image]:
    """From the checkout that the environment's variables name. It has one look, so `perturb` does nothing."""
    info, states, benchmark = episode.info, episode.signals().states, find_benchmark()
    if states.ndim != 2 or len(states) != info.frames or not np.isfinite(states).all():
        raise InputError(f"the episode {episode.path} is damaged (its frames have no states); generate it again")
    if info.scene != scenes_digest(benchmark):
        raise InputError(
            f"cannot draw {episode.path}: {benchmark.checkout.root} has other scenes than it was generated in; "
            "name the checkout that made it, or generate it again"
        )
    for frame in frames:
        configuration = states[frame, STATE_VALUES + ACTION_VALUES :]
        yield environment_of(benchmark).draw(number_of(info.task), configuration, camera, size)
