"""The corpus's images at the model's size, in a file: memory does not bound the dataset, and a kill loses little."""

import mmap
import os
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from predimem.core.files import writing
from predimem.core.images import resize
from predimem.core.jobs.pool import run_jobs
from predimem.data.episode import StoredEpisode
from predimem.data.frame_grid import Grid, grid_images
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


def reserve(path: Path) -> None:
    """Takes the disk's room for a mapped file now. A write to a page that finds none would kill the process."""
    with writing(path), path.open("r+b") as file:
        os.posix_fallocate(file.fileno(), 0, path.stat().st_size)


def new_array(path: Path, shape: tuple[int, ...], dtype: Any) -> "np.memmap[Any, Any]":
    try:
        with writing(path):
            array: np.memmap[Any, Any] = np.lib.format.open_memmap(path, "w+", dtype, shape)
        reserve(path)
    except OSError:
        path.unlink(missing_ok=True)  # it may have taken all the room that there was
        raise
    return array


def prefetch(array: NDArray[Any], rows: NDArray[np.int64]) -> None:
    """Asks the disk for all these rows of a mapped file at once. Page faults would read more, and one after another."""
    if isinstance(mapped := array.base, mmap.mmap):
        size = array.strides[0]
        for start in (len(mapped) - array.nbytes + size * np.unique(rows)).tolist():
            mapped.madvise(mmap.MADV_WILLNEED, start - start % mmap.PAGESIZE, size + start % mmap.PAGESIZE)


def cached_pixels(path: Path, jobs: Sequence[_Job], recipe: Recipe, tell: Callable[[int], None]) -> NDArray[np.uint8]:
    """(frames, cameras, height, width, 3). `tell` is given the number of episodes done."""
    if not path.exists():
        scratch, log = path.with_suffix(".filling"), path.with_suffix(".filled")
        if log.exists() and scratch.exists():
            reserve(scratch)  # a copy of it may have holes
        else:
            frames = sum(len(grid) for _, _, grid in jobs)
            shape = (frames, len(recipe.cameras), recipe.image.height, recipe.image.width, 3)
            log.unlink(missing_ok=True)
            new_array(scratch, shape, np.uint8)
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
