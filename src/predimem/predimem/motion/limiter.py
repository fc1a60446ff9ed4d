"""Follows a moving target within each joint's range, speed and acceleration, and within the workspace."""

import math

import numpy as np

from predimem.core.hardware import PER_ARM
from predimem.core.profile import Profile
from predimem.core.robot_model import RobotModel
from predimem.core.units import Array, to_seconds
from predimem.motion.workspace_guard import guard_for

MAX_CHECKED = 48  # poses of one braking path; a longer one is thinned out evenly


class Limiter:
    """A target that keeps to the limits passes unchanged, with no lag. Each call is one command period.

    It takes a step only if braking from there runs into nothing, so braking is safe at any time.
    """

    def __init__(self, profile: Profile, start: Array, model: RobotModel | None = None) -> None:
        self._dt = to_seconds(profile.command_period)
        # A joint that starts just outside its range may stay there or come in, and nothing else.
        self._low = np.minimum(profile.limit("min"), start)
        self._high = np.maximum(profile.limit("max"), start)
        self._speed = profile.limit("speed")
        self._change = profile.limit("acceleration") * self._dt
        self._is_arm = ~profile.is_gripper
        self._guard = guard_for(profile, model)
        self._each_arm = [self._is_arm & (np.arange(len(start)) // PER_ARM == arm) for arm in range(len(profile.arms))]
        self._target: Array | None = None
        self.velocity = np.zeros_like(start)
        self.position = start
        self.obstacle = ""  # what keeps an arm from following, if anything

    @property
    def at_rest(self) -> bool:
        return not self.velocity.any()

    @property
    def resting_place(self) -> Array:
        """Where braking from now on would end."""
        speed = np.abs(self.velocity) * self._is_arm
        periods = np.floor(speed / self._change)
        travel = periods * (speed - self._change * (periods + 1) / 2) * self._dt
        place: Array = (self.position + np.sign(self.velocity) * travel).clip(self._low, self._high)
        return place

    def follow(self, target: Array) -> Array:
        last = target if self._target is None else self._target
        self._target = target
        lag = last - self.position
        catch_up, down, up = self._stoppable(np.abs([lag, self.position - self._low, self._high - self.position]))
        wanted = (target - last) / self._dt + np.sign(lag) * catch_up
        velocity = self._reachable(wanted.clip(-np.minimum(down, self._speed), np.minimum(up, self._speed)))
        return self._advance(self._cleared(velocity))

    def brake(self) -> Array:
        """Slows the arms as fast as allowed, then repeats one position. Grippers keep their command."""
        self._target, self.obstacle = None, ""
        self.velocity = self.velocity * self._is_arm
        return self._advance(self._reachable(np.zeros_like(self.velocity)))

    def _reachable(self, wanted: Array) -> Array:
        return wanted.clip(self.velocity - self._change, self.velocity + self._change)

    def _advance(self, velocity: Array) -> Array:
        self.velocity = velocity
        self.position = (self.position + velocity * self._dt).clip(self._low, self._high)
        return self.position

    def _cleared(self, velocity: Array) -> Array:
        """The velocity, with as few arms braking as keep the way to a stop clear."""
        if self._guard is None:
            return velocity
        self.obstacle = self._guard.obstacle(self._braking_path(velocity))
        if not self.obstacle:
            return velocity
        slower = self._reachable(np.zeros_like(velocity))
        for arm in self._each_arm:
            if not self._guard.obstacle(self._braking_path(candidate := np.where(arm, slower, velocity))):
                return candidate
        return np.where(self._is_arm, slower, velocity)  # the path that the last step checked

    def _braking_path(self, velocity: Array) -> Array:
        """From here, one period at `velocity` and then braking to rest."""
        speed = np.abs(velocity) * self._is_arm
        periods = math.ceil((speed / self._change).max())
        speeds = np.maximum(speed - np.arange(-1, periods)[:, None] * self._change, 0)
        speeds[0] = 0
        path: Array = self.position + speeds.cumsum(axis=0) * (np.sign(velocity) * self._dt)
        return path if periods < MAX_CHECKED else path[np.linspace(0, periods, MAX_CHECKED).astype(int)]

    def _stoppable(self, distance: Array) -> Array:
        """The highest speed for this period from which whole periods of braking stop within `distance`."""
        room = distance / (self._dt * self._change)
        periods = np.floor((np.sqrt(1 + 8 * room) - 1) / 2)
        speed: Array = self._change * (room / (periods + 1) + periods / 2)
        return speed
