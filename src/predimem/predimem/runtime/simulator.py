"""A world, seen as a robot: it gives joints and images and takes commands."""

from functools import partial

import numpy as np

from predimem.core.component import Component
from predimem.core.errors import InputError
from predimem.core.messages import CameraImage, Command, Episode, JointReading, Message, Phase, SimState
from predimem.core.profile import Profile
from predimem.core.protocols import Briefing, World
from predimem.core.units import NEVER, to_ns, to_seconds

# Simulated time after an episode's end, in which the arms brake.
RUN_OUT = to_ns(0.4)


class Simulator(Component):
    """Each `step` advances the world by one command period. Images must be loaded before the next."""

    inputs = (Episode, Command)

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
        self.camera_tick = False  # whether the last step gave images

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
        return briefing

    def active(self, now: int) -> bool:
        return now <= self._until

    def receive(self, message: Message, now: int) -> None:
        if isinstance(message, Command):
            if message.targets.shape == self._targets.shape and np.isfinite(message.targets).all():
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
