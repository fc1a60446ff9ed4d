"""All of `predimem bench safety`: the simulated faults first, so that the timed parts have the machine alone."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from std_srvs.srv import Trigger

from predimem.core.config import Config
from predimem.core.jobs.pool import run_jobs
from predimem_bench.robot import faults, live_faults, stops
from predimem_bench.robot.bench_profile import bench_profile
from predimem_bench.robot.live import LiveRobot
from predimem_ros import names


@dataclass(frozen=True)
class SafetyCounts:
    injections: int
    live: int
    stops: int
    silences: int


class SafetyFigures(Config):
    injections: int
    live_injections: int
    kinds: int
    holding: int
    recovered: int
    violations: int
    stops: int
    stop_p50_ms: float
    stop_p99_ms: float
    silences: int
    heartbeat_p99_ms: float
    real_time_priority: bool
    seed: int
    failures: tuple[str, ...]


def run(
    sizes: SafetyCounts, seed: int, workers: int | None, folder: Path, progress: Callable[[str, int, int], None]
) -> SafetyFigures:
    """`progress` is given a phase, how much of it is done, and its total."""
    cases: list[faults.FaultOutcome] = []
    live, simulated = LiveRobot(folder, bench_profile()), sizes.injections - sizes.live
    for case in run_jobs(faults.inject, range(seed, seed + simulated), workers):
        cases.append(case)
        progress("simulated faults", len(cases), simulated)
    random, stop_times, silence_times = np.random.default_rng(seed), [], []
    with live:
        with live.recording() as timed:
            service = live.node.create_client(Trigger, names.STOP)
            for done in range(sizes.stops):
                stop_times.append(stops.time_stop(live, random, service if done % 2 else None))
                progress("stops", done + 1, sizes.stops)
            for done in range(sizes.silences):
                silence_times.append(stops.time_silence(live, random))
                progress("missed heartbeats", done + 1, sizes.silences)
        for done in range(sizes.live):
            cases.append(live_faults.inject(live, seed + done))
            progress("live faults", done + 1, sizes.live)
        priority = live.has_priority
    failures = [f"{case.fault}, seed {case.seed}: {what}" for case in cases for what in case.violations]
    failures += [f"while timing stops: {what}" for what in timed]
    outcomes = Counter(case.outcome for case in cases)
    return SafetyFigures(
        injections=len(cases),
        live_injections=sizes.live,
        kinds=len({case.fault for case in cases}),
        holding=outcomes["holding"],
        recovered=outcomes["recovered"],
        violations=len(failures),
        stops=len(stop_times),
        stop_p50_ms=np.median(stop_times),
        stop_p99_ms=np.percentile(stop_times, 99),
        silences=len(silence_times),
        heartbeat_p99_ms=np.percentile(silence_times, 99),
        real_time_priority=priority,
        seed=seed,
        failures=tuple(failures),
    )
