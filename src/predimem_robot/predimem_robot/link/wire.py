"""What crosses the link. A packet is the msgpack array [kind, sent, fields]; `sent` is on the robot's clock."""

import io
import math
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import msgpack
import numpy as np
import PIL.Image

from predimem.core.errors import PrediMemError
from predimem.core.images import encode_jpeg
from predimem.core.messages import (
    ActionChunk,
    Bank,
    DriverState,
    DriverStatus,
    Episode,
    Frame,
    Observation,
    Phase,
    PlannerProblem,
    PolicyProblem,
    SimState,
    Subtask,
)
from predimem.core.profile import Profile
from predimem.core.units import SECOND, Array, Image

T = TypeVar("T")

GPU_NODES = ("gpu_link", "memory_bank", "predimem_s1", "predimem_s2")
MAX_BYTES = 1 << 20  # of a packet, its images aside
MAX_ITEMS = 10_000  # of a list, a map or an axis
MAX_TEXT = 65_536  # characters
MAX_TIME = 2**31 * SECOND - 1  # what a ROS stamp can hold


class PacketError(PrediMemError):
    """A packet that is malformed, too large, or not of a kind that may cross."""


@dataclass(frozen=True)
class RelayedHeartbeat:
    """The heartbeat of one of the GPU's nodes."""

    node: str
    instance: str
    ready: bool
    warning: str
    fault: str
    counters: Mapping[str, str]


@dataclass(frozen=True)
class KeepAlive:
    """Each end's sign of life."""

    taken: int  # how many packets it has dealt with on this connection
    wants_state: bool = False  # a model on its machine subscribes to the emulator's state
    has_state: int = 0  # the stamp of the newest that it has


Cargo = (
    KeepAlive
    | Episode
    | Observation
    | Frame
    | SimState
    | DriverStatus
    | Subtask
    | ActionChunk
    | Bank
    | RelayedHeartbeat
    | PlannerProblem
    | PolicyProblem
)

# Spelt out, so that a new field of a message cannot change the protocol unnoticed.
KINDS: dict[str, tuple[type, tuple[str, ...]]] = {
    "tick": (KeepAlive, ("taken", "wants_state", "has_state")),
    "episode": (Episode, ("episode", "stamp", "started", "instruction", "phase", "correction")),
    "observation": (Observation, ("episode", "stamp", "joints", "images")),
    "frame": (Frame, ("episode", "stamp", "number", "images", "unchanged", "frozen")),
    "state": (SimState, ("episode", "stamp", "task", "values")),
    "driver": (DriverStatus, ("stamp", "token", "state", "problem", "following", "emulated", "firmware")),
    "subtask": (Subtask, ("episode", "stamp", "frame", "text", "status")),
    "chunk": (ActionChunk, ("episode", "stamp", "period", "actions", "subtask")),
    "bank": (Bank, ("episode", "stamp", "keyframes", "pinned", "dropped", "notes", "note_edits", "question")),
    "planner_problem": (PlannerProblem, ("episode", "stamp", "text", "setup")),
    "policy_problem": (PolicyProblem, ("episode", "stamp", "text", "setup")),
    "beat": (RelayedHeartbeat, ("node", "instance", "ready", "warning", "fault", "counters")),
}
_NAMES = {kind: name for name, (kind, _) in KINDS.items()}


def image_limit(profile: Profile) -> int:
    """The most bytes in a packet with images. A JPEG of pure noise needs under three for a pixel."""
    return MAX_BYTES + 3 * len(profile.cameras) * profile.image.width * profile.image.height


def pack(cargo: Cargo, sent: int, limit: int = MAX_BYTES) -> bytes:
    name = _NAMES[type(cargo)]
    data: bytes = msgpack.packb([name, sent, {key: _write(key, getattr(cargo, key)) for key in KINDS[name][1]}])
    if len(data) > limit:
        raise PacketError(f"a packet of kind {name} has {len(data):,} bytes, and the limit is {limit:,}")
    return data


def _write(key: str, value: Any) -> Any:
    if key == "images":
        return {camera: encode_jpeg(image) for camera, image in value.items()}
    if isinstance(value, np.ndarray):
        return [value.shape, value.astype("<f8").tobytes()]
    return value.value if isinstance(value, DriverState) else value


def load(data: bytes) -> Any:
    try:
        return msgpack.unpackb(data, max_array_len=MAX_ITEMS, max_map_len=MAX_ITEMS, max_ext_len=0)
    except (ValueError, msgpack.UnpackException) as error:
        raise PacketError("a packet is not msgpack") from error


def unpack(data: bytes, allowed: Collection[type], profile: Profile) -> tuple[Cargo, int]:
    """The cargo and when it was sent. Whatever this returns can be made a ROS message."""
    match load(data):
        case [str(name), sent, dict(fields)] if name in KINDS and KINDS[name][0] in allowed:
            kind, keys = KINDS[name]
        case _:
            raise PacketError("a packet is not of a kind that may cross in this direction")
    values = {}
    for key in keys:
        try:
            values[key] = _images(fields[key], profile) if key == "images" else _READERS[key](fields[key])
        except (KeyError, ValueError, OSError, PIL.Image.DecompressionBombError) as error:
            raise PacketError(f"a packet of kind {name} has a missing or malformed {key}") from error
    if len(fields) > len(keys) or type(sent) is not int or not 0 <= sent <= MAX_TIME:
        raise PacketError(f"a packet of kind {name} has an unknown field or a malformed time")
    if kind is Frame and not values["images"]:
        raise PacketError("a frame has no images")
    return kind(**values), sent


def _require(condition: bool) -> None:
    if not condition:
        raise ValueError


def _exactly(kind: type[T], value: object) -> T:
    if not isinstance(value, kind) or type(value) is not kind:
        raise ValueError
    return value


def _whole(value: object, most: int = 2**32 - 1) -> int:
    number = _exactly(int, value)
    _require(0 <= number <= most)
    return number


def _text(value: object) -> str:
    text = _exactly(str, value)
    _require(len(text) <= MAX_TEXT and "\0" not in text)
    return text


def _id(value: object) -> str:
    text = _text(value)
    _require(0 < len(text) <= 64)
    return text


def _node(value: object) -> str:
    _require(value in GPU_NODES)
    return _text(value)


def _array(value: object, axes: Collection[int]) -> Array:
    """Its shape and values are for the receiving node to judge, which refuses them by name."""
    lengths, data = _exactly(list, value)
    shape = [_whole(length, MAX_ITEMS) for length in _exactly(list, lengths)]
    _require(len(shape) in axes and len(_exactly(bytes, data)) == 8 * math.prod(shape))
    return np.frombuffer(data, "<f8").astype(np.float64).reshape(shape)


def _images(value: object, profile: Profile) -> dict[str, Image]:
    images = {}
    for camera, data in _exactly(dict, value).items():
        _require(camera in profile.camera_names)
        with PIL.Image.open(io.BytesIO(_exactly(bytes, data)), formats=("JPEG",)) as picture:
            # Before decoding: a few bytes can announce a huge picture.
            _require(picture.size == (profile.image.width, profile.image.height) and picture.mode == "RGB")
            images[camera] = np.asarray(picture)
    return images


_READERS: dict[str, Callable[[Any], Any]] = {
    **dict.fromkeys(("episode", "instance"), _id),
    **dict.fromkeys(("instruction", "correction", "task", "text", "subtask", "warning", "fault"), _text),
    **dict.fromkeys(("stamp", "started", "period", "taken", "has_state"), lambda value: _whole(value, MAX_TIME)),
    **dict.fromkeys(("number", "frame", "note_edits"), _whole),
    **dict.fromkeys(("status", "question"), _text),
    **dict.fromkeys(("notes", "unchanged", "frozen"), lambda value: tuple(map(_text, _exactly(list, value)))),
    **dict.fromkeys(("ready", "wants_state", "setup"), lambda value: _exactly(bool, value)),
    **dict.fromkeys(("joints", "values"), lambda value: _array(value, [1])),
    "actions": lambda value: _array(value, range(5)),
    "phase": lambda value: Phase(_whole(value)),
    **dict.fromkeys(("keyframes", "pinned", "dropped"), lambda value: tuple(map(_whole, _exactly(list, value)))),
    "node": _node,
    **dict.fromkeys(("token", "problem"), _text),
    **dict.fromkeys(("following", "emulated"), lambda value: _exactly(bool, value)),
    "state": lambda value: DriverState(_text(value)),
    "firmware": lambda value: tuple(map(_text, _exactly(list, value))),
    "counters": lambda value: {_text(key): _text(count) for key, count in _exactly(dict, value).items()},
}
