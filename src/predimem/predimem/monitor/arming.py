"""What the robot's safety state means for the episode."""

from predimem.core.messages import BY_OPERATOR, Safety, SafetyState
from predimem.core.units import NEVER, to_ns, to_seconds
from predimem.monitor.monitor import Monitor
from predimem.monitor.status import Limit


class ArmingWatch:
    """An episode is paused while the robot is not armed. It ends if that lasts, unless the operator wants it so."""

    def __init__(self, patience: float, *, teleoperated: bool = False) -> None:
        self._patience = patience
        self._teleoperated = teleoperated
        self._state = SafetyState(-NEVER, Safety.DISARMED, "motion has not spoken yet", "")
        self._attended = -NEVER  # when it was last armed, or as the operator wanted it

    @property
    def obstacle(self) -> str:
        state = self._state
        return "" if state.state == Safety.ARMED else f"{state.state.value}: {state.reason}"

    @property
    def wanted(self) -> bool:
        """Whether the robot is armed, or the operator has stopped it, homed it, or cleared its fault."""
        return self._state.state == Safety.ARMED or self._state.reason in BY_OPERATOR

    @property
    def stopped(self) -> bool:
        return bool(self.obstacle) and self.wanted

    def hear(self, state: SafetyState, wall: int) -> None:
        if self.wanted:
            self._attended = wall
        self._state = state

    def enforce(self, monitor: Monitor, wall: int, now: int) -> None:
        if monitor.run:
            monitor.run.stopped = self.stopped
        if not self.wanted and self._left(wall) < 0:
            monitor.end("fault", f"the robot was not armed again within {self._patience:g} s ({self.obstacle})", now)

    def limits(self, wall: int, *, busy: bool, disarms_in: float = 0) -> list[Limit]:
        """`disarms_in` is in seconds, and only `motion` knows it."""
        if busy and not self.wanted:
            remedy = "the fault is cleared" if self._state.state == Safety.FAULT else "the robot is armed"
            return [Limit("the episode fails", self._left(wall), remedy)]
        if disarms_in and not self.obstacle:
            remedy = "a leader moves" if self._teleoperated else "the policy acts" if busy else "an episode begins"
            return [Limit("the robot disarms", disarms_in, remedy)]
        return []

    def _left(self, wall: int) -> float:
        return to_seconds(self._attended + to_ns(self._patience) - wall)
