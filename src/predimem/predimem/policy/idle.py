"""`--policy idle`."""

import numpy as np

from predimem.core.protocols import PolicyRequest
from predimem.core.units import Array, to_ns

HORIZON = to_ns(2.0)


class IdlePolicy:
    """Stays where it began: the floor of every score."""

    def __init__(self) -> None:
        self._pose: Array | None = None

    def reset(self) -> None:
        self._pose = None

    def act(self, request: PolicyRequest) -> Array:
        if self._pose is None:
            self._pose = request.observation.joints
        return np.tile(self._pose, (HORIZON // request.period + 1, 1))
