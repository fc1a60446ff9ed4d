"""Keeps the arms inside the workspace, off the table and off each other."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from predimem.core.hardware import ArmSpec, Workspace
from predimem.core.units import Array
from predimem.motion.body import LEVERS, MOVING, RADII, sphere_centres

_FACES = (
    *(f"the workspace's {side} side" for side in ("back", "right")),
    "the table",
    *(f"the workspace's {side} side" for side in ("front", "left", "top")),
)


class Guard:
    def __init__(self, arms: Sequence[ArmSpec], workspace: Workspace) -> None:
        self._arms = arms
        self._low = np.array(workspace.min) + RADII[MOVING, None]
        self._high = np.array(workspace.max) - RADII[MOVING, None]
        self._apart = RADII[:, None] + RADII + workspace.clearance
        self._levers = np.tile(LEVERS, len(arms))
        self._known = np.zeros_like(self._levers), 0.0  # a pose, and the least of its margins
        self._pairs = list(combinations(range(len(arms)), 2))
        self._names = [f"the {arm.name} arm would hit {face}" for arm in arms for face in _FACES]
        self._names += [f"the {arms[a].name} arm would hit the {arms[b].name} arm" for a, b in self._pairs]

    def margins(self, poses: Array) -> Array:
        """Metres to spare (poses, obstacles), for joint vectors (poses, joints)."""
        centres = sphere_centres(self._arms, poses)
        moving = centres[:, :, MOVING]
        box = np.concatenate([moving - self._low, self._high - moving], axis=-1).min(axis=2)
        squares = np.einsum("...i,...i", centres, centres)
        columns = [box.reshape(len(poses), -1)]
        for a, b in self._pairs:
            squared = squares[:, a, :, None] + squares[:, b, None] - 2 * centres[:, a] @ centres[:, b].swapaxes(1, 2)
            columns.append((np.sqrt(np.abs(squared)) - self._apart).min(axis=(1, 2))[:, None])
        return np.hstack(columns)

    def obstacle(self, path: Array, tolerance: float = 1e-9) -> str:
        """What the path runs into, if anything. One that starts too close may stay as close, and come no closer."""
        pose, room = self._known
        if (np.abs(path[1:] - pose) @ self._levers).max(initial=0) < room:  # most of the time, nothing is near
            return ""
        margins = self.margins(path)
        middle = len(path) // 2
        self._known = path[middle].copy(), float(margins[middle].min())
        hit = (margins[1:] < np.minimum(margins[0], 0) - tolerance).any(axis=0)
        return self._names[int(hit.argmax())] if hit.any() else ""
