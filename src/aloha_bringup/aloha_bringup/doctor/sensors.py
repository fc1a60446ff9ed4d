"""Listens to the cameras, the joints and the base as the graph would, and judges what it heard."""

import statistics
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from rclpy.node import Node

from aloha_bringup.doctor.check import RunSetup
from aloha_bringup.doctor.readings import ArrivalRate, judge_pose
from aloha_bringup.doctor.wiring import node_names
from predimem.core.errors import PrediMemError
from predimem.core.findings import About, Finding
from predimem.core.profile import Camera, Joint
from predimem.core.units import SECOND, to_seconds
from predimem.observation.skew import MAX_SKEW
from predimem_ros import convert, network, shared_memory
from predimem_ros.channels import SENSOR
from predimem_ros.convert import time_from_ros
from predimem_ros.spin import take

DISCOVERY = 3.0  # seconds that a topic is given to send its first message
_BUSY = "see its driver's log, and what else keeps the machine busy"


@dataclass
class HeardTopic:
    topic: str
    kind: type
    newest: Any = None
    arrivals: list[float] = field(default_factory=list)
    delay: int | None = None  # nanoseconds from stamp to arrival: the least, which has no queueing in it
    unstamped: bool = False
    pace: ArrivalRate = field(default_factory=lambda: ArrivalRate(0.0, 0.0))

    @property
    def type_name(self) -> str:
        return f"{self.kind.__module__.partition('.')[0]}/msg/{self.kind.__name__}"


def listen(
    node: Node, topics: Mapping[str, type], optional: Mapping[str, type], seconds: float
) -> dict[str, HeardTopic]:
    """Waits for the first message on each of `topics`, and then measures for `seconds`."""
    streams = {topic: HeardTopic(topic, kind) for topic, kind in {**topics, **optional}.items()}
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
            stream.pace = ArrivalRate.of(stream.arrivals, start, end)
    return streams


def _note(stream: HeardTopic, message: Any) -> None:
    stamp = time_from_ros(message.header.stamp)
    delay = time.time_ns() - stamp
    stream.newest, stream.unstamped = message, stream.unstamped or stamp == 0
    stream.delay = delay if stream.delay is None else min(stream.delay, delay)
    stream.arrivals.append(time.monotonic())


def judge_camera(node: Node, setup: RunSetup, camera: Camera, stream: HeardTopic) -> Iterator[Finding]:
    about, profile = About("camera", camera.name), setup.profile
    start = "start its driver" if camera.driver == "none" else "start the robot's launch file, which has its driver"
    if unheard := _unheard(node, setup, about, stream, start):
        yield unheard
        return
    image = stream.newest
    remedy = (
        f"set its driver to {profile.rates.camera:g} Hz, give it a USB 3 port of its own, and start it with "
        f"{network.PROFILE_VARIABLE}={shared_memory.IMAGE_PROFILE}"
    )
    kind = image.format if hasattr(image, "format") else f"{image.width}x{image.height} {image.encoding}"
    what = f"{kind} on {stream.topic}"
    yield stream.pace.judge(about, setup, what, (profile.rates.camera, profile.timeouts.observation), remedy)
    try:
        pixels = convert.image_from_ros(image)
    except PrediMemError as error:
        yield about.error(error, "correct the camera's driver")
        return
    if pixels.shape[1] < profile.image.width or pixels.shape[0] < profile.image.height:
        detail = f"its pictures are smaller than the profile's {profile.image.width}x{profile.image.height}"
        yield about.warning(detail, "raise the resolution in its driver")
    if (pixels == pixels[0, 0]).all():
        yield about.warning("its picture is all one colour", "take off its cap, and check its exposure")


def judge_skew(setup: RunSetup, cameras: Mapping[str, HeardTopic]) -> Iterator[Finding]:
    """Never a failure, since the graph goes by the time of arrival."""
    delays = {name: stream.delay for name, stream in cameras.items() if stream.delay is not None}
    usual = statistics.median_low([delay for delay in delays.values() if abs(delay) < SECOND] or [0])
    remedy = (
        "the robot goes by the time of arrival, but a bag keeps the stamps: have its driver use this machine's clock"
    )
    sound = []
    for name, delay in delays.items():
        about, off = About("skew", name), to_seconds(usual - delay)
        if cameras[name].unstamped:
            yield about.warning("its stamps are zero", remedy)
        elif abs(usual - delay) > max(MAX_SKEW, setup.profile.camera_period):
            amount = f"{abs(off) * 1000:.0f} ms" if abs(off) < 1 else f"{abs(off):.0f} s"
            yield about.warning(f"its stamps are {amount} {'ahead' if off > 0 else 'behind'}", remedy)
        else:
            sound.append(f"{name} {to_seconds(delay) * 1000:.0f} ms")
    if sound:
        yield About("skew").ok(f"from stamp to arrival: {', '.join(sound)}")


def judge_joints(
    node: Node, setup: RunSetup, about: About, stream: HeardTopic, joints: Mapping[str, Joint]
) -> Iterator[Finding]:
    """`joints` are the profile's, by their names on this topic."""
    if unheard := _unheard(node, setup, about, stream, "start the arm's driver"):
        yield unheard
        return
    try:
        positions = convert.joints_from_ros(list(joints), stream.newest).positions
    except PrediMemError as error:
        detail = f"{stream.topic}: {error}; it has {', '.join(stream.newest.name) or 'no names'}"
        yield about.failed(detail, "give the profile the driver's names for the joints")
        return
    wanted = (setup.profile.rates.command, setup.profile.timeouts.joints)
    yield stream.pace.judge(about, setup, f"{len(joints)} joints on {stream.topic}", wanted, _BUSY)
    yield from judge_pose(about, setup.profile, list(joints.values()), positions)


def judge_odometry(node: Node, setup: RunSetup, stream: HeardTopic) -> Finding:
    about = About("base")
    if unheard := _unheard(node, setup, about, stream, "start the base's driver"):
        return unheard
    twist = stream.newest.twist.twist
    if not np.isfinite([twist.linear.x, twist.angular.z]).all():
        return about.failed(f"the speeds on {stream.topic} are not numbers", "restart the base's driver")
    return stream.pace.judge(about, setup, f"odometry on {stream.topic}", (0, setup.profile.timeouts.joints), _BUSY)


def _unheard(node: Node, setup: RunSetup, about: About, stream: HeardTopic, start: str) -> Finding | None:
    """Why this is not one driver's stream, if it is not."""
    topic, publishers = stream.topic, node.get_publishers_info_by_topic(stream.topic)
    if not publishers:
        known: Sequence[tuple[str, list[str]]] = node.get_topic_names_and_types()
        alike = sorted(name for name, types in known if stream.type_name in types and node.count_publishers(name))
        others = f" (topics of its type: {', '.join(alike[:8])})" if alike else ""
        remedy = f"{start} on this machine with ROS_DOMAIN_ID={setup.domain}, or correct the topic in the profile"
        return about.failed(f"nothing publishes {topic}{others}", remedy)
    if wrong := [publisher.topic_type for publisher in publishers if publisher.topic_type != stream.type_name]:
        return about.failed(f"{topic} carries {wrong[0]}", f"give the profile a topic of {stream.type_name}")
    if len(publishers) > 1:
        return about.failed(f"{topic} has several publishers: {node_names(publishers)}", "stop all but the driver")
    if stream.newest is None:
        remedy = "see its log; in a container, share the network and /dev/shm with it (--network=host --ipc=host)"
        return about.failed(f"{node_names(publishers)} offers {topic}, and nothing arrives", remedy)
    return None
