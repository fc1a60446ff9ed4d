"""A Piper's firmware decides where the zeros of its joints lie, and so what a joint vector means."""

from collections.abc import Sequence
from typing import Annotated

import numpy as np
from pydantic import Field

from predimem.core.units import Array

Firmware = Annotated[str, Field(pattern=r"^S-V\d\.\d-\d$")]  # of one width, so versions compare as text

CURRENT_FIRMWARE = "S-V1.9-1"
OLD_FIRMWARE = "S-V1.6-2"  # the last with the old zeros, which the arena's states have

# Later firmware counts joints 2 and 3 of the same arm from zeros that lie 2° away.
_NEW_ZEROS = np.radians([0, 2, -2, 0, 0, 0, 0])


def to_old_zeros(firmware: Sequence[str]) -> Array:
    """What to add to the joints that arms with this firmware report, one version for each arm."""
    return np.array([_NEW_ZEROS * (version > OLD_FIRMWARE) for version in firmware]).ravel()


def convert_joints(joints: Array, source: Sequence[str], target: Sequence[str]) -> Array:
    """The same poses (..., joints), as arms with the `target` firmware report them. Empty firmware is unknown.

    Columns after the arms', such as a base's, stay as they are.
    """
    if not source or len(source) != len(target):
        return joints
    shift = (to_old_zeros(source) - to_old_zeros(target))[: joints.shape[-1]]
    return joints + np.pad(shift, (0, joints.shape[-1] - len(shift)))


def unstated_firmware(joints: Sequence[str]) -> tuple[str, ...]:
    """That of a simulator's data or policy which names none: two Pipers then have the old zeros."""
    return (OLD_FIRMWARE,) * 2 if len(joints) == 2 * len(_NEW_ZEROS) else ()
