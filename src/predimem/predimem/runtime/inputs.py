"""Checks of the prompts, times and pictures that a user's own program gives to `Director` or to `serve`."""

import math

import numpy as np

from predimem.core.errors import InputError
from predimem.core.images import resize
from predimem.core.units import Array, Image
from predimem.planner.prompt import MAX_INSTRUCTION_LENGTH
from predimem.policy.openpi_messages import numbers, summary

MAX_TIME = 1e10  # seconds; a Unix time fits
MIN_SIDE, MAX_SIDE = 16, 512  # larger images are shrunk, which bounds what a client's memory can hold


def read_prompt(value: object, default: str) -> str:
    value = scalar(value)
    text = value.decode(errors="replace") if isinstance(value, bytes) else value
    if text is not None and not isinstance(text, str):
        raise InputError(f"`prompt` must be text, and is {summary(value)}")
    text = (text or "").strip() or default
    if not text:
        raise InputError("the request has no `prompt`; send one, or start `predimem serve` with --prompt")
    if len(text) > MAX_INSTRUCTION_LENGTH:
        raise InputError(f"the prompt is longer than the limit of {MAX_INSTRUCTION_LENGTH:,} characters")
    return text


def scalar(value: object) -> object:
    return value.item() if isinstance(value, np.ndarray | np.generic) and value.size == 1 else value


def read_stopped(value: object, key: str = "stopped") -> bool:
    if not isinstance(stopped := scalar(value), bool):
        raise InputError(f"`{key}` must be true or false, and is {value!r:.40}")
    return stopped


def read_time(value: object) -> float | None:
    if (value := scalar(value)) is None:
        return None
    if not isinstance(value, int | float) or not math.fabs(value) < MAX_TIME:
        raise InputError(f"`time` must be in seconds, below {MAX_TIME:g}, and is {value!r:.40}")
    return value


def read_joints(value: object) -> Array | None:
    if value is None:
        return None
    joints = numbers(list(value) if isinstance(value, tuple) else value)
    if joints is None or joints.ndim != 1 or not np.isfinite(joints).all():
        raise InputError(f"`joints` must be a list of finite numbers, and is {summary(value)}")
    return joints.astype(np.float64)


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


def read_picture(value: object, name: str) -> Image:
    image = check_picture(value, name)
    height, width = image.shape[:2]
    if image.dtype != np.uint8:
        if not (image.min() >= 0 and image.max() <= 1):
            raise _wrong_values(value, name)
        image = np.rint(image * 255).astype(np.uint8)
    ratio = max(1.0, max(height, width) / MAX_SIDE)
    return resize(np.ascontiguousarray(image), *(max(MIN_SIDE, round(side / ratio)) for side in (width, height)))
