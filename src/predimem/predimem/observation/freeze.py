"""Tells a frozen camera from a still scene, which a simulator repeats just as exactly."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from predimem.core.messages import Frame
from predimem.core.units import Array, Image, to_ns

UNCHANGED = to_ns(0.35)  # a camera that is slower than the grid repeats a picture for less than this
TRAVEL = 0.2  # radians of one joint, which no picture of the arm survives
_SIDES = ("left", "right")


class _First(NamedTuple):
    image: Image
    stamp: int
    joints: Array | None


class FreezeDetector:
    """Args:
    joint_names: A camera that is named for a side is held only to the joints that are named for it too.
    """

    def __init__(self, joint_names: Sequence[str] = ()) -> None:
        self._joint_names = joint_names
        self._firsts: dict[str, _First] = {}  # of each camera's run of equal pictures

    def mark(self, frame: Frame, joints: Array | None) -> Frame:
        """The frame with its `unchanged` and `frozen`. Frames must come in order."""
        unchanged, frozen = [], []
        for camera, image in frame.images.items():
            first = self._firsts.get(camera)
            if first is None or not np.array_equal(first.image, image):
                self._firsts[camera] = _First(image, frame.stamp, joints)
            elif frame.stamp - first.stamp >= UNCHANGED:
                unchanged.append(camera)
                if first.joints is None:
                    self._firsts[camera] = first._replace(joints=joints)
                elif joints is not None and self._moved(camera, first.joints, joints):
                    frozen.append(camera)
        return replace(frame, unchanged=tuple(unchanged), frozen=tuple(frozen))

    def _moved(self, camera: str, before: Array, after: Array) -> bool:
        if before.shape != after.shape:
            return False
        moved = np.abs(after - before) > TRAVEL
        if side := next((side for side in _SIDES if side in camera.lower()), None):
            return any(far and side in name.lower() for far, name in zip(moved, self._joint_names, strict=False))
        return bool(moved.any())
