"""The Panda's own `--policy idle` and `--policy ws://HOST:PORT`."""

from dataclasses import dataclass

import numpy as np

from predimem.core.config import validate
from predimem.core.errors import InputError
from predimem.core.identity import ModelInfo
from predimem.core.protocols import Policy, PolicyRequest
from predimem.core.source import HAND_DELTAS
from predimem.core.units import Array
from predimem.core.urls import is_address
from predimem.policy.address import OpenpiAddress, parse_address
from predimem.policy.layouts import LIBERO_CAMERAS, LIBERO_STATE, METADATA_KEY, Declaration
from predimem.policy.loading import PolicySource
from predimem.policy.openpi_client import OpenpiClient, ServerError, read_metadata
from predimem.policy.openpi_messages import Fields
from predimem.runtime.registry import PATIENT
from predimem_official.environment import ACTION_VALUES, CAMERAS
from predimem_official.protocols import RATE

OPEN = -1.0  # the gripper's command while the scene settles
MAX_ACTION = 10.0  # the simulator clips an overshoot of -1 to 1; beyond this the units are wrong


def still(grip: float = OPEN) -> Array:
    return np.array([0.0] * (ACTION_VALUES - 1) + [grip])


@dataclass(frozen=True)
class PandaSource(PolicySource):
    chunk: int  # actions executed of each reply

    actions = HAND_DELTAS
    takes_argument = True

    def __post_init__(self) -> None:
        if is_address(self.spec):
            _check_options(parse_address(self.spec))

    def describe(self) -> ModelInfo:
        """Waits for a server, which may name the seeds that its model was trained on."""
        if not is_address(self.spec):
            return ModelInfo(name="idle")
        address = parse_address(self.spec)
        return ModelInfo(name=self.spec, cameras=CAMERAS, seeds=_declaration(address, read_metadata(address)).seeds)

    def load(self) -> Policy:
        return ServedPolicy(parse_address(self.spec), self.chunk) if is_address(self.spec) else StillPolicy(self.chunk)


class StillPolicy:
    """`--policy idle`."""

    def __init__(self, chunk: int) -> None:
        self._rows = np.tile(still(), (chunk, 1))

    def reset(self) -> None:
        pass

    def act(self, request: PolicyRequest) -> Array:
        return self._rows


class ServedPolicy:
    """An openpi server, asked as upstream asks it. Its actions pass unchanged."""

    def __init__(self, address: OpenpiAddress, chunk: int) -> None:
        self._address, self._chunk = address, chunk
        self._client = OpenpiClient(address, PATIENT)
        self._started: int | None = None

    def reset(self) -> None:
        """A server that keeps state keeps it by connection."""
        self._client.close()
        self._started = None

    def act(self, request: PolicyRequest) -> Array:
        seen = request.observation
        self._started = seen.stamp if self._started is None else self._started
        step = (seen.stamp - self._started) // request.period

        def message(metadata: Fields) -> Fields:
            _declaration(self._address, metadata)
            images = {key: seen.images[name] for key, name in zip(LIBERO_CAMERAS, CAMERAS, strict=True)}
            # Our add-on draws its noise from this, so that an episode does not depend on those before it.
            noise = {"noise_seed": step} if METADATA_KEY in metadata else {}
            return {**images, LIBERO_STATE: seen.joints.astype(np.float32), "prompt": request.subtask, **noise}

        _, rows = self._client.infer(message)
        if rows.shape[1] != ACTION_VALUES or len(rows) < self._chunk:
            raise self._client.wrong_shape(rows, f"({self._chunk} or more, {ACTION_VALUES})", "the Panda")
        if (largest := np.abs(rows[: self._chunk]).max()) > MAX_ACTION:
            raise ServerError(
                f"the policy server {self._address.url} sent {largest:.3g}, and the Panda's actions run from -1 to 1; "
                "check its units"
            )
        return rows[: self._chunk]


def _check_options(address: OpenpiAddress) -> None:
    options = address.options
    if misfit := _misfit(options.layout, options.rate, options.gripper) or "actions" * bool(options.actions):
        raise InputError(f"the official suite fixes the policy's {misfit}; take {misfit}= out of its URL")
    if options.cameras not in ((), CAMERAS):
        raise InputError("the official suite fixes the policy's cameras; take cameras= out of its URL")


def _declaration(address: OpenpiAddress, metadata: Fields) -> Declaration:
    said = validate(Declaration, metadata.get(METADATA_KEY, {}), f"the metadata of the policy server {address.url}")
    if misfit := _misfit(said.layout, said.rate, said.gripper):
        raise InputError(
            f"the policy server {address.url} has {misfit}={getattr(said, misfit)}, so it is for another robot; "
            "serve a model that was trained for the Panda (docs/official.md)"
        )
    return said


def _misfit(layout: str | None, rate: float | None, gripper: str | None) -> str:
    pairs = {"layout": (layout, "libero"), "rate": (rate, RATE), "gripper": (gripper, "signed")}
    return next((key for key, (said, needed) in pairs.items() if said not in (None, needed)), "")
