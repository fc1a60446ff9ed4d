"""Which planners and policies can play the benchmark, and how they are spoken to."""

import contextlib
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from predimem.core.config import validate
from predimem.core.errors import InputError, unknown
from predimem.core.identity import ModelInfo
from predimem.core.messages import Frame, Observation
from predimem.core.protocols import Answer, Planner, Policy, PolicyRequest, Query
from predimem.core.units import Array
from predimem.core.urls import is_address
from predimem.policy.address import Address, parse_address
from predimem.policy.layouts import LIBERO_CAMERAS, LIBERO_STATE, METADATA_KEY, Declaration
from predimem.policy.openpi_client import Link, ServerError
from predimem.policy.openpi_messages import Fields, numbers, summary
from predimem_official.environment import ACTION_VALUES, CAMERAS, SIDE, STATE_VALUES
from predimem_official.motion import still
from predimem_official.protocols import RATE, STEP

SERVER_TIMEOUT = 120.0  # seconds: the world waits, and every worker queues for one server
MAX_ACTION = 10.0  # the simulator clips an overshoot of -1 to 1; beyond this the units are wrong
POLICIES = ("idle", "ws://host:port")
# For a planner that names the Cobot Magic's cameras, as one that was never trained does.
STAND_INS = {"cam_high": "agentview", "cam_left_wrist": "eye_in_hand", "cam_right_wrist": "eye_in_hand"}


def cameras_for(planner: ModelInfo) -> tuple[str, ...]:
    """The Panda's cameras that it reads. Raises for a planner that cannot play."""
    if planner.reads_state:
        raise InputError(
            f"the planner {planner.name} reads the state of PrediMem's own arena, and cannot play the official suite; "
            "give none, a learned planner or a server"
        )
    if strange := [name for name in planner.cameras if name not in (*CAMERAS, *STAND_INS)]:
        raise InputError(
            f"the planner {planner.name} needs the camera {strange[0]}, and the official suite has "
            f"{' and '.join(CAMERAS)}; train one on the authors' data (docs/official.md)"
        )
    return tuple(dict.fromkeys(STAND_INS.get(name, name) for name in planner.cameras))


def fit_planner(planner: Planner, info: ModelInfo) -> Planner:
    return _Renaming(planner, info.cameras) if STAND_INS.keys() & info.cameras else planner


class _Renaming:
    def __init__(self, planner: Planner, cameras: Sequence[str]) -> None:
        self._planner, self._cameras = planner, cameras

    def reset(self) -> None:
        self._planner.reset()

    def plan(self, query: Query) -> Answer:
        keyframes, recent = (list(map(self._renamed, frames)) for frames in (query.keyframes, query.recent))
        return self._planner.plan(replace(query, keyframes=keyframes, recent=recent))

    def _renamed(self, frame: Frame) -> Frame:
        return replace(frame, images={name: frame.images[STAND_INS.get(name, name)] for name in self._cameras})


def check_policy(spec: str | None) -> None:
    """Raises for one that cannot play, as far as is known without asking a server."""
    name = (spec or "").strip()
    if is_address(name):
        _check_options(parse_address(name))
    elif name.lower() in ("", "skills"):
        cause = "`skills` moves the arena's arms by its state" if name else "the official suite has no default policy"
        raise InputError(f"{cause}; give --policy ws://HOST:PORT for an openpi server with a Panda model, or idle")
    elif name.lower() != "idle":
        raise unknown("policy for the official suite", name.partition("?")[0], POLICIES)  # the rest could be a key


def describe_policy(spec: str | None) -> ModelInfo:
    """Waits for a server, which may name the seeds that its model was trained on."""
    check_policy(spec)
    if not (spec and is_address(spec)):
        return ModelInfo(name="idle")
    address = parse_address(spec)
    with contextlib.closing(Link(address, SERVER_TIMEOUT)) as link:
        return ModelInfo(name=spec, cameras=CAMERAS, seeds=_declaration(address, link.metadata()).seeds)


def warm_up(policy: Policy) -> None:
    """A first call on blank inputs, which shows a wrong shape before the episode."""
    images = dict.fromkeys(CAMERAS, np.zeros((SIDE, SIDE, 3), np.uint8))
    policy.act(PolicyRequest(Observation("", 0, np.zeros(STATE_VALUES), images), "pick up the object", STEP, 0))
    policy.reset()


def load_policy(spec: str, chunk: int) -> Policy:
    return ServedPolicy(parse_address(spec), chunk) if is_address(spec) else StillPolicy(chunk)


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

    def __init__(self, address: Address, chunk: int) -> None:
        self._address, self._chunk = address, chunk
        self._link = Link(address, SERVER_TIMEOUT)
        self._started: int | None = None

    def reset(self) -> None:
        """A server that keeps state keeps it by connection."""
        self._link.close()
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

        sent, server = self._link.ask(message).get("actions"), f"the policy server {self._address.url}"
        rows = numbers(sent)
        if rows is None or rows.shape[1:] != (ACTION_VALUES,) or len(rows) < self._chunk:
            raise ServerError(
                f"{server} sent {summary(sent if rows is None else rows)} as `actions`, and this protocol needs "
                f"({self._chunk} or more, {ACTION_VALUES}); serve a model that was trained for the Panda"
            )
        if not np.isfinite(rows).all():
            raise ServerError(f"{server} sent NaN or infinity; check its checkpoint and its norm stats")
        if (largest := np.abs(rows[: self._chunk]).max()) > MAX_ACTION:
            raise ServerError(f"{server} sent {largest:.3g}, and the Panda's actions run from -1 to 1; check its units")
        return rows[: self._chunk].astype(np.float64)


def _check_options(address: Address) -> None:
    options = address.options
    if misfit := _misfit(options.layout, options.rate, options.gripper) or "actions" * bool(options.actions):
        raise InputError(f"the official suite fixes the policy's {misfit}; take {misfit}= out of its URL")
    if options.cameras not in ((), CAMERAS):
        raise InputError("the official suite fixes the policy's cameras; take cameras= out of its URL")


def _declaration(address: Address, metadata: Fields) -> Declaration:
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
