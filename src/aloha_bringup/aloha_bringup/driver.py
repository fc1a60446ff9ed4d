"""The `driver` node: the gate, over our CAN driver or over AgileX's."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import can
import numpy as np
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from aloha_bringup.agilex_arm import TopicArm
from aloha_bringup.arm_diagnostics import publish_diagnostics
from aloha_bringup.control.live_description import LiveDescription
from piper_driver.arm import LeaderArm, PiperArm
from piper_driver.buses import open_bus, sole_driver
from predimem.core.errors import InputError, RefusedError
from predimem.core.hardware import PER_ARM, ArmSpec, DriverSpec
from predimem.core.messages import Command, DriverStatus, JointReading
from predimem.core.units import Array, to_ns
from predimem.runtime.registry import find_robot_model
from predimem_robot.gate import ArmLink, Gate
from predimem_ros import convert, graph, names
from predimem_ros.channels import SENSOR, Channel, all_channels
from predimem_ros.heartbeat import NodeStatus
from predimem_ros.host import RealtimeHost
from predimem_ros.ports import Ports
from predimem_ros.process import Member, run_node


def build(member: Member) -> Callable[[], NodeStatus]:
    profile, emulated = member.profile, member.options.world == "emulated"
    if profile.driver is None or not member.options.hardware:
        raise InputError("the driver needs a profile with a driver, and the parameter world:=robot or emulated")
    model = find_robot_model(profile.robot_model)
    link = _can_arm if profile.driver.kind == "piper" else _topic_arm
    arms = [link(member, arm, profile.driver) for arm in profile.arms]
    gate = Gate(arms, profile, model, emulated=emulated)
    ports = Ports(member, gate.inputs, [JointReading, DriverStatus], channels=_channels(member))
    hosted = RealtimeHost(member, gate, ports, profile.command_period)
    if on_can := [arm for arm in arms if isinstance(arm, PiperArm)]:
        publish_diagnostics(member, on_can)
    if member.options.leader == "arms" or not emulated:
        hosted.after_step = _leader_publisher(member, [arm.leader for arm in on_can])
    member.node.create_service(Trigger, names.POWER_OFF, lambda *_: _power_off(gate, member.now()))
    LiveDescription(member, lambda: gate.firmware)
    # It outlasts `motion`, which brakes through it.
    member.graceful_exit.done = lambda: not gate.driving
    return hosted.status


def _power_off(gate: Gate, now: int) -> Trigger.Response:
    try:
        gate.power_off(now)
    except RefusedError as error:
        return Trigger.Response(success=False, message=str(error))
    return Trigger.Response(success=True, message="the arms are told to power off")


def _can_arm(member: Member, arm: ArmSpec, driver: DriverSpec) -> ArmLink:
    emulated, stack = "emulated" in (member.options.world, driver.interface), member.graceful_exit.stack

    def plug(channel: str) -> can.BusABC:
        if not emulated:
            stack.enter_context(sole_driver(channel))
        return stack.enter_context(open_bus(channel, driver, emulated=emulated, namespace=member.options.namespace))

    bus, leader_bus = plug(str(arm.can)), plug(arm.leader_can) if arm.leader_can else None
    return PiperArm(arm.name, bus, driver, to_ns(member.profile.timeouts.feedback), leader_bus)


def _topic_arm(member: Member, spec: ArmSpec, driver: DriverSpec) -> ArmLink:
    publisher = member.node.create_publisher(JointState, spec.commands, 1)

    def publish(targets: Array) -> None:
        publisher.publish(convert.joints_to_ros(driver.joint_names, JointReading(member.now(), targets)))

    def hear(state: JointState) -> None:
        try:
            arm.hear(convert.full_joints_from_ros(driver.joint_names, state), member.now())
        except convert.MalformedError as error:
            arm.problem = f"{spec.states}: {error}; check driver.joint_names, and that it has its gripper"

    arm = TopicArm(spec.name, str(spec.states), to_ns(member.profile.timeouts.feedback), publish)
    member.node.create_subscription(JointState, spec.states, hear, SENSOR)
    return arm


def _channels(member: Member) -> list[Channel]:
    """Under ros2_control the driver speaks to the hardware plugin. Otherwise it stands in for the controllers."""
    channels, joints = all_channels(member.profile), member.profile.joint_names
    if not member.options.ros2_control:
        return channels

    def read(state: JointState) -> Command:
        return Command(convert.joints_from_ros(joints, state).positions)

    changes: dict[type, Callable[[Channel], Channel]] = {
        JointReading: partial(replace, topic=names.HARDWARE_STATES),
        Command: partial(replace, topic=names.HARDWARE_COMMANDS, ros_type=JointState, from_ros=read),
    }
    return [changes[channel.kind](channel) if channel.kind in changes else channel for channel in channels]


def _leader_publisher(member: Member, leaders: list[LeaderArm]) -> Callable[[], None]:
    """Publishes, under their followers' joint names, the leaders that have moved."""
    publisher = member.node.create_publisher(JointState, names.LEADER_STATES, 1)
    joints = np.array(member.profile.joint_names).reshape(-1, PER_ARM)
    told = [leader.heard for leader in leaders]

    def publish() -> None:
        moved = [i for i, leader in enumerate(leaders) if leader.heard != told[i] and leader.known]
        if moved:
            told[:] = [leader.heard for leader in leaders]
            reading = JointReading(max(told), np.concatenate([leaders[i].positions for i in moved]))
            publisher.publish(convert.joints_to_ros(joints[moved].ravel().tolist(), reading))

    return publish


def main() -> None:
    run_node(graph.DRIVER, build, urgent=True)


if __name__ == "__main__":
    main()
