"""Keeps the arms inside the workspace, off the table and off each other."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from predimem.core.errors import InputError
from predimem.core.hardware import ArmSpec, Workspace
from predimem.core.profile import Profile
from predimem.core.robot_model import RobotModel
from predimem.core.units import Array

_FACES = (
    *(f"the workspace's {side} side" for side in ("back", "right")),
    "the table",
    *(f"the workspace's {side} side" for side in ("front", "left", "top")),
)


class WorkspaceGuard:
    def __init__(self, arms: Sequence[ArmSpec], workspace: Workspace, model: RobotModel) -> None:
        self._arms = arms
        self._model = model
        self._low = np.array(workspace.min) + model.radii[model.moving, None]
        self._high = np.array(workspace.max) - model.radii[model.moving, None]
        self._apart = model.radii[:, None] + model.radii + workspace.clearance
        self._levers = np.tile(model.levers, len(arms))
        self._known = np.zeros_like(self._levers), 0.0  # a pose, and the least of its margins
        self._pairs = list(combinations(range(len(arms)), 2))
        self._names = [f"the {arm.name} arm would hit {face}" for arm in arms for face in _FACES]
        self._names += [f"the {arms[a].name} arm would hit the {arms[b].name} arm" for a, b in self._pairs]

    def margins(self, poses: Array) -> Array:
        """Metres to spare (poses, obstacles), for joint vectors (poses, joints)."""
        centres = self._model.sphere_centres(self._arms, poses)
        moving = centres[:, :, self._model.moving]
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


def guard_for(profile: Profile, model: RobotModel | None) -> WorkspaceGuard | None:
    """None only for a profile with no workspace. One that has a workspace is refused without a model."""
    if profile.workspace is None:
        return None
    if model is None:
        raise InputError(
            f"the profile {profile.name} has a workspace, which cannot be kept without the arms' shape; "
            f"give the robot model {profile.robot_model}"
        )
    return WorkspaceGuard(profile.arms, profile.workspace, model)
