"""The `motion` node."""

from collections.abc import Callable

from predimem.core.messages import (
    ActionChunk,
    BaseCommand,
    BaseStatus,
    Command,
    DriverStatus,
    Episode,
    JointReading,
    LeaderReading,
    Lease,
    MotionState,
    SafetyState,
)
from predimem.motion.controller import MotionController
from predimem.motion.safety import SafetyMachine
from predimem.runtime.registry import find_robot_model, workspace_model
from predimem_robot.motion_services import SafetyServices, serve_takeover
from predimem_ros.heartbeat import NodeStatus
from predimem_ros.host import RealtimeHost, host
from predimem_ros.leading import leading
from predimem_ros.ports import Ports
from predimem_ros.process import Member, run_node


def build(member: Member) -> Callable[[], NodeStatus]:
    profile = member.profile
    period, leaders = profile.command_period, leading(member.options, profile)
    # A node is ready only when each of its inputs has a publisher.
    unheard = [ActionChunk] * leaders.always + [LeaderReading] * bool(leaders.refusal)
    if not member.options.hardware:
        controller = member.options.find_suite().actions.motion(profile, workspace_model(profile), leaders)
        inputs: list[type] = [kind for kind in controller.inputs if kind not in unheard]
        hosted = host(member, controller, Ports(member, inputs, [Command, MotionState]), period)
        if isinstance(controller, MotionController):
            serve_takeover(member.node, controller, hosted.now)
        return hosted.status
    model = find_robot_model(profile.robot_model)
    machine = SafetyMachine(profile, model, emulated=member.options.world == "emulated", leading=leaders)
    inputs = [kind for kind in machine.inputs if kind not in unheard]
    ports = Ports(member, inputs, [Command, Lease, BaseCommand, MotionState, SafetyState])
    ports.defer(JointReading, LeaderReading, DriverStatus, BaseStatus, Episode)
    SafetyServices(member, machine)
    serve_takeover(member.node, machine, member.now)
    member.graceful_exit.begin = lambda: machine.stop("motion is shutting down")
    member.graceful_exit.done = lambda: not machine.driving
    return RealtimeHost(member, machine, ports, period).status


def main() -> None:
    run_node("motion", build, urgent=True)


if __name__ == "__main__":
    main()
