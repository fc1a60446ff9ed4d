"""The actions that keep a client's robot still. Its program expects a chunk for `watch` and `done` too."""

import numpy as np

from predimem.core.errors import InputError
from predimem.core.profile import Profile
from predimem.core.units import Array
from predimem.runtime.serve.requests import Request

ALOHA_ROWS = 50
LIBERO_SHAPE = (10, 7)
LIBERO_OPEN = -1.0


def hold(request: Request, profile: Profile, shape: tuple[int, ...] | None, last: Array | None) -> Array:
    """Grippers keep their command: their measured opening would let go of what they hold.

    Args:
        shape: Of the policy's chunks, if there is a policy.
        last: The chunk that the client was given last.
    """
    state = request.state
    if request.libero and (shape is None or shape[1] == LIBERO_SHAPE[1]):
        # End-effector deltas. LIBERO's clients execute the first half of a chunk.
        rows = np.zeros(shape or LIBERO_SHAPE)
        rows[:, -1] = LIBERO_OPEN if last is None else last[(len(last) - 1) // 2, -1]
        return rows
    rows, joints = np.zeros(shape or (ALOHA_ROWS, len(state))), len(state)
    if joints != len(profile.joints) or rows.shape[1] < joints:
        raise InputError(
            f"cannot hold a state of {joints} values with actions of shape {rows.shape}, since the profile "
            f"{profile.name} has {len(profile.joints)} joints; start `predimem serve` with this robot's --profile"
        )
    rows[:, :joints] = state
    if last is not None:
        # The client does not say how many rows it executed. The arms do; of equal rows, the last is taken.
        grippers = np.flatnonzero(profile.is_gripper)
        distance = np.abs(last[:, :joints] - state)[:, ~profile.is_gripper].sum(axis=1)
        rows[:, grippers] = last[len(last) - 1 - distance[::-1].argmin(), grippers]
    return rows
