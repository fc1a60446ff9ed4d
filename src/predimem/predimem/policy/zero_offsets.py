"""Lets a policy drive arms whose firmware counts from other zeros than those of its training data."""

from collections.abc import Sequence
from dataclasses import replace

from predimem.core.firmware import convert_joints
from predimem.core.profile import Profile
from predimem.core.protocols import Policy, PolicyRequest
from predimem.core.units import Array


class ConvertedPolicy:
    """The policy inside sees and gives only joints with the zeros of `trained`."""

    def __init__(self, policy: Policy, trained: Sequence[str], profile: Profile) -> None:
        self._policy, self._trained, self._firmware = policy, trained, profile.firmware

    def __getattr__(self, name: str) -> object:
        return getattr(self._policy, name)

    def hear_firmware(self, told: Sequence[str]) -> None:
        """What the arms told their driver overrules the profile."""
        if len(told) == len(self._firmware):
            self._firmware = tuple(new or known for new, known in zip(told, self._firmware, strict=True))

    def reset(self) -> None:
        self._policy.reset()

    def act(self, request: PolicyRequest) -> Array:
        firmware = self._firmware  # another thread may change it
        seen = replace(request.observation, joints=convert_joints(request.observation.joints, firmware, self._trained))
        return convert_joints(self._policy.act(replace(request, observation=seen)), self._trained, firmware)
