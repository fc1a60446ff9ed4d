"""An arm behind AgileX's own ROS 2 driver. Its topics say nothing of faults, firmware or leaders."""

from collections.abc import Callable

import numpy as np

from predimem.core.errors import RefusedError
from predimem.core.hardware import PER_ARM
from predimem.core.messages import JointReading
from predimem.core.units import NEVER, Array

_UNTOLD: Array = np.full(PER_ARM, np.nan)


class TopicArm:
    enabled = True  # their driver powers the arm by itself
    firmware = disobedience = notice = ""

    def __init__(self, name: str, topic: str, max_age: int, publish: Callable[[Array], None]) -> None:
        self.name = name
        self.positions: Array = np.zeros(PER_ARM)
        self.velocities = self.efforts = _UNTOLD
        self.stamp = -NEVER
        self.problem = ""  # with its last message
        self._their_stamp = 0
        self._topic = topic
        self._max_age = max_age
        self._publish = publish

    def hear(self, reading: JointReading, now: int) -> None:
        if not np.isfinite(reading.positions).all():
            self.problem = "its joint state holds NaN or infinity"
        # Their newest driver repeats the last frame's stamp when the bus is dead.
        elif reading.stamp != self._their_stamp or not reading.stamp:
            self.positions, self.stamp, self.problem, self._their_stamp = reading.positions, now, "", reading.stamp
            self.velocities = _UNTOLD if reading.velocities is None else reading.velocities
            self.efforts = _UNTOLD if reading.efforts is None else reading.efforts

    def poll(self, now: int) -> None:
        """Its state is pushed to `hear`."""

    def has_leader(self, now: int) -> bool:
        return False

    def fault(self, now: int) -> str:
        return self.problem or (f"no joint state comes on {self._topic}" if now - self.stamp > self._max_age else "")

    def identify(self, now: int) -> None:
        """There is no way to."""

    def mismatch(self) -> str:
        return ""

    def enable(self, angles: Array, opening: float, now: int) -> None:
        """It is never disabled."""

    def power_off(self, now: int) -> None:
        raise RefusedError("AgileX's driver powers the arms; use its own service")

    def drive(self, angles: Array, opening: float, now: int, *, grip: bool) -> None:
        # Their older drivers read by index and take a missing gripper as closed, so one is always sent.
        self._publish(np.append(angles, opening))
