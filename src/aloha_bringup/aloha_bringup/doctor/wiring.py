"""Findings on who publishes and who listens, and whether their qualities of service meet."""

from collections.abc import Collection, Iterable, Iterator
from functools import partial
from typing import Any

from rclpy.duration import Infinite
from rclpy.node import Node
from rclpy.qos import QoSCompatibility, QoSProfile, ReliabilityPolicy, qos_check_compatible

from predimem.core.findings import About, Finding
from predimem.core.profile import Profile
from predimem_ros import graph, names

# As the graph reads a driver's topics and writes to them. Discovery spells "none" as infinite, so these must too.
_qos = partial(QoSProfile, depth=4, deadline=Infinite, liveliness_lease_duration=Infinite)
_READING, _WRITING = _qos(reliability=ReliabilityPolicy.BEST_EFFORT), _qos(reliability=ReliabilityPolicy.RELIABLE)
_JOINT_STATE = "sensor_msgs/msg/JointState"


def node_names(endpoints: Iterable[Any]) -> str:
    return ", ".join(f"{end.node_namespace.rstrip('/')}/{end.node_name}" for end in endpoints)


def driver_inputs(profile: Profile) -> dict[str, str]:
    """The topics that other people's drivers obey, with their types."""
    arms = profile.arms if profile.driver and profile.driver.kind == "agilex" else ()
    topics = {arm.commands: _JOINT_STATE for arm in arms if arm.commands}
    return topics | ({profile.base.commands: "geometry_msgs/msg/Twist"} if profile.base else {})


def judge_qos(node: Node, read: Collection[str], written: Collection[str]) -> Iterator[Finding]:
    offers = [(topic, end) for topic in read for end in node.get_publishers_info_by_topic(topic)]
    pairs = [(topic, end, end.qos_profile, _READING) for topic, end in offers]
    for topic in written:
        pairs += [(topic, end, _WRITING, end.qos_profile) for end in node.get_subscriptions_info_by_topic(topic)]
    clashes = 0
    for topic, end, offered, requested in pairs:
        verdict, reason = qos_check_compatible(offered, requested)
        if verdict == QoSCompatibility.ERROR:
            clashes += 1
            detail = f"{node_names([end])} cannot be connected: {reason.replace('ERROR: ', ' ').strip(' ;')}"
            yield About("qos", topic).failed(detail, "make it volatile, with no deadline and automatic liveliness")
    if pairs and not clashes:
        kinds = [end.qos_profile.reliability.name.lower().replace("_", "-") for _, end in offers]
        counts = ", ".join(f"{kinds.count(kind)} {kind}" for kind in sorted(set(kinds))) or "none"
        yield About("qos").ok(f"every publisher and listener is compatible (publishers: {counts})")


def judge_listeners(node: Node, profile: Profile) -> Iterator[Finding]:
    for topic, kind in driver_inputs(profile).items():
        about, listeners = About("commands", topic), node.get_subscriptions_info_by_topic(topic)
        if fitting := [end for end in listeners if end.topic_type == kind]:
            yield about.ok(f"{node_names(fitting)} listens")
        elif listeners:
            detail = f"{node_names(listeners[:1])} takes {listeners[0].topic_type}"
            yield about.failed(detail, f"have it take {kind}, or correct the topic in the profile")
        else:
            yield about.failed("no driver listens", "start the driver, or correct the topic in the profile")


def judge_intruders(node: Node, profile: Profile) -> Iterator[Finding]:
    """Arming refuses a clock, and a second publisher of the arms' commands."""
    remedy = "end it, or give it another ROS_DOMAIN_ID"
    findings = []
    for topic in names.clocks(node.get_namespace().rstrip("/")):
        if clocks := node.get_publishers_info_by_topic(topic):
            detail = f"{node_names(clocks)} publishes it, as a simulator or a bag does"
            findings.append(About("graph", topic).failed(detail, remedy))
    owners = {profile.topics.commands: "motion"} | dict.fromkeys(driver_inputs(profile), graph.DRIVER)
    for topic in (*owners, node.resolve_topic_name(names.HARDWARE_COMMANDS)):
        publishers, about = node.get_publishers_info_by_topic(topic), About("graph", topic)
        if profile.base and topic == profile.base.commands:
            # A joystick may share it, and `motion` stands in for the watchdog there.
            if others := [end for end in publishers if end.node_name not in ("motion", graph.BASE)]:
                findings.append(about.warning(f"{node_names(others)} can drive the base too", remedy))
        elif len(publishers) > 1 or any(end.node_name != owners.get(topic, end.node_name) for end in publishers):
            findings.append(about.failed(f"commands are published by {node_names(publishers)}", remedy))
    yield from findings or [About("graph").ok("nobody publishes /clock, and nobody else commands the robot")]
