"""`--policy ws://host:port`: a policy behind openpi's protocol."""

import math
from dataclasses import dataclass

import numpy as np

from predimem.core.identity import ModelInfo
from predimem.core.messages import Observation
from predimem.core.profile import Profile
from predimem.core.protocols import PolicyRequest
from predimem.core.units import SECOND, Array, to_ns
from predimem.core.urls import read_key
from predimem.policy.address import KEY_VARIABLE, OpenpiAddress, parse_address
from predimem.policy.layouts import OpenpiAdapter, agree
from predimem.policy.openpi_client import TIMEOUT, OpenpiClient
from predimem.policy.openpi_messages import Fields

BASE_VALUES = 2  # forward and turning speed, after the joints
MAX_ROWS = 1000
# An arm further than this (rad) from a chunk is not following it: it has held, or it is blocked.
MAX_TRACKING_ERROR = 0.35


@dataclass(frozen=True, eq=False)
class _Reply:
    """A chunk in the server's units and at its rate."""

    episode: str
    stamp: int
    start: int  # when row 0 is executed
    rate: float
    rows: Array


class RemotePolicy:
    """The first `act` is the warm-up. Servers with real-time chunking are told what the robot is executing."""

    def __init__(self, address: OpenpiAddress, profile: Profile, timeout: float = TIMEOUT) -> None:
        self._address = address
        self._profile = profile
        self._client = OpenpiClient(address, timeout)
        self._last: _Reply | None = None

    def reset(self) -> None:
        """The protocol has no reset, and a server that keeps state keeps it by connection."""
        self._client.close()
        self._last = None

    def act(self, request: PolicyRequest) -> Array:
        observation = request.observation
        adapter: OpenpiAdapter
        remainder: Array | None = None

        def message(metadata: Fields) -> Fields:
            nonlocal adapter, remainder
            adapter = agree(self._address, metadata, self._profile)
            fields = adapter.request(observation.joints, observation.images, request.subtask)
            remainder = self._remainder(request, adapter)
            if adapter.rtc and remainder is not None:
                delay = math.ceil(request.delay * adapter.rate / SECOND)
                fields["rtc"] = {"previous": remainder.astype(np.float32), "delay": delay}
            return fields

        (_, rows), joints = self._client.infer(message), len(self._profile.joints)
        if rows.shape[1] not in (joints, joints + BASE_VALUES) or not 2 <= len(rows) <= MAX_ROWS:
            raise self._client.wrong_shape(rows, f"(steps, {joints}) with 2 to {MAX_ROWS} steps", self._profile.name)
        # After a hold, `motion` starts a chunk at its first row.
        start = observation.stamp + (request.delay if remainder is None else 0)
        self._last = _Reply(observation.episode, observation.stamp, start, adapter.rate, rows)
        return adapter.joints.targets(resample(rows, 0, adapter.rate * request.period / SECOND)[:MAX_ROWS])

    def _remainder(self, request: PolicyRequest, adapter: OpenpiAdapter) -> Array | None:
        """The last chunk from this observation on, if the robot will still be following it when the reply comes."""
        last, observation = self._last, request.observation
        if last is None or (last.episode, last.rate) != (observation.episode, adapter.rate):
            return None
        if not 0 <= observation.stamp - last.stamp <= to_ns(self._profile.timeouts.chunk) - request.delay:
            return None
        rows = resample(last.rows, (observation.stamp - last.start) * last.rate / SECOND, 1)
        if (len(rows) - 1) * SECOND < request.delay * last.rate:
            return None
        return rows if self._follows(observation, adapter.joints.targets(rows[:1])[0]) else None

    def _follows(self, observation: Observation, target: Array) -> bool:
        error = np.abs(target[: len(observation.joints)] - observation.joints)
        return bool((error[~self._profile.is_gripper] <= MAX_TRACKING_ERROR).all())


def resample(rows: Array, first: float, step: float) -> Array:
    """The rows at `first`, `first + step` and so on to the last, interpolated. Before row 0 is row 0."""
    at = np.arange(first, len(rows) - 1 + 1e-6, step).round(6)
    return np.stack([np.interp(at, np.arange(len(rows)), column) for column in rows.T], axis=1)


def describe_remote(spec: str, profile: Profile) -> ModelInfo:
    """Without connecting: the server may start later."""
    address = parse_address(spec)
    read_key(KEY_VARIABLE)
    cameras = tuple(dict.fromkeys(address.options.cameras)) or profile.camera_names
    profile.require_cameras(cameras, f"the policy {address.url}")
    return ModelInfo(name=spec.strip(), cameras=cameras)
