"""The one path from a driver's joint state to the profile's order."""

from collections.abc import Sequence

import numpy as np

from predimem.core.errors import PrediMemError
from predimem.core.units import Array


class JointError(PrediMemError):
    """The message is not a state of the profile's joints."""


def by_name(
    wanted: Sequence[str], names: Sequence[str], positions: Sequence[float], absent: float | None = None
) -> Array:
    """Drivers list joints in any order, and add their own. With `absent`, it stands for those that are not listed."""
    if len(names) != len(positions):
        raise JointError(f"a joint state has {len(names)} names and {len(positions)} positions")
    given = dict(zip(names, positions, strict=True))
    if absent is None and (missing := [name for name in wanted if name not in given]):
        raise JointError(f"a joint state lacks the profile's joint {missing[0]}")
    return np.array([given.get(name, absent) for name in wanted], np.float64)
