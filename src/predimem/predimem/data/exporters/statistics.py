"""An export's statistics, in bounded memory, and what in them would spoil training or the policy that comes of it."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from predimem.core.profile import Profile
from predimem.core.units import Array
from predimem.data.exporters.rows import ExportLayout
from predimem.motion.chunks import RANGE_MARGIN

QUANTILES = {"q01": 0.01, "q10": 0.1, "q50": 0.5, "q90": 0.9, "q99": 0.99}
KEPT = 100_000  # rows; quantiles are exact up to this many, and come from an even random sample beyond
# pi0.5 divides each value by the range between its 1st and 99th percentiles. Below these that is mostly noise.
LEAST, LEAST_LENGTH = 0.05, 0.01  # rad, m/s and rad/s; m, or unknown units


class FeatureStatistics:
    """Quantiles are pooled. LeRobot averages its episodes', which narrows the range that pi0.5 is scaled by."""

    def __init__(self) -> None:
        self.count = 0  # of frames
        self._rows = 0
        self._share = 1.0
        self._random = np.random.default_rng(0)
        self._sample: list[Array] = []
        self.least: Array | None = None  # of each value's range; a narrower one is widened to it in `summary`

    def add(self, table: NDArray[np.generic], frames: int | None = None) -> "FeatureStatistics":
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
            if self.least is not None:
                lack = np.maximum(self.least - (found["q99"] - found["q01"]), 0)
                found |= {name: found[name] + lack * (level - 0.5) / 0.98 for name, level in QUANTILES.items()}
                found["std"] = np.maximum(deviation, np.where(lack > 0, self.least / 4, 0))
        return found


def least_ranges(names: Sequence[str], shape: ExportLayout, profile: Profile | None) -> Array:
    lengths = {joint.name for joint in profile.joints if joint.unit == "m"} if profile else set(shape.state_names)
    return np.array([LEAST_LENGTH if name in lengths else LEAST for name in names])


def still_dimensions(
    state: FeatureStatistics, action: FeatureStatistics, shape: ExportLayout, profile: Profile | None
) -> list[str]:
    still = set()
    for spread, names in ((state, shape.state_names), (action, shape.action_names)):
        stats = spread.summary(quantiles=True)
        narrow = stats["q99"] - stats["q01"] < least_ranges(names, shape, profile)
        still |= {names[column] for column in np.flatnonzero(narrow)}
    return [name for name in dict.fromkeys(shape.state_names + shape.action_names) if name in still]


def remarks_on(action: FeatureStatistics, still: list[str], profile: Profile | None) -> Iterator[str]:
    if still:
        yield f"near-constant, so a policy learns nothing of them, and fails where they differ: {', '.join(still)}"
    if profile:
        stats, low, high = action.summary(quantiles=False), profile.limit("min"), profile.limit("max")
        least, most, margin = stats["min"][: len(low)], stats["max"][: len(low)], RANGE_MARGIN * (high - low)
        for index in np.flatnonzero((least < low - margin) | (most > high + margin)):
            joint = profile.joints[index]
            yield (
                f"{joint.name} is commanded from {least[index]:.3g} to {most[index]:.3g}, and `motion` refuses so much "
                f"beyond {joint.min:g} to {joint.max:g} {joint.unit}; import it again in those units"
            )
