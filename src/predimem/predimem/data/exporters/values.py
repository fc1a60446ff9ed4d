"""What in an export's states and actions would spoil training, or the policy that comes of it."""

from collections.abc import Iterator

import numpy as np

from predimem.core.profile import Profile
from predimem.data.exporters.rows import Shape
from predimem.data.exporters.statistics import Spread
from predimem.motion.chunks import RANGE_MARGIN

# pi0.5 divides each value by the range between its 1st and 99th percentiles. Below these that is mostly noise.
LEAST, LEAST_LENGTH = 0.05, 0.01  # rad, m/s and rad/s; m, or unknown units


def still_dimensions(state: Spread, action: Spread, shape: Shape, profile: Profile | None) -> list[str]:
    lengths = {joint.name for joint in profile.joints if joint.unit == "m"} if profile else set(shape.state_names)
    still = set()
    for spread, names in ((state, shape.state_names), (action, shape.action_names)):
        stats = spread.summary(quantiles=True)
        ranges = zip(names, stats["q99"] - stats["q01"], strict=True)
        still |= {name for name, size in ranges if size < (LEAST_LENGTH if name in lengths else LEAST)}
    return [name for name in dict.fromkeys(shape.state_names + shape.action_names) if name in still]


def remarks_on(action: Spread, still: list[str], profile: Profile | None) -> Iterator[str]:
    if still:
        yield f"near-constant, so that normalising would magnify their noise: {', '.join(still)}"
    if profile:
        stats, low, high = action.summary(quantiles=False), profile.limit("min"), profile.limit("max")
        least, most, margin = stats["min"][: len(low)], stats["max"][: len(low)], RANGE_MARGIN * (high - low)
        for index in np.flatnonzero((least < low - margin) | (most > high + margin)):
            joint = profile.joints[index]
            yield (
                f"{joint.name} is commanded from {least[index]:.3g} to {most[index]:.3g}, and `motion` refuses so much "
                f"beyond {joint.min:g} to {joint.max:g} {joint.unit}; import it again in those units"
            )
