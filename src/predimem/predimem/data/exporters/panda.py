"""RoboMemArena's episodes are exported in its own terms, which are what its evaluator sends and expects."""

import numpy as np
from numpy.typing import NDArray

from predimem.core.errors import InputError
from predimem.core.units import Array
from predimem.data.episode import EpisodeInfo
from predimem.data.labels.hand_motion import POSE

ROBOT = "panda"
STATE = (*POSE, "left_finger", "right_finger")
ACTION = (*(f"{name}_step" for name in POSE), "grip")


def is_benchmarks(info: EpisodeInfo) -> bool:
    return bool(info.origin and info.origin.format == "robomemarena")


def check_states(info: EpisodeInfo, states: Array) -> None:
    if not is_benchmarks(info):
        raise InputError("it is not RoboMemArena's, as the other episodes are; export it by itself")
    fits = states.ndim == 2 and len(states) == info.frames and states.shape[1] >= len(STATE) + len(ACTION)
    if not (fits and np.isfinite(states).all()):
        raise InputError("its states are missing, or hold NaN or infinity; import it again")


def values(states: Array) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The state and the action. The controller clips an action, and some of the dataset's grips are 2."""
    rows = states.astype(np.float32)
    return rows[:, : len(STATE)], rows[:, len(STATE) : len(STATE) + len(ACTION)].clip(-1, 1)
