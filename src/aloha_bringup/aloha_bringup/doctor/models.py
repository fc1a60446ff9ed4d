"""What the checks of the two models share."""

import time
from collections.abc import Callable

from aloha_bringup import robot
from aloha_bringup.doctor.check import Rig


def refuse_as_a_run_would(rig: Rig, *, planner: str = "none", policy: str = "idle") -> None:
    if rig.real:
        robot.prepare(planner=planner, policy=policy, memory="keyframes", profile=str(rig.path), emulate=False)


def time_second_call(call: Callable[[], None]) -> float:
    """The first one warms the model up."""
    call()
    start = time.monotonic()
    call()
    return time.monotonic() - start
