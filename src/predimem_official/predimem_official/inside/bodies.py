"""Where the scene's bodies are, for the expert and for drawing. No learned model gets this."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

# The columns of a body's row. The box is around what it collides with, in the body's own frame.
INDEX, ORIGIN, ROTATION, CENTRE, HALF, JOINT, FINGERS = (
    0,
    slice(1, 4),
    slice(4, 13),
    slice(13, 16),
    slice(16, 19),
    19,
    20,
)
COLUMNS = 21
_FINGERS = ("gripper0_leftfinger", "gripper0_rightfinger")
_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))


class BodyReader:
    """For one episode. It has a row for each of `names` that the scene has."""

    def __init__(self, sim: Any, names: list[str]) -> None:
        # MuJoCo before 2.3.3 has no boxes. Only the expert needs them, so a scored episode goes on without.
        known = sim.model.body_names if hasattr(sim.model, "geom_aabb") else ()
        present = [index for index, name in enumerate(names) if name in known]
        self._rows = np.zeros((len(present), COLUMNS))
        if not present:
            return
        model, self._data = sim.model._model, sim.data._data
        fixed = fixed_bodies(model)
        self._furniture = np.hstack([model.body_pos[fixed], model.body_quat[fixed]]).ravel()
        self._ids = np.array([model.body(names[index]).id for index in present])
        self._rows[:, INDEX] = present
        self._joints = model.jnt_qposadr[model.body_jntadr[self._ids]]
        self._jointed = model.body_dofnum[self._ids] == 1
        solid = (model.geom_contype | model.geom_conaffinity) > 0
        self._owned = np.array([solid & _below(model, body)[model.geom_bodyid] for body in self._ids])
        self._fingers = np.array([_below(model, model.body(name).id)[model.geom_bodyid] for name in _FINGERS])
        for row, body, geoms in zip(self._rows, self._ids, self._owned):  # noqa: B905, RUF100 - Python 3.8
            low, high = self._bounds(model, body, np.flatnonzero(geoms))
            row[CENTRE], row[HALF] = (high + low) / 2, (high - low) / 2

    def read(self) -> NDArray[np.float64]:
        rows = self._rows
        if len(rows):
            data = self._data
            rows[:, ORIGIN], rows[:, ROTATION] = data.xpos[self._ids], data.xmat[self._ids]
            rows[:, JOINT] = data.qpos[self._joints] * self._jointed
            one, other = data.contact.geom1, data.contact.geom2
            touching = self._owned[:, np.append(one, other)] @ self._fingers[:, np.append(other, one)].T
            rows[:, FINGERS] = touching.sum(axis=1)
        return rows

    def configuration(self) -> NDArray[np.float64]:
        """All that a picture depends on: the joints, and where the furniture was put."""
        return np.append(self._data.qpos, self._furniture) if len(self._rows) else np.zeros(0)

    def _bounds(self, model: Any, body: int, geoms: Any) -> tuple[Any, Any]:
        data, boxes = self._data, model.geom_aabb[geoms, None]
        corners = (boxes[..., :3] + _CORNERS * boxes[..., 3:]) @ data.geom_xmat[geoms].reshape(-1, 3, 3).swapaxes(1, 2)
        points = (corners + data.geom_xpos[geoms, None] - data.xpos[body]).reshape(-1, 3) @ data.xmat[body].reshape(
            3, 3
        )
        return points.min(axis=0), points.max(axis=0)


def fixed_bodies(model: Any) -> Any:
    return np.flatnonzero((model.body_parentid == 0) & (model.body_jntnum == 0))[1:]


def _below(model: Any, body: int) -> Any:
    """The body, and those that are welded under it. A child comes after its parent."""
    found = np.arange(model.nbody) == body
    for child in range(body + 1, model.nbody):
        found[child] = found[model.body_parentid[child]] and not model.body_jntnum[child]
    return found
