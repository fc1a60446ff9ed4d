"""The robot's side of the ROS graph: cameras, joints, the base, and who else is there."""

import contextlib
import os
import time
from collections.abc import Iterator

from aloha_bringup.doctor.check import Check, RunSetup
from aloha_bringup.tracer import base_bus
from predimem.core.findings import About, Finding
from predimem.core.hardware import PER_ARM
from predimem_ros import shared_memory


def _check_topics(setup: RunSetup) -> Iterator[Finding]:
    from nav_msgs.msg import Odometry
    from sensor_msgs.msg import JointState

    from aloha_bringup.doctor import sensors, wiring
    from predimem_ros.convert import camera_type
    from predimem_ros.domain import join_graph

    profile = setup.wired
    driver = profile.driver
    theirs = driver.joint_names if driver and driver.kind == "agilex" else ()
    topics: dict[str, type] = {camera.topic: camera_type(camera.topic) for camera in profile.cameras}
    topics |= {str(arm.states): JointState for arm in profile.arms if theirs}
    topics |= {profile.base.odometry: Odometry} if profile.base else {}
    joint_states = profile.topics.joint_states

    os.environ.update(shared_memory.image_transport())  # as `observation` has it
    with join_graph(setup.domain, "predimem_doctor", namespace=setup.namespace) as node:
        streams = sensors.listen(node, topics, {joint_states: JointState}, setup.seconds)
        for camera in profile.cameras:
            yield from sensors.judge_camera(node, setup, camera, streams[camera.topic])
        yield from sensors.judge_skew(setup, {camera.name: streams[camera.topic] for camera in profile.cameras})
        for index, arm in enumerate(profile.arms if theirs else ()):
            joints = dict(zip(theirs, profile.joints[index * PER_ARM :], strict=False))
            yield from sensors.judge_joints(node, setup, About("arm", arm.name), streams[str(arm.states)], joints)
        if node.count_publishers(joint_states):
            joints = {joint.name: joint for joint in profile.joints}
            yield from sensors.judge_joints(node, setup, About("joints"), streams[joint_states], joints)
        else:
            yield About("joints").skipped(f"{joint_states} is published only while the robot's graph runs")
        if profile.base:
            yield sensors.judge_odometry(node, setup, streams[profile.base.odometry])
            yield from _judge_base_bus(setup)
        yield from wiring.judge_listeners(node, profile)
        yield from wiring.judge_qos(node, streams, [profile.topics.commands, *wiring.driver_inputs(profile)])
        yield from wiring.judge_intruders(node, profile)


def _judge_base_bus(setup: RunSetup) -> Iterator[Finding]:
    if setup.real and (bus := base_bus(setup.profile, setup.domain, setup.namespace)):
        with contextlib.closing(bus):
            end = time.monotonic() + setup.seconds
            while (fault := bus.fault(time.monotonic_ns())) and time.monotonic() < end:
                time.sleep(0.02)
        yield About("base").error(fault, "check the base") if fault else About("base").ok("it is heard on its bus")


TOPICS = Check("topics", _check_topics, lambda setup: setup.has_robot, deadline=60)
