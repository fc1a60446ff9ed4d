"""The `motion` node."""

from collections.abc import Callable

from predimem.messages import Command, MotionState
from predimem.motion.controller import MotionController
from predimem_ros.heart import Status
from predimem_ros.host import host
from predimem_ros.ports import Ports
from predimem_ros.process import Member, run_node


def build(member: Member) -> Callable[[], Status]:
    controller = MotionController(member.profile)
    ports = Ports(member, controller.inputs, [Command, MotionState])
    return host(member, controller, ports, member.profile.command_period).status


def main() -> None:
    run_node("motion", build)


if __name__ == "__main__":
    main()
