"""A world, seen as a robot: it gives joints and images and takes commands."""

import abc
from functools import partial

import numpy as np

from predimem.core.component import Component
from predimem.core.errors import InputError, PrediMemError
from predimem.core.jobs.worker import CrashError
from predimem.core.messages import CameraImage, Command, Episode, JointReading, Message, MotionState, Phase, SimState
from predimem.core.profile import Profile
from predimem.core.protocols import Briefing, World
from predimem.core.units import NEVER, to_ns, to_seconds

# Simulated time after an episode's end, in which the arms brake.
RUN_OUT = to_ns(0.4)


class Simulator(Component):
    """Each `step` advances the world by one command period. Images must be loaded before the next."""

    outputs = (JointReading, SimState, CameraImage)
    camera_tick = False  # whether every node has a turn after the last step, as it has when there are images

    @abc.abstractmethod
    def reset(self, episode: str, task: str, seed: int) -> Briefing: ...

    @abc.abstractmethod
    def active(self, now: int) -> bool:
        """Whether time is still to go on."""


class WorldSimulator(Simulator):
    """Ignores commands until `motion` has spoken of this episode: before that, they are the last one's braking."""

    inputs = (Episode, MotionState, Command)

    def __init__(self, world: World, profile: Profile) -> None:
        super().__init__()
        if profile.rates.camera > profile.rates.command:
            raise InputError(f"profile {profile.name}: a simulated camera cannot be faster than rates.command")
        self._world = world
        self._profile = profile
        self._episode = self._task = ""
        self._targets = np.zeros(len(profile.joints))
        self._ticks = 0
        self._until = -NEVER
        self._obeys = False

    def reset(self, episode: str, task: str, seed: int) -> Briefing:
        briefing = self._world.reset(task, seed)
        self._episode, self._task = episode, task
        self._targets = self._world.joints()
        if len(self._targets) != len(self._profile.joints):
            raise InputError(
                f"{task} has {len(self._targets)} joints, and the profile {self._profile.name} "
                f"lists {len(self._profile.joints)}"
            )
        self._ticks = 0
        self._until = NEVER
        self._obeys = False
        return briefing

    def active(self, now: int) -> bool:
        return now <= self._until

    def receive(self, message: Message, now: int) -> None:
        if isinstance(message, MotionState):
            self._obeys = self._obeys or message.episode == self._episode
        elif isinstance(message, Command):
            if not self._obeys:
                self.counters["foreign_commands"] += 1
            elif message.targets.shape == self._targets.shape and np.isfinite(message.targets).all():
                self._targets = message.targets
            else:
                self.counters["malformed_commands"] += 1
        elif isinstance(message, Episode) and message.episode == self._episode and message.phase == Phase.ENDED:
            self._until = min(self._until, now + RUN_OUT)

    def step(self, now: int) -> list[Message]:
        period, camera_period = self._profile.command_period, self._profile.camera_period
        if self._ticks:
            self._world.step(self._targets, to_seconds(period))
        elapsed = self._ticks * period
        self._ticks += 1
        self.camera_tick = elapsed // camera_period > (elapsed - period) // camera_period
        sent: list[Message] = [JointReading(now, self._world.joints())]
        if self.camera_tick:
            sent.append(SimState(self._episode, now, self._task, self._world.state()))
            sent += [CameraImage(name, now, partial(self._world.render, name)) for name in self._profile.camera_names]
        return sent


class GuardedSimulator(Simulator):
    """For the graph: a failure stops the clock and is told as a fault, so that no time limit can score it."""

    def __init__(self, simulator: Simulator) -> None:
        super().__init__()
        self._simulator, self.counters = simulator, simulator.counters
        self.inputs = simulator.inputs  # type: ignore[misc]
        self.fault = ""

    def reset(self, episode: str, task: str, seed: int) -> Briefing:
        self.fault = ""
        try:
            return self._simulator.reset(episode, task, seed)
        except CrashError as crash:
            self.fault = str(crash)
            return Briefing("", time_limit=1.0)

    def active(self, now: int) -> bool:
        return not self.fault and self._simulator.active(now)

    def receive(self, message: Message, now: int) -> None:
        self._simulator.receive(message, now)

    def step(self, now: int) -> list[Message]:
        try:
            sent = list(map(_loaded, self._simulator.step(now)))
        except PrediMemError as error:
            self.fault = str(error)
            return []
        self.camera_tick = self._simulator.camera_tick
        return sent


def _loaded(message: Message) -> Message:
    if isinstance(message, CameraImage):
        return CameraImage(message.camera, message.stamp, message.load().view)
    return message
