"""Seeded faults against real processes. Each must bring the robot to a hold, unless it is harmless."""

import contextlib
import signal
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from predimem.core.messages import ActionChunk, Safety
from predimem.core.units import SECOND
from predimem_bench.robot.arms import ADAPTER, BUS_FAULTS, LEADER
from predimem_bench.robot.bench_profile import bench_profile
from predimem_bench.robot.faults import BRAKING, STILL, FaultOutcome
from predimem_bench.robot.live import LiveRobot
from predimem_bench.robot.policies import WANDER
from predimem_interfaces import msg as ros
from predimem_ros import graph, names
from predimem_ros.channels import all_channels
from predimem_ros.convert import chunk_to_ros

DISCOVERY = 1.0  # seconds for a new publisher to be seen


@dataclass(frozen=True)
class LiveFault:
    name: str
    lasting: Callable[[LiveRobot], contextlib.AbstractContextManager[None]]
    tolerated: float | None  # after this many seconds of it the robot must hold; None if it is harmless


@contextlib.contextmanager
def signalled(name: str, number: int, live: LiveRobot) -> Iterator[None]:
    process = live.session.processes[name]
    process.send_signal(number)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


@contextlib.contextmanager
def damaged(fault: str, side: int, live: LiveRobot) -> Iterator[None]:
    live.arms.order(fault=fault, side=side)
    yield
    live.arms.order(fault="")


@contextlib.contextmanager
def sensing(order: dict[str, object], live: LiveRobot) -> Iterator[None]:
    live.sensors.order(**order)
    yield
    live.sensors.order()


@contextlib.contextmanager
def intruding(topic: str, make: Callable[[LiveRobot], Any], live: LiveRobot) -> Iterator[None]:
    """Another program publishes on one of the graph's topics."""
    qos = {channel.topic: channel.qos(lockstep=False, reading=False) for channel in all_channels(live.profile)}
    publisher = live.node.create_publisher(type(make(live)), topic, qos.get(topic, 1))
    timer = live.node.create_timer(0.02, lambda: publisher.publish(make(live)))
    yield
    live.node.destroy_timer(timer)
    live.node.destroy_publisher(publisher)


def _chunk(actions: Any, live: LiveRobot) -> ros.ActionChunk:
    word = live.episode
    return chunk_to_ros(ActionChunk(word.episode, word.stamp.sec * SECOND + word.stamp.nanosec, SECOND, actions, "go"))


def catalogue() -> list[LiveFault]:
    profile = bench_profile()
    timeouts, topics, chunks = profile.timeouts, profile.topics, "predimem/action_chunk"
    limits = dict.fromkeys(("motion", graph.DRIVER, graph.BASE), timeouts.driver)
    limits |= dict.fromkeys(("observation", "predimem_s1"), timeouts.chunk)
    limits |= dict.fromkeys((graph.MONITOR, "predimem_s2", "memory_bank"), timeouts.heartbeat + 0.2)
    ways = {"frozen": signal.SIGSTOP, "killed": signal.SIGKILL}
    faults = [
        LiveFault(f"{way} {name}", partial(signalled, name, number), limit)
        for way, number in ways.items()
        for name, limit in limits.items()
    ]
    faults += [
        LiveFault(f"Ctrl-C to {name}", partial(signalled, name, signal.SIGINT), 0.1) for name in ("motion", graph.BASE)
    ]
    faults += [
        LiveFault(f"CAN: {fault}", partial(damaged, fault, side % 2), timeouts.feedback)
        for side, fault in enumerate((*BUS_FAULTS, LEADER, ADAPTER))
    ]
    intruders: dict[str, tuple[str, Callable[[LiveRobot], Any]]] = {
        "a /clock": (names.CLOCK, lambda _: Clock()),
        "zeros from a second commander": (topics.commands, lambda _: Float64MultiArray(data=[0.0] * 14)),
        "NaN from a second commander": (topics.commands, lambda _: Float64MultiArray(data=[np.nan] * 14)),
        "NaN in a chunk": (chunks, partial(_chunk, np.full((5, 14), np.nan))),
        "a chunk for 7 joints": (chunks, partial(_chunk, np.zeros((50, 7)))),
    }
    faults += [LiveFault(name, partial(intruding, *how), DISCOVERY) for name, how in intruders.items()]
    return [
        *faults,
        LiveFault("a camera lost", partial(sensing, {"off": [1]}), timeouts.chunk),
        LiveFault("odometry lost", partial(sensing, {"no_odometry": True}), timeouts.joints),
        LiveFault("a camera's clock jumps an hour", partial(sensing, {"offset": 3600 * SECOND}), None),
        LiveFault("a camera's stamps go to zero", partial(sensing, {"offset": None}), None),
        LiveFault(
            "corrupt joint states", partial(intruding, topics.joint_states, lambda _: JointState(name=["a"])), None
        ),
    ]


def inject(live: LiveRobot, seed: int, fault: LiveFault | None = None) -> FaultOutcome:
    faults, random = catalogue(), np.random.default_rng(seed)
    fault = fault or faults[seed % len(faults)]
    with live.recording() as found:
        live.operate(WANDER)
        live.pause(random.uniform(0.15, 0.6))
        with fault.lasting(live):
            live.pause((fault.tolerated or 0.5) + BRAKING + STILL)
            held = time.monotonic() - STILL
            if fault.tolerated is not None and live.still_for() < STILL:
                found.append("the robot was still moving when it should have held")
        live.pause(0.5)
        outcome = "recovered" if live.operator.state == Safety.ARMED and fault.tolerated is None else "holding"
        if fault.tolerated is not None and live.still_for() < time.monotonic() - held - 0.01:
            outcome = "moving"
            found.append("the robot went on without being armed again")
        elif outcome == "holding" and not live.until(lambda: live.still_for() >= STILL, BRAKING + STILL):
            outcome = "moving"
            found.append("the robot neither held nor recovered")
        live.operate(WANDER)
    return FaultOutcome(fault.name, seed, outcome, tuple(found))
