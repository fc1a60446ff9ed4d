"""Statistics of a feature over any number of episodes, in bounded memory."""

import numpy as np
from numpy.typing import NDArray

from predimem.core.units import Array

QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
KEPT = 100_000  # rows; quantiles are exact up to this many, and come from an even random sample beyond


class Spread:
    """Quantiles are pooled. LeRobot averages its episodes', which narrows the range that pi0.5 is scaled by."""

    def __init__(self) -> None:
        self.count = 0  # of frames
        self._rows = 0
        self._share = 1.0
        self._random = np.random.default_rng(0)
        self._sample: list[Array] = []

    def add(self, table: NDArray[np.generic], frames: int | None = None) -> "Spread":
        """`table` is (rows, values). An image's rows are the pixels of some frames."""
        rows = table.astype(np.float64).reshape(len(table), -1)
        if not self._rows:
            self._low = self._high = self._origin = rows[0]
            self._sum = self._squares = np.zeros(rows.shape[1])
        self._low, self._high = np.minimum(self._low, rows.min(axis=0)), np.maximum(self._high, rows.max(axis=0))
        self._sum = self._sum + (rows - self._origin).sum(axis=0)
        self._squares = self._squares + ((rows - self._origin) ** 2).sum(axis=0)
        self._rows += len(rows)
        self.count += frames or len(rows)
        self._sample.append(rows[self._random.random(len(rows)) < self._share])
        while self._rows * self._share > KEPT:
            whole = np.concatenate(self._sample)
            self._sample, self._share = [whole[self._random.random(len(whole)) < 0.5]], self._share / 2
        return self

    def summary(self, *, quantiles: bool) -> dict[str, Array]:
        mean = self._sum / self._rows
        deviation = np.sqrt(np.maximum(self._squares / self._rows - mean**2, 0))
        found = {"min": self._low, "max": self._high, "mean": self._origin + mean, "std": deviation}
        if quantiles:
            levels = np.quantile(np.concatenate(self._sample), list(QUANTILES.values()), axis=0)
            found |= dict(zip(QUANTILES, levels, strict=True))
        return found
