"""How quick a demonstration's models are, and when its arms pause."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

PLANNER_PACES = (0.3, 0.98)  # seconds between calls: from a quick planner's to the paper's
PAUSE_SECONDS = (1.0, 8.0)
MOVEMENT_BETWEEN_PAUSES = 90.0  # seconds, on average
_MOST_PAUSES = 8


class Pause(NamedTuple):
    """The arms brake in mid-movement, as when a chunk is late, and nothing announces it."""

    after: float  # seconds of movement since the last
    seconds: float


@dataclass(frozen=True)
class Timing:
    # From a model's call to its answer's effect, as a share of the time between its calls. It is 1 in lockstep, and
    # near 0 for small models in real time, where a new subtask cuts the last one's movement short.
    latency_share: float = 1.0
    pauses: tuple[Pause, ...] = ()


LOCKSTEP = Timing()


def draw_timing(rng: np.random.Generator) -> Timing:
    """A fifth each have no latency at all and that of lockstep."""
    share = float(np.clip(rng.uniform(-1 / 3, 4 / 3), 0, 1))
    pauses = (Pause(rng.exponential(MOVEMENT_BETWEEN_PAUSES), rng.uniform(*PAUSE_SECONDS)) for _ in range(_MOST_PAUSES))
    return Timing(share, tuple(pauses))
