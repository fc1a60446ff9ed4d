"""The simulator, as a graph needs it."""

from predimem.core.messages import CameraImage, Command, Episode, JointReading, Message, MotionState, SimState
from predimem.core.protocols import Briefing
from predimem.runtime.simulator import Simulator
from predimem_official.world import GuardedStepper


class Twin(Simulator):
    """Ignores commands until `motion` has spoken of this episode: before that, they are the last one's braking."""

    inputs = (Episode, MotionState, Command)  # type: ignore[assignment]
    outputs = (JointReading, SimState, CameraImage)

    fault = ""
    _obeys = False

    def reset(self, episode: str, task: str, seed: int) -> Briefing:
        briefing = super().reset(episode, task, seed)
        self._obeys = False
        return briefing

    def receive(self, message: Message, now: int) -> None:
        if isinstance(message, MotionState):
            self._obeys = self._obeys or message.episode == self._episode
        elif isinstance(message, Command) and not self._obeys:
            self.counters["foreign_commands"] += 1
        else:
            super().receive(message, now)


Simulation = Twin | GuardedStepper
