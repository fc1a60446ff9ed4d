"""`doubt.json`: what a planner's data looked like, and how far from that a picture may be. It needs only pixels."""

import re
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from predimem.core.config import Config, read_json
from predimem.core.images import resize
from predimem.core.units import Image

CALIBRATION = "doubt.json"
SIDE = 48  # of a thumbnail, which averages a sensor's noise out and still shows a lamp
HUES = 8
DESCRIPTOR = 9 * (HUES + 5)  # for each ninth of the picture: the hues, dark things, edges, and its tint
_CHANGED = 32  # of 255
_MAX_BYTES = 64 << 20
_SCALE = 250  # so that whole numbers are exact enough to store
_TINT = np.float32(0.4) * np.array([[1 / 3, 1 / 3, 1 / 3], [2, -2, 0], [0, -2, 2]], np.float32)  # light, red and blue
# Each row's share in the picture's thirds. They overlap, so a camera that has moved a little changes little.
_THIRDS = (1 - np.abs(np.linspace(-0.5, 2.5, SIDE).clip(0, 2) - np.arange(3)[:, None])).clip(0).astype(np.float32)
_THIRDS /= _THIRDS.sum(axis=1, keepdims=True)

Floats = NDArray[np.float32]


def thumbnail(image: Image) -> Floats:
    return resize(image, SIDE, SIDE).astype(np.float32)


def brightness(thumb: Floats) -> float:
    return float(np.quantile(_value(thumb), 0.98))


def detail(thumb: Floats) -> float:
    """The strength of its sharpest edges. What lies on a lens has none."""
    return float(np.quantile(_edges(_value(thumb)), 0.99))


def change(first: Floats, second: Floats) -> int:
    """In pixels."""
    return int((_value(np.abs(first - second)) > _CHANGED).sum())


def describe(thumb: Floats) -> Floats:
    """How much of each strong colour, of darkness and of edges lies where. Light and a table change these little.

    The vision tower's features cannot serve: it has learned to ignore all that it was not taught to see.
    """
    red, green, blue = thumb.transpose(2, 0, 1)
    value = _value(thumb)
    saturation = (value - np.minimum(np.minimum(red, green), blue)) / (value + 8)
    strong = _step(saturation, max(0.35, float(np.median(saturation)) + 0.1), 0.15)
    hue = np.arctan2(3**0.5 * (green - blue), 2 * red - green - blue) * (HUES / (2 * np.pi))
    away = (hue - np.arange(HUES, dtype=np.float32)[:, None, None] + HUES / 2) % HUES - HUES / 2
    dark = (1 - strong) * _step(-value / (np.median(value) + 8), -0.6, 0.15)
    maps = np.concatenate([strong * (1 - np.abs(away)).clip(0), [dark, _step(_edges(value), 0.3, 0.2)]])
    tints = _TINT @ np.log(thumb + 16).reshape(-1, 3).T
    tints = (tints - np.median(tints, axis=1, keepdims=True)).reshape(3, SIDE, SIDE)
    cells = np.sqrt(_THIRDS @ maps @ _THIRDS.T), _THIRDS @ tints @ _THIRDS.T
    return np.asarray(_SCALE * np.concatenate(cells).ravel(), np.float32)


def _value(thumb: Floats) -> Floats:
    return np.asarray(np.maximum(np.maximum(thumb[..., 0], thumb[..., 1]), thumb[..., 2]))


def _edges(value: Floats) -> Floats:
    log = np.log(value + 16)
    across, down = np.diff(log, axis=1, append=log[:, -1:]), np.diff(log, axis=0, append=log[-1:])
    return np.asarray(np.maximum(np.abs(across), np.abs(down)))


def _step(values: Floats, start: float, width: float) -> Floats:
    return ((values - start) / width).clip(0, 1)


class Camera(Config):
    """A picture below either limit shows nothing."""

    brightness: float = Field(ge=0)
    detail: float = Field(ge=0)
    noisy: bool  # it never gave the same picture twice, so one that does is frozen


class View(Config):
    """A Gaussian over the descriptors of one camera in one task: its main axes, and one spread for all others."""

    mean: tuple[int, ...] = Field(min_length=DESCRIPTOR, max_length=DESCRIPTOR)
    axes: tuple[tuple[int, ...], ...]  # each as long as its standard deviation
    spread: float = Field(gt=0)
    limit: float = Field(default=0, ge=0)  # of the distance

    @model_validator(mode="after")
    def _whole_axes(self) -> Self:
        if any(len(axis) != DESCRIPTOR for axis in self.axes):
            raise ValueError(f"each axis needs {DESCRIPTOR} numbers")
        return self

    @cached_property
    def _precision(self) -> NDArray[np.float64]:
        axes = np.array(self.axes).reshape(-1, DESCRIPTOR)
        return np.asarray(np.linalg.inv(axes.T @ axes + self.spread**2 * np.eye(DESCRIPTOR)), np.float64)

    def distance(self, descriptors: Floats) -> NDArray[np.float64]:
        """Mahalanobis's, for (..., DESCRIPTOR)."""
        offsets = descriptors - np.array(self.mean)
        return np.asarray(np.sqrt(((offsets @ self._precision) * offsets).sum(-1)))


class Scene(Config):
    task: str
    instructions: tuple[str, ...]  # none for a stream, which has too many to list
    views: dict[str, View]  # by camera
    shared: tuple[str, ...] = ()  # those of a stream's instructions that another task lists


class Cue(Config):
    """Every demonstration of an instruction began with `watch`, and something happened meanwhile."""

    change: float = Field(ge=0)  # in pixels of a thumbnail: no more than this is nothing
    early: float = Field(ge=0)  # seconds for which a planner that would act on nothing is only kept waiting
    late: float = Field(ge=0)  # seconds after which one that still waits for something asks


class Calibration(Config):
    version: Literal[1] = 1
    cameras: dict[str, Camera]
    scenes: tuple[Scene, ...]
    cues: dict[str, Cue] = Field(default_factory=dict)  # by instruction
    complete: bool = True  # unless the planner has also learned tasks that have no scene here

    def scenes_of(self, instruction: str) -> list[Scene]:
        """Those that it may be given in. For one that no task lists, that is any."""
        key = any_number(instruction)
        own = [scene for scene in self.scenes if key in map(any_number, scene.instructions)]
        if own:
            return [*own, *(scene for scene in self.scenes if key in scene.shared)]
        return list(self.scenes) if self.complete else []


def any_number(text: str) -> str:
    return re.sub(r"\d+", "0", text)


def read_calibration(folder: Path) -> Calibration | None:
    path = folder / CALIBRATION
    return read_json(Calibration, path, "the checkpoint's file", _MAX_BYTES) if path.exists() else None
