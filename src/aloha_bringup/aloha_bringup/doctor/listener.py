"""Listens to the robot's topics as the graph would, and publishes on none of them."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from rclpy.node import Node

from aloha_bringup.doctor.pace import Pace
from predimem_ros.channels import SENSOR
from predimem_ros.convert import time_from_ros
from predimem_ros.spin import take

DISCOVERY = 3.0  # seconds that a topic is given to send its first message


@dataclass
class Stream:
    topic: str
    kind: type
    newest: Any = None
    arrivals: list[float] = field(default_factory=list)
    delay: int | None = None  # nanoseconds from stamp to arrival: the least, which has no queueing in it
    unstamped: bool = False
    pace: Pace = field(default_factory=lambda: Pace(0.0, 0.0))

    @property
    def type_name(self) -> str:
        return f"{self.kind.__module__.partition('.')[0]}/msg/{self.kind.__name__}"


def listen(node: Node, topics: Mapping[str, type], optional: Mapping[str, type], seconds: float) -> dict[str, Stream]:
    """Waits for the first message on each of `topics`, and then measures for `seconds`."""
    streams = {topic: Stream(topic, kind) for topic, kind in {**topics, **optional}.items()}
    subscriptions = [node.create_subscription(s.kind, s.topic, partial(_note, s), SENSOR) for s in streams.values()]

    def spin() -> None:
        node.executor.spin_once(timeout_sec=0.02)
        for subscription in subscriptions:  # the executor alone cannot keep up with 200 Hz on a slow machine
            for _ in range(SENSOR.depth):
                if not take(subscription):
                    break

    end = time.monotonic() + DISCOVERY
    while time.monotonic() < end and not all(streams[topic].arrivals for topic in topics):
        spin()
    start = time.monotonic()
    while (end := time.monotonic()) < start + seconds:
        spin()
    for stream in streams.values():
        if stream.arrivals:
            stream.pace = Pace.of(stream.arrivals, start, end)
    return streams


def _note(stream: Stream, message: Any) -> None:
    stamp = time_from_ros(message.header.stamp)
    delay = time.time_ns() - stamp
    stream.newest, stream.unstamped = message, stream.unstamped or stamp == 0
    stream.delay = delay if stream.delay is None else min(stream.delay, delay)
    stream.arrivals.append(time.monotonic())
