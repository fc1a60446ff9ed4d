"""Lets a policy that knows the simulator's joint angles drive arms whose firmware counts from other zeros."""

from dataclasses import replace

import numpy as np

from predimem.core.messages import SimState
from predimem.core.protocols import Policy, PolicyRequest, StateReader
from predimem.core.units import Array


def with_offsets(policy: Policy, offsets: Array) -> Policy:
    """`offsets` are `RobotModel.zero_offsets`."""
    return (_OffsetStateReader if isinstance(policy, StateReader) else _OffsetPolicy)(policy, offsets)


class _OffsetPolicy:
    def __init__(self, policy: Policy, offsets: Array) -> None:
        self._policy = policy
        self._offsets = offsets

    def __getattr__(self, name: str) -> object:
        return getattr(self._policy, name)

    def reset(self) -> None:
        self._policy.reset()

    def act(self, request: PolicyRequest) -> Array:
        seen = replace(request.observation, joints=request.observation.joints + self._offsets)
        return np.asarray(self._policy.act(replace(request, observation=seen))) - self._offsets


class _OffsetStateReader(_OffsetPolicy):
    def observe(self, state: SimState) -> None:
        if isinstance(self._policy, StateReader):
            self._policy.observe(state)
