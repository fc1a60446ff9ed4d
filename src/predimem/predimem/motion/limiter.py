"""Follows a moving target within each joint's range, speed and acceleration."""

import numpy as np

from predimem.profile import Profile
from predimem.units import Array, to_seconds


class Limiter:
    """A target that keeps to the limits passes unchanged, with no lag. Each call is one command period."""

    def __init__(self, profile: Profile, start: Array) -> None:
        self._dt = to_seconds(profile.command_period)
        # A joint that starts just outside its range may stay there or come in, and nothing else.
        self._low = np.minimum(profile.limit("min"), start)
        self._high = np.maximum(profile.limit("max"), start)
        self._speed = profile.limit("speed")
        self._change = profile.limit("acceleration") * self._dt
        self._is_arm = np.array([not joint.gripper for joint in profile.joints])
        self._target: Array | None = None
        self._velocity = np.zeros_like(start)
        self.position = start

    @property
    def at_rest(self) -> bool:
        return not self._velocity.any()

    def follow(self, target: Array) -> Array:
        last = target if self._target is None else self._target
        self._target = target
        lag = last - self.position
        catch_up, down, up = self._stoppable(np.abs([lag, self.position - self._low, self._high - self.position]))
        wanted = (target - last) / self._dt + np.sign(lag) * catch_up
        return self._advance(wanted.clip(-np.minimum(down, self._speed), np.minimum(up, self._speed)))

    def brake(self) -> Array:
        """Slows the arms as fast as allowed, then repeats one position. Grippers keep their command."""
        self._target = None
        self._velocity = self._velocity * self._is_arm
        return self._advance(np.zeros_like(self._velocity))

    def _advance(self, wanted: Array) -> Array:
        self._velocity = wanted.clip(self._velocity - self._change, self._velocity + self._change)
        self.position = (self.position + self._velocity * self._dt).clip(self._low, self._high)
        return self.position

    def _stoppable(self, distance: Array) -> Array:
        """The highest speed for this period from which whole periods of braking stop within `distance`."""
        room = distance / (self._dt * self._change)
        periods = np.floor((np.sqrt(1 + 8 * room) - 1) / 2)
        speed: Array = self._change * (room / (periods + 1) + periods / 2)
        return speed
