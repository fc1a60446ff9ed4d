"""A policy that runs in the server itself, asked as an openpi server would be."""

from collections.abc import Sequence

import numpy as np

from predimem.core.errors import InputError
from predimem.core.images import resize
from predimem.core.messages import Observation
from predimem.core.protocols import PolicyRequest
from predimem.core.units import Array, to_ns
from predimem.policy.layouts import METADATA_KEY, Declaration
from predimem.policy.loading import PolicySource
from predimem.policy.openpi_messages import Fields
from predimem.runtime.serve.requests import read_request
from predimem.runtime.warm_up import warm_up_policy

_SLACK = 0.2  # of a joint's range; a state that is further outside it has another unit


def declare(source: PolicySource, planner_cameras: Sequence[str]) -> Fields:
    """The server's metadata."""
    profile, cameras = source.profile, tuple(dict.fromkeys((*planner_cameras, *source.info.cameras)))
    said = Declaration(
        layout="piper",
        rate=profile.rates.action,
        gripper="metres",
        cameras=cameras,
        joints=profile.joint_names,
        seeds=source.info.seeds,
    )
    return {METADATA_KEY: said.model_dump(mode="json")}


class LocalPolicy:
    """One client's, since a policy remembers its last chunk. A client stands still while it waits."""

    def __init__(self, source: PolicySource) -> None:
        self._profile, self._cameras, self._policy = source.profile, source.info.cameras, source.load()
        self.shape = warm_up_policy(self._policy, self._profile, self._cameras)

    def close(self) -> None:
        self._policy.reset()

    def act(self, fields: Fields, subtask: str) -> Array:
        profile, size = self._profile, self._profile.image
        request = read_request(fields, self._cameras, size, subtask, reader="policy")
        self._check(request.state)
        if request.time is None:
            self._policy.reset()  # nothing tells how much of the last chunk was executed
        images = {name: resize(image, size.width, size.height) for name, image in request.images.items()}
        seen = Observation("served", to_ns(request.time or 0), request.state, images)
        return np.asarray(self._policy.act(PolicyRequest(seen, subtask, profile.action_period, 0)), np.float64)

    def _check(self, state: Array) -> None:
        profile = self._profile
        if len(state) != len(profile.joints):
            raise InputError(f"`state` has {len(state)} values, and the profile {profile.name} {len(profile.joints)}")
        for joint, value in zip(profile.joints, state, strict=True):
            slack = _SLACK * (joint.max - joint.min)
            if not joint.min - slack <= value <= joint.max + slack:
                raise InputError(
                    f"`state` has {joint.name} at {value:g}, and the policy takes {joint.min:g} to {joint.max:g} "
                    f"{joint.unit}; send joints in the profile's order and units"
                )
