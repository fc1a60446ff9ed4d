"""The frozen tower's output for the corpus: from a file where that is small, and otherwise computed as it is needed."""

import math
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from predimem.planner.network import Network
from predimem.training.corpus import Corpus, Meter, cached_array, digest

# An 8B model's features take 4 MB an image, twenty times its pixels; and its tower costs far less than its training.
MAX_CACHE_BYTES = 16 << 30
BATCH = 16  # images


class Features(Protocol):
    def __call__(self, where: NDArray[np.int64], /) -> Tensor:
        """For the (3, rows) frames, cameras and patches of image tokens: (rows, levels, width)."""


def stored(array: NDArray[np.float32]) -> Features:
    return lambda where: torch.from_numpy(array[tuple(where)])


def frozen_features(network: Network, corpus: Corpus, name: str, cache: Path, meter: Meter) -> Features:
    """`name` tells this tower, in this precision, from any other."""
    pixels = corpus.pixels(cache, meter)
    images = pixels.reshape(-1, *pixels.shape[2:])
    device = next(network.tower[0].parameters()).device

    @torch.no_grad()
    def encode(numbers: NDArray[np.int64]) -> Tensor:
        batches = (images[numbers[start : start + BATCH]] for start in range(0, len(numbers), BATCH))
        return torch.cat([network.encode(torch.from_numpy(batch).to(device)) for batch in batches])

    def compute(where: NDArray[np.int64]) -> Tensor:
        numbers, places = np.unique(where[0] * pixels.shape[1] + where[1], return_inverse=True)
        return encode(numbers)[torch.from_numpy(places), torch.from_numpy(where[2])]

    def fill(features: NDArray[np.float32]) -> None:
        rows = features.reshape(-1, *features.shape[2:])
        for start in range(0, len(images), BATCH):
            stop = min(start + BATCH, len(images))
            rows[start:stop] = encode(np.arange(start, stop)).float().cpu().numpy()
            meter("encoding frames", stop, len(images), "")

    shape = (*pixels.shape[:2], math.prod(network.grid), network.levels, network.width)
    if 4 * math.prod(shape) > MAX_CACHE_BYTES:
        return compute
    path = cache / f"features-{digest(corpus.pictures, name)}.npy"
    return stored(cached_array(path, shape, np.float32, fill))
