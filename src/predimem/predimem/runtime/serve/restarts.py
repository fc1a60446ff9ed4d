"""Notices that a client has begun its task again. openpi's `reset()` sends nothing, so only the requests can tell.

Arms go back to their first pose in ordinary episodes too, and drawers are shut again. So before `done`, a return to the
start counts only if it came faster than this client's robot could have made it.
"""

import numpy as np

from predimem.core.images import changed_share
from predimem.core.messages import DONE
from predimem.core.profile import Profile
from predimem.core.units import Array
from predimem.runtime.serve.requests import ClientRequest

# Distances are the largest difference in any value of the state, mostly in radians.
RESTING = 0.02  # a held arm sags and settles by less
MOVED = 0.1
NEARLY, EXACTLY = 0.25, 0.05  # the share of a step that may be left between its end and the first pose
MARGIN = 1.5  # a jump is this many times the longest step that can be explained
SMOOTH_STEPS = 6  # a client that showed a movement in this many steps asks often
SPECK = 0.002  # a share of the picture that is smaller than any item


class RestartDetector:
    """Follows the requests of one episode."""

    def __init__(self, first: ClientRequest, profile: Profile) -> None:
        self._first = self._last = first
        self._rest = first  # the last request before `done`, or the last after it at which the arms moved
        self._rested, self._was_done = True, False
        jointed = not first.libero and len(first.state) == len(profile.joints)
        # Clients scale grippers as they like, so only the arms' speeds are known.
        self._arms = np.flatnonzero(~profile.is_gripper) if jointed else None
        self._speed = max(joint.speed for joint in profile.joints)
        self._longest = self._seconds = 0.0  # the longest step; the time that the last one took
        self._heading = np.zeros_like(first.state)
        self._smooth = self._smoothest = 0  # steps in a row that went the same way
        self._obeys: bool | None = None  # whether its arms have always gone where the replies sent them
        self._disturbed = False  # the scene has been unlike the first ever since the arms last moved

    def check(self, request: ClientRequest, subtask: str, chunk: Array | None) -> str:
        """Why `request` begins a new episode, or nothing. `subtask` and `chunk` are from the reply before it."""
        if request.state.shape != self._first.state.shape:
            return "the state has another size"
        step = _distance(request.state, self._last.state)
        reason = self._after_done(request, step) if subtask == DONE else self._jump(request, step, chunk)
        self._note(request, step, chunk)
        if subtask != DONE or _distance(request.state, self._rest.state) > RESTING:
            self._rest = request
        self._was_done = subtask == DONE
        return reason

    def _after_done(self, request: ClientRequest, step: float) -> str:
        """The arms may still be braking, or on their way home, and that changes the picture too."""
        drift = _distance(request.state, self._rest.state)
        if drift <= RESTING:
            return "the scene changed after `done`" if _change(self._rest, request) > SPECK + 2 * drift else ""
        sudden = step > MOVED and (self._rested or step > MARGIN * self._longest)
        put_back = self._landed(request, step, EXACTLY) and (step > MOVED or not self._was_done)
        return "the arms moved after `done`" if sudden or put_back else ""

    def _jump(self, request: ClientRequest, step: float, chunk: Array | None) -> str:
        seconds = None if request.time is None or self._last.time is None else request.time - self._last.time
        often = self._smoothest >= SMOOTH_STEPS and (seconds or 0) <= MARGIN * self._seconds
        if step <= RESTING:
            parked = self._longest > MOVED and _distance(request.state, self._first.state) <= RESTING
            undone = often and parked and self._disturbed and not _change(self._first, request)
            sudden = undone and _change(self._last, request) > step
            return "the scene jumped back to how it began" if sudden else ""
        if step <= MOVED or not self._landed(request, step, NEARLY) or self._followed(request, step, chunk):
            return ""
        jumped = self._obeys or (often and step > MARGIN * self._longest)
        if seconds is not None and self._arms is not None:
            turned = _distance(request.state[self._arms], self._last.state[self._arms])
            jumped = jumped or turned > MARGIN * self._speed * max(seconds, 0.1)
        return "the arms jumped back to their first pose" if jumped else ""

    def _landed(self, request: ClientRequest, step: float, share: float) -> bool:
        return _distance(request.state, self._first.state) <= share * step

    def _followed(self, request: ClientRequest, step: float, chunk: Array | None) -> bool:
        """Whether the arms are on the way from their last pose to some row of the chunk, which they may lag."""
        if chunk is None or self._arms is None or chunk.shape[1] < len(request.state):
            return False
        path = np.vstack([self._last.state[self._arms], chunk[:, self._arms]])
        pose = request.state[self._arms]
        starts, spans = path[:-1], np.diff(path, axis=0)
        along = np.clip(((pose - starts) * spans).sum(axis=1) / np.maximum((spans**2).sum(axis=1), 1e-12), 0, 1)
        return bool(np.abs(starts + along[:, None] * spans - pose).max(axis=1).min() <= max(MOVED, step / 4))

    def _note(self, request: ClientRequest, step: float, chunk: Array | None) -> None:
        heading = request.state - self._last.state
        if self._arms is not None and _distance(heading[self._arms], 0) > 2 * MOVED:
            self._obeys = self._obeys is not False and self._followed(request, step, chunk)
        onward = step > RESTING and heading @ self._heading > 0.7 * np.linalg.norm(heading) * np.linalg.norm(
            self._heading
        )
        self._smooth = self._smooth + 1 if onward else 1
        self._smoothest, self._longest = max(self._smoothest, self._smooth), max(self._longest, step)
        self._rested = step <= RESTING
        self._disturbed = (self._disturbed or not self._rested) and _change(self._first, request) > 0
        self._seconds = (request.time or 0) - (self._last.time or 0)
        self._last, self._heading = request, heading


def _distance(first: Array, second: Array | float) -> float:
    return float(np.abs(first - second).max())


def _change(before: ClientRequest, after: ClientRequest) -> float:
    """The share of the planner's first camera that differs. Later cameras are often on a wrist."""
    first, second = (next(iter(request.images.values()), None) for request in (before, after))
    if first is None or second is None:
        return 0.0
    return changed_share(first, second) if first.shape == second.shape else 1.0
