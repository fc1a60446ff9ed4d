"""What the robot will execute while a policy thinks, and where the next chunk should take over from that."""

import numpy as np

from predimem.core.profile import Profile
from predimem.core.protocols import PolicyRequest
from predimem.core.units import Array, to_ns, to_seconds
from predimem.policy.checkpoint import rows_at
from predimem.policy.remote import MAX_TRACKING_ERROR

_SKIP = 0.2  # seconds of a chunk that may be left out beyond the delay
_STEP = 0.01  # seconds between the shifts that are tried
_RUN_UP = np.array([-0.1, 0.0])  # the times, from the handover, at which two chunks are compared
_RELUCTANCE = 0.02  # rad that a shift of one second must gain


class Handover:
    """A chunk says what follows if it starts at the observation. But during the delay the robot follows the last one,
    which may stand still. So the new chunk is shifted in time, to pass through where the robot will be."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        # A gripper's travel counts as much as the turn of a joint that takes as long.
        self._scale = profile.limit("speed").max() / profile.limit("speed")
        self._last: tuple[PolicyRequest, Array] | None = None

    def reset(self) -> None:
        self._last = None

    def remainder(self, request: PolicyRequest, times: Array) -> Array | None:
        """The last chunk at those of `times`, in seconds after the observation, that it reaches.

        None if the robot will not be following it when the reply comes.
        """
        if self._last is None:
            return None
        (before, rows), seen = self._last, request.observation
        age = seen.stamp - before.observation.stamp
        own = np.arange(len(rows), dtype=np.float64) * to_seconds(before.period)
        late = age + request.delay > to_ns(min(own[-1], self._profile.timeouts.chunk)) + 2 * before.period
        if seen.episode != before.observation.episode or age < 0 or late:
            return None
        due = times + to_seconds(age)
        error = np.abs(rows_at(rows, own, np.array(to_seconds(age))) - seen.joints)[~self._profile.is_gripper]
        return rows_at(rows, own, due[due <= own[-1] + 1e-6]) if (error <= MAX_TRACKING_ERROR).all() else None

    def enter(self, request: PolicyRequest, chunk: Array, times: Array) -> Array:
        """The reply for a chunk whose rows are at `times`."""
        delay = to_seconds(request.delay)
        meeting = np.maximum(delay + _RUN_UP, 0)
        robot = self.remainder(request, meeting)
        if robot is None or len(robot) < len(meeting):
            robot = request.observation.joints
        shifts = np.arange(-_SKIP, delay + _STEP / 2, _STEP)
        gaps = (rows_at(chunk, times, meeting - shifts[:, None]) - robot) * self._scale
        shift = shifts[(np.linalg.norm(gaps, axis=2).mean(axis=1) + _RELUCTANCE * np.abs(shifts)).argmin()]
        return self.send(request, chunk, times + shift, times[-1])

    def send(self, request: PolicyRequest, chunk: Array, times: Array, seconds: float) -> Array:
        """The chunk at the request's period, for so long. It is kept as what the robot executes."""
        rows = rows_at(chunk, times, np.arange(0, seconds + 1e-9, to_seconds(request.period)))
        self._last = request, rows
        return rows
