"""What a grasp sampler is given and what it gives, in GraspNet's conventions, which are AnyGrasp's."""

import runpy
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from predimem.core.errors import InputError
from predimem.core.units import Array

# A row of graspnetAPI's `GraspGroup`. The rotation's columns are the approach, the closing line and their cross
# product, and the fingertips end `depth` beyond the translation.
COLUMNS = 17
SCORE, WIDTH, HEIGHT, DEPTH, ROTATION, TRANSLATION, OBJECT = 0, 1, 2, 3, slice(4, 13), slice(13, 16), 16
MAX_PROPOSALS = 100_000
BITE = 0.014  # how far our fingertips reach beyond the point that they grip


@dataclass(frozen=True, eq=False)
class Cloud:
    """Metres, in a camera's frame: x to the right, y down and z ahead."""

    points: Array  # (points, 3)
    colours: Array  # (points, 3): RGB from 0 to 1
    normals: Array  # (points, 3): outwards, or zero at an edge
    on_item: NDArray[np.bool_]  # (points,): of the item that is to be picked up
    up: Array  # (3,)


Sampler = Callable[[Cloud], Array]


def load_sampler(path: Path) -> Sampler:
    """Runs a user's Python file, and gives its function `propose` with its answers checked."""
    try:
        propose = runpy.run_path(str(path)).get("propose")
    except Exception as error:
        raise InputError(f"cannot load the grasp sampler {path}: {type(error).__name__}: {error}") from error
    if not callable(propose):
        raise InputError(f"the grasp sampler {path} has no function `propose(cloud)`; define one")

    def sampler(cloud: Cloud) -> Array:
        try:
            return checked(propose(cloud))
        except Exception as error:
            raise InputError(f"the grasp sampler {path} failed: {type(error).__name__}: {error}") from error

    return sampler


def checked(group: object) -> Array:
    """(grasps, 17) from a `GraspGroup`, its array, or None for no grasp."""
    rows = np.asarray(() if group is None else getattr(group, "grasp_group_array", group), np.float64)
    if not rows.size:
        return np.zeros((0, COLUMNS))
    if rows.ndim != 2 or rows.shape[1] != COLUMNS or len(rows) > MAX_PROPOSALS:
        raise ValueError(f"it gave shape {rows.shape}; give up to {MAX_PROPOSALS:,} rows of {COLUMNS}")
    if not np.isfinite(rows).all():
        raise ValueError("it gave NaN or infinity")
    rotations = rows[:, ROTATION].reshape(-1, 3, 3)
    if not np.allclose(rotations @ rotations.transpose(0, 2, 1), np.eye(3), atol=0.01):
        raise ValueError("its columns 4 to 12 are no rotation matrix")
    return rows
