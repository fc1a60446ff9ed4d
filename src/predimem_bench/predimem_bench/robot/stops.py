"""How soon the robot starts to brake, as its bus and its base see it."""

import signal
import time

import numpy as np
from rclpy.client import Client
from std_srvs.srv import Trigger

from predimem.core.errors import PrediMemError
from predimem.core.units import Array, to_seconds
from predimem_bench.robot.live import LiveRobot
from predimem_bench.robot.live_faults import signalled
from predimem_bench.robot.policies import CRUISE, CRUISE_SPEED
from predimem_interfaces.msg import DriverStatus
from predimem_ros import names
from predimem_ros.channels import BEST_EFFORT
from predimem_ros.convert import time_from_ros

STEADY = 4  # commands
MILLISECOND = 1e6


def time_stop(live: LiveRobot, random: np.random.Generator, service: Client | None) -> float:
    """Milliseconds from a request, by the service or else the topic, to the first slower target on the CAN bus."""
    profile = live.profile
    period = to_seconds(profile.command_period)
    change = profile.joints[0].acceleration * period * period
    while True:
        _cruise(live, random)
        first, asked = len(live.tables.arms) - STEADY - 1, time.monotonic_ns()
        service.call_async(Trigger.Request()) if service else live.operator.stop()
        if not live.until(lambda: live.still_for() > 0.05 and not live.tables.base.read(-1)[:, 1:].any(), 5):
            raise PrediMemError("the robot did not stop within 5 s of a request")
        rows = live.tables.arms.read(first)
        moved = _steps(rows) > 0  # the driver repeats its target when a command is late
        steps, times = _steps(rows)[moved], rows[1:, 0][moved]
        # Braking is the run of steps that each fall by the whole acceleration limit, down to rest.
        slower = np.diff(steps, prepend=steps[0]) < -0.9 * change
        rest = int(np.flatnonzero(steps > 1.5 * change)[-1])
        start = int(np.flatnonzero(~slower[: rest + 1])[-1]) + 1
        if times[start] > asked:  # otherwise a chunk's border slowed it just before, and the start cannot be told
            return float(times[start] - asked) / MILLISECOND


def time_silence(live: LiveRobot, random: np.random.Generator) -> float:
    """Milliseconds from freezing `motion` until the driver has latched its fault and the base has been sent zero."""
    _cruise(live, random)
    statuses: list[DriverStatus] = []
    listener = live.node.create_subscription(DriverStatus, names.DRIVER_STATUS, statuses.append, BEST_EFFORT)
    live.until(lambda: statuses)
    first, frozen = len(live.tables.base) - 1, time.monotonic_ns()
    with signalled("motion", signal.SIGSTOP, live):
        live.pause(0.5)
    live.node.destroy_subscription(listener)
    base = live.tables.base.read(first)
    zeros = base[~base[:, 1:].any(axis=1), 0]
    faults = [time_from_ros(status.stamp) - live.epoch for status in statuses if status.state == "fault"]
    if not (len(zeros) and faults):
        raise PrediMemError(
            "the driver and the base's watchdog did not both notice within 0.5 s that motion was frozen"
        )
    return float(max(zeros[0], faults[0]) - frozen) / MILLISECOND


def _cruise(live: LiveRobot, random: np.random.Generator) -> None:
    """Until the first joint is near its cruising speed, and then to a random moment."""
    step = CRUISE_SPEED * to_seconds(live.profile.command_period)

    def cruising() -> bool:
        rows = live.tables.arms.read(-STEADY - 1)
        return len(rows) > STEADY and bool((_steps(rows) > 0.8 * step).all())

    while True:
        live.operate(CRUISE)
        if live.until(cruising, 1.5):
            live.pause(random.uniform(0, 0.05))
            if cruising():
                return


def _steps(rows: Array) -> Array:
    return np.abs(np.diff(rows[:, 1]))
