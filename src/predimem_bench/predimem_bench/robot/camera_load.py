"""The graph under the cameras' full load: what arrives, how evenly commands go out, and what the stack adds."""

import time
from collections import Counter
from collections.abc import Callable

import numpy as np
import psutil

from predimem.core.config import Config
from predimem.core.errors import PrediMemError
from predimem.core.messages import Safety
from predimem.core.units import SECOND, Array
from predimem_bench.robot import violation_checker
from predimem_bench.robot.live import LiveRobot
from predimem_bench.robot.policies import ECHO, ECHO_JOINT

SIZE = (640, 480)
WARM_UP = 3.0  # seconds
SAMPLE = 2.0
MILLISECOND = 1e6


class StreamFigures(Config):
    seconds: float
    frames: int
    camera_hz: float
    arrived_percent: float
    commands: int
    jitter_p99_ms: float
    jitter_max_ms: float
    chunks: int
    overhead_p50_ms: float
    overhead_p99_ms: float
    memory_mb: float
    memory_growth_mb: float  # from the second tenth of the run to the last
    cpu_percent: float  # of one core, for the graph's nodes
    real_time_priority: bool
    faults: int
    fault_reasons: dict[str, int]
    violations: int


def measure(
    live: LiveRobot, seconds: float, progress: Callable[[float], None], edge: Callable[[], None] = lambda: None
) -> StreamFigures:
    """`edge` is called just before the measured span, and just after."""
    live.until(lambda: live.operator.can_arm)
    sent, heard = _count_images(live)
    live.operate(ECHO)
    live.pause(WARM_UP)
    edge()
    began, cpu, memory, faults = time.monotonic_ns(), _cpu_seconds(live), [], Counter[str]()
    while (elapsed := (time.monotonic_ns() - began) / SECOND) < seconds:
        progress(elapsed)
        time.sleep(min(SAMPLE, seconds / 10))  # listening all the time would take from what is measured
        live.pause(0.05)
        memory.append(_resident_mb(live))
        # After that sleep the last word has expired, and on a busy machine so short a pause may not reach the next.
        live.until(lambda: live.operator.word, SAMPLE)
        if not (word := live.operator.word) or word.state != Safety.ARMED:
            faults[word.reason if word else "motion is silent"] += 1
            live.operate(ECHO)
    ended, cpu = time.monotonic_ns(), _cpu_seconds(live) - cpu
    edge()
    live.end_episode()
    now_sent, now_heard = _count_images(live)

    arms, shots, echoes = (table.read() for table in (live.tables.arms, live.tables.shots, live.tables.echoes))
    violations = len(live.violations())
    arms, echoes = (rows[(began <= rows[:, 0]) & (rows[:, 0] <= ended)] for rows in (arms, echoes))
    jitter = np.abs(np.diff(arms[:, 0]) - live.profile.command_period) / MILLISECOND
    overheads, tenths = _overheads(arms, shots, echoes), np.array_split(memory, min(10, len(memory)))
    if not overheads:
        raise PrediMemError("no command followed from a camera frame; see the logs")
    span = (ended - began) / SECOND
    return StreamFigures(
        seconds=span,
        frames=now_sent - sent,
        camera_hz=((began <= shots[:, 0]) & (shots[:, 0] <= ended)).sum() / len(live.profile.cameras) / span,
        arrived_percent=100 * (now_heard - heard) / (now_sent - sent),
        commands=len(arms),
        jitter_p99_ms=np.percentile(jitter, 99),
        jitter_max_ms=jitter.max(),
        chunks=len(overheads),
        overhead_p50_ms=np.median(overheads),
        overhead_p99_ms=np.percentile(overheads, 99),
        memory_mb=memory[-1],
        memory_growth_mb=tenths[-1].mean() - tenths[min(1, len(tenths) - 1)].mean(),
        cpu_percent=100 * cpu / span,
        real_time_priority=live.has_priority,
        faults=faults.total(),
        fault_reasons=dict(faults),
        violations=violations,
    )


def _count_images(live: LiveRobot) -> tuple[int, int]:
    """How many the cameras have sent and `observation` has received, with none on the way."""
    live.sensors.order(off=list(range(len(live.profile.cameras))), size=SIZE)
    live.pause(1.5)
    counts = len(live.tables.shots), live.counter("observation", "images")
    live.sensors.order()
    return counts


def _overheads(arms: Array, shots: Array, echoes: Array) -> list[float]:
    """For each policy call: from its newest image being published to the first target on the bus that it changed."""
    shot_at = {(int(camera), int(number)): when for when, camera, number in shots.tolist()}
    times, wrist, found = arms[:, 0], arms[:, 1 + ECHO_JOINT], []
    for began, ended, target, *marks in echoes.tolist():
        newest = max(shot_at[camera, int(number)] for camera, number in enumerate(marks))
        after = max(1, int(np.searchsorted(times, ended)))
        gaps = np.abs(wrist[after - 1 : after + 500] - target)
        nearer = np.flatnonzero(np.diff(gaps) < -violation_checker.RESOLUTION / 2)
        if len(nearer):
            found.append((times[after + nearer[0]] - newest - (ended - began)) / MILLISECOND)
    return found


def _resident_mb(live: LiveRobot) -> float:
    """Without libraries and shared segments, which the kernel pages in and out as it likes."""
    sizes = [psutil.Process(process.pid).memory_info() for process in live.session.processes.values()]
    return float(sum(size.rss - size.shared for size in sizes) / 1e6)


def _cpu_seconds(live: LiveRobot) -> float:
    return float(sum(sum(psutil.Process(process.pid).cpu_times()[:2]) for process in live.session.processes.values()))
