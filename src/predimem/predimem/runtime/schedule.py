"""The lockstep schedule, which the ROS graph and `run_episode` both follow.

On each tick the simulator steps first. Then each node in `ORDER` that `is_due` receives everything sent to it
since its last turn, sorted by `delivery_order`, and steps. The simulator reads its own inputs as the tick ends.
"""

from collections.abc import Iterable

from predimem.core.component import Component
from predimem.core.messages import Message
from predimem.core.profile import Timeouts

SIMULATOR = "mujoco_bridge"
ORDER = ("task_monitor", "observation", "memory_bank", "predimem_s2", "predimem_s1", "motion")


def server_timeout(timeouts: Timeouts) -> float:
    """Seconds for a call to a server while the graph waits: half of a turn's deadline, so that the cause is told."""
    return 2 * timeouts.recovery


def is_due(wake: int, now: int, camera_tick: bool) -> bool:
    return camera_tick or wake <= now


def delivery_order(component: Component, messages: Iterable[Message]) -> list[Message]:
    """By kind, then as sent: a transport keeps the order only within a topic."""
    return sorted(messages, key=lambda message: component.inputs.index(type(message)))
