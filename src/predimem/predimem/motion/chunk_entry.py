"""Where to enter a new chunk. Rows are due by the clock, but the robot is not always where the clock says."""

import numpy as np

from predimem.core.messages import ActionChunk
from predimem.core.profile import Profile
from predimem.core.units import Array, to_ns, to_seconds

MAX_LAG = to_ns(0.25)  # of an arm behind its command
_STEP = to_ns(0.005)
_SAME = 1e-3  # rad


def after_hold(chunk: ActionChunk, elapsed: int, held: int, position: Array, profile: Profile) -> int:
    """Skips only what was executed: of the time that the robot stood, only rows that also stand where it does."""
    times = np.append(np.arange(elapsed - held, elapsed, _STEP), elapsed)
    # A gripper's travel counts as much as the turn of a joint that takes as long.
    scale = profile.limit("speed").max() / profile.limit("speed")
    distance = np.abs((_rows(chunk, times, len(position)) - position) * scale).max(axis=1)
    return int(times[np.flatnonzero(distance <= distance.min() + _SAME)[-1]])


def while_moving(chunk: ActionChunk, elapsed: int, position: Array, velocity: Array, profile: Profile) -> int:
    """A policy that starts from the measured pose is behind by the arm's lag. Entering there would pull it back."""
    times = np.arange(elapsed, elapsed + MAX_LAG, _STEP, dtype=np.float64)
    velocity = velocity * ~profile.is_gripper
    gaps = (position - _rows(chunk, times, len(position))) * ~profile.is_gripper
    behind = gaps[0] @ velocity > _SAME * np.linalg.norm(velocity)
    distance = np.linalg.norm(gaps + velocity * to_seconds(profile.command_period) / 2, axis=1)  # by now
    return int(times[distance.argmin()]) if behind else elapsed


def _rows(chunk: ActionChunk, times: Array, joints: int) -> Array:
    last = len(chunk.actions) - 1
    places = np.minimum(times / chunk.period, last)
    rows = places.astype(int)
    here, following = chunk.actions[rows, :joints], chunk.actions[np.minimum(rows + 1, last), :joints]
    blended: Array = here + (following - here) * (places - rows)[:, None]
    return blended
