"""The corpus's images at the model's size, in a file: memory does not bound the dataset, and a kill loses little."""

import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from predimem.episodes.grid import Grid, grid_images
from predimem.episodes.store import StoredEpisode
from predimem.observation.images import resize
from predimem.pool import run_jobs
from predimem.training.recipe import Recipe

FRAMES_A_WORKER = 5000  # fewer are read sooner than a worker starts

_Job = tuple[int, StoredEpisode, Grid]  # its first frame in the corpus comes first


@dataclass(frozen=True)
class _Reader:
    path: Path
    recipe: Recipe

    def __call__(self, job: _Job) -> int:
        (first, episode, grid), recipe = job, self.recipe
        pixels = np.load(self.path, mmap_mode="r+")
        perturb = zlib.crc32(f"{episode.info.task} {episode.info.seed}".encode()) / 2**32 < recipe.perturb
        for index, camera in enumerate(recipe.cameras):
            for frame, image in enumerate(grid_images(episode, camera, grid, perturb=perturb), first):
                pixels[frame, index] = resize(image, recipe.image.width, recipe.image.height)
        return first


def cached_pixels(path: Path, jobs: Sequence[_Job], recipe: Recipe, tell: Callable[[int], None]) -> NDArray[np.uint8]:
    """(frames, cameras, height, width, 3). `tell` is given the number of episodes done."""
    if not path.exists():
        scratch, log = path.with_suffix(".filling"), path.with_suffix(".filled")
        if not (log.exists() and scratch.exists()):
            frames = sum(len(grid) for _, _, grid in jobs)
            shape = (frames, len(recipe.cameras), recipe.image.height, recipe.image.width, 3)
            np.lib.format.open_memmap(scratch, "w+", np.uint8, shape)
            log.write_bytes(b"")
        filled = set(np.fromfile(log, np.int64).tolist())
        left = [job for job in jobs if job[0] not in filled]
        workers = None if sum(len(grid) for _, _, grid in left) > 2 * FRAMES_A_WORKER else 1
        with log.open("ab", buffering=0) as file:
            for done, first in enumerate(run_jobs(_Reader(scratch, recipe), left, workers), len(filled) + 1):
                file.write(np.int64(first).tobytes())
                tell(done)
        scratch.replace(path)
        log.unlink()
    pixels: NDArray[np.uint8] = np.load(path, mmap_mode="r")
    return pixels
