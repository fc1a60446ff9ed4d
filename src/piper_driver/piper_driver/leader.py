"""A leader arm. It has no feedback of its own: it sends the commands that its follower would obey."""

import can
import numpy as np

from piper_driver import codec
from predimem.core.units import NEVER, Array

MAX_FRAMES = 4096  # read in one poll, so that a flooded bus cannot starve the watchdog


class LeaderArm:
    """Only listens. With no bus of its own, it is told what is heard on its follower's."""

    def __init__(self, bus: can.BusABC | None = None) -> None:
        self.positions: Array = np.full(codec.JOINTS + 1, np.nan)
        self.heard = -NEVER  # it is silent while it is still, so this may be long ago
        self._bus = bus

    @property
    def known(self) -> bool:
        return bool(np.isfinite(self.positions).all())

    def poll(self, now: int) -> None:
        for _ in range(MAX_FRAMES):
            try:
                if self._bus is None or (message := self._bus.recv(0)) is None:
                    return
                self.take(codec.decode(message), now)
            except (can.CanError, OSError, codec.FrameError):
                self.positions[:] = np.nan
                return

    def take(self, frame: codec.Request | codec.Feedback | None, now: int) -> None:
        match frame:
            case codec.JointTargets(pair, angles):
                self.positions[2 * pair : 2 * pair + 2], self.heard = angles, now
            case codec.GripperTarget(opening):
                self.positions[codec.JOINTS], self.heard = opening, now
