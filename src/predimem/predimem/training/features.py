"""The frozen tower's output for the corpus: from a file where that is small, and otherwise computed as it is needed."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from predimem.planner.network import Network
from predimem.training.augmentation import Looks, Pictures
from predimem.training.corpus import Corpus, Meter, cached_array, digest

# An 8B model's features take 4 MB an image, twenty times its pixels; and its tower costs far less than its training.
MAX_CACHE_BYTES = 16 << 30
BATCH = 16  # images


class Features(Protocol):
    def __call__(self, where: NDArray[np.int64], /) -> Tensor:
        """For the (3, rows) frames, cameras and patches of image tokens: (rows, levels, width).

        A frame is a row of `Looks`.
        """


def stored(array: NDArray[np.float32]) -> Features:
    return lambda where: torch.from_numpy(array[tuple(where)])


def frozen_features(  # noqa: PLR0913, PLR0917
    network: Network, corpus: Corpus, count: int, name: str, cache: Path, meter: Meter
) -> Features:
    """In `count` looks. `name` tells this tower, in this precision, from any other."""
    looks = Looks(corpus, corpus.pixels(cache, meter), count)
    device, cameras = next(network.tower[0].parameters()).device, looks.pixels.shape[1]

    @torch.no_grad()
    def encode(images: Pictures) -> Tensor:
        return torch.cat([network.encode(batch.to(device)) for batch in torch.split(torch.from_numpy(images), BATCH)])

    def compute(where: NDArray[np.int64]) -> Tensor:
        numbers, places = np.unique(where[0] * cameras + where[1], return_inverse=True)
        return encode(looks.images(*np.divmod(numbers, cameras)))[torch.from_numpy(places), torch.from_numpy(where[2])]

    if 4 * math.prod(_shape(network, looks)) > MAX_CACHE_BYTES:
        return compute
    path = cache / f"features-{digest(corpus.pictures, name, count)}.npy"
    return stored(cached_features(path, network, looks, encode, BATCH, meter))


def cached_features(  # noqa: PLR0913, PLR0917
    path: Path, network: Network, looks: Looks, encode: Callable[[Pictures], Tensor], batch: int, meter: Meter
) -> NDArray[np.float32]:
    """(rows of `looks`, cameras, tokens, levels, width)"""

    def fill(features: NDArray[np.float32]) -> None:
        rows = features.reshape(-1, *features.shape[2:])
        for start in range(0, len(rows), batch):
            stop = min(start + batch, len(rows))
            images = looks.images(*np.divmod(np.arange(start, stop), features.shape[1]))
            rows[start:stop] = encode(images).float().cpu().numpy()
            meter("encoding frames", stop, len(rows), "")

    return cached_array(path, _shape(network, looks), np.float32, fill)


def _shape(network: Network, looks: Looks) -> tuple[int, ...]:
    return len(looks), looks.pixels.shape[1], math.prod(network.grid), network.levels, network.width
