"""A Piper's dimensions, in metres and radians, for the firmware on either side of S-V1.6-3."""

import math
from collections.abc import Sequence

from predimem.core.firmware import to_old_zeros
from predimem.core.hardware import ArmSpec
from predimem.core.units import Array

# The chain with every joint at zero, as (forward, up), for firmware before S-V1.6-3.
SHOULDER_HEIGHT = 0.123
UPPER_ARM = (-0.28358, 0.02873)
FOREARM = (0.24788, 0.04375)
WRIST_RISE = math.radians(5)  # joint 4's axis points this far above level
HAND_LENGTH = 0.211  # from the wrist's centre to between the fingertips
FLANGE, FINGERTIPS = 0.091, 0.225  # from there to the flange, and to the fingers' ends
PALM, CAMERA = HAND_LENGTH - 0.094, HAND_LENGTH - 0.105  # and to the middle of the gripper's body, and of its camera

JOINT_RANGES = ((-2.618, 2.618), (0.0, 3.14), (-2.967, 0.0), (-1.745, 1.745), (-1.22, 1.22), (-2.094, 2.094))
OPEN = 0.07  # the gripper's full opening


def zero_offsets(arms: Sequence[ArmSpec]) -> Array:
    """What to add to a joint vector, as these arms report it, to get the angles of the chain above."""
    return to_old_zeros([arm.firmware for arm in arms])
