"""What the planner needs from an openpi client's request. The policy gets the request itself."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from predimem.core.errors import InputError
from predimem.core.images import resize
from predimem.core.profile import ImageSize
from predimem.core.units import Array, Image
from predimem.planner.prompt import MAX_INSTRUCTION_LENGTH
from predimem.policy.layouts import LIBERO_CAMERAS, LIBERO_STATE, SIDE, letterbox_rows
from predimem.policy.openpi_messages import Fields, numbers, summary

OWN_KEYS = ("episode_id", "time")  # ours, which the policy is not sent
MAX_STATE = 64
MAX_ID_LENGTH = 200
MAX_TIME = 1e10  # seconds; a Unix time fits
MIN_SIDE, MAX_SIDE = 16, 512  # larger images are shrunk, which bounds what a client's memory can hold


@dataclass(frozen=True, eq=False)
class Request:
    prompt: str
    episode_id: str | None
    time: float | None  # seconds, on any clock of the client's
    state: Array
    images: Mapping[str, Image]  # by the planner's names
    libero: bool


def read_request(fields: Fields, cameras: Sequence[str], size: ImageSize, default_prompt: str) -> Request:
    """`size` is the shape of the robot's pictures, by which a client's padding is known."""
    libero = LIBERO_CAMERAS[0] in fields
    if libero:
        given = dict(zip(cameras, (fields[key] for key in LIBERO_CAMERAS if key in fields), strict=False))
    elif not isinstance(given := fields.get("images"), dict):  # type: ignore[assignment]
        raise InputError(f"a request needs `images` (ALOHA's layout) or `{LIBERO_CAMERAS[0]}` (LIBERO's)")
    if missing := [name for name in cameras if name not in given]:
        raise InputError(
            f"the planner was trained on the camera {missing[0]}, and the request has {list(given)!r:.200}"
        )
    key = LIBERO_STATE if libero else "state"
    state = numbers(fields.get(key))
    if state is None or state.ndim != 1 or not 0 < len(state) <= MAX_STATE or not np.isfinite(state).all():
        raise InputError(f"`{key}` must be 1 to {MAX_STATE} finite numbers, and is {summary(fields.get(key))}")
    images = {name: read_picture(given[name], name, size) for name in cameras}
    return Request(
        read_prompt(fields.get("prompt"), default_prompt),
        _episode_id(_plain(fields.get("episode_id"))),
        read_time(fields.get("time")),
        state.astype(np.float64),
        images,
        libero,
    )


def read_prompt(value: object, default: str) -> str:
    value = _plain(value)
    text = value.decode(errors="replace") if isinstance(value, bytes) else value
    if text is not None and not isinstance(text, str):
        raise InputError(f"`prompt` must be text, and is {summary(value)}")
    text = (text or "").strip() or default
    if not text:
        raise InputError("the request has no `prompt`; send one, or start `predimem serve` with --prompt")
    if len(text) > MAX_INSTRUCTION_LENGTH:
        raise InputError(f"the prompt is longer than the limit of {MAX_INSTRUCTION_LENGTH:,} characters")
    return text


def _plain(value: object) -> object:
    return value.item() if isinstance(value, np.ndarray | np.generic) and value.size == 1 else value


def _episode_id(value: object) -> str | None:
    if value is not None and not (isinstance(value, str | bytes | int | float) and len(str(value)) <= MAX_ID_LENGTH):
        raise InputError(f"`episode_id` must be a number, or text of up to {MAX_ID_LENGTH} characters")
    return None if value is None else str(value)


def read_time(value: object) -> float | None:
    if (value := _plain(value)) is None:
        return None
    if not isinstance(value, int | float) or not math.fabs(value) < MAX_TIME:
        raise InputError(f"`time` must be in seconds, below {MAX_TIME:g}, and is {value!r:.40}")
    return value


def check_picture(value: object, name: str) -> Image:
    """Channels last. It reads no pixel, so floats are still floats."""
    if not isinstance(value, np.ndarray) or value.ndim != 3 or 3 not in (value.shape[0], value.shape[2]):
        raise InputError(f"the image {name} must be (height, width, 3) or (3, height, width), and is {summary(value)}")
    image = value if value.shape[2] == 3 else value.transpose(1, 2, 0)
    height, width = image.shape[:2]
    if min(height, width) < MIN_SIDE:
        raise InputError(f"the image {name} is {width}x{height}, and must be at least {MIN_SIDE}x{MIN_SIDE}")
    if image.dtype != np.uint8 and image.dtype.kind != "f":
        raise _wrong_values(value, name)
    return image


def _wrong_values(value: object, name: str) -> InputError:
    return InputError(f"the image {name} must be uint8, or floats from 0 to 1, and is {summary(value)}")


def read_picture(value: object, name: str, size: ImageSize | None = None) -> Image:
    image = check_picture(value, name)
    height, width = image.shape[:2]
    if image.dtype != np.uint8:
        if not (image.min() >= 0 and image.max() <= 1):
            raise _wrong_values(value, name)
        image = np.rint(image * 255).astype(np.uint8)
    if size and (height, width) == (SIDE, SIDE):
        # openpi's clients pad their pictures to a square, and the planner was not trained on black bars.
        inside = image[letterbox_rows(size.width, size.height)]
        return np.ascontiguousarray(inside if np.count_nonzero(inside) == np.count_nonzero(image) else image)
    ratio = max(1.0, max(height, width) / MAX_SIDE)
    return resize(np.ascontiguousarray(image), *(max(MIN_SIDE, round(side / ratio)) for side in (width, height)))
