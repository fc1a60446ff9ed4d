"""The `scripted_leader` node."""

from collections.abc import Callable
from dataclasses import replace

from rclpy.client import Client
from rclpy.task import Future
from std_srvs.srv import SetBool

from predimem.core.errors import InputError
from predimem.core.messages import LeaderReading, Subtask
from predimem_arena.experts.scripted_leader import ScriptedLeader
from predimem_arena.experts.scripted_takeover import Controls, ScriptedTakeover
from predimem_interfaces.srv import SetSubtask
from predimem_ros import graph, names
from predimem_ros.heartbeat import NodeStatus
from predimem_ros.host import LockstepHost, host
from predimem_ros.ports import Ports
from predimem_ros.process import Member, run_node


class TakeoverNode:
    """It asks the operator's own services, and its turn lasts until they have answered, so that a seed repeats."""

    def __init__(self, member: Member) -> None:
        node = member.node
        self._subtask = node.create_client(SetSubtask, names.SET_SUBTASK)
        self._takeover = node.create_client(SetBool, names.TAKE_OVER)
        self._unanswered, self._fault = 0, ""
        controls = Controls(
            set_subtask=lambda text: self._call(self._subtask, SetSubtask.Request(text=text)),
            take_over=lambda active: self._call(self._takeover, SetBool.Request(data=active)),
            say=node.get_logger().info,
        )
        operator = ScriptedTakeover(member.profile, controls)
        hosted = host(member, operator, Ports(member, operator.inputs, [LeaderReading]))
        if not isinstance(hosted, LockstepHost):
            raise InputError("the scripted leader takes over only in lockstep")
        self._host, hosted.waits = hosted, lambda: self._unanswered > 0

    def status(self) -> NodeStatus:
        status, served = self._host.status(), self._subtask.service_is_ready() and self._takeover.service_is_ready()
        return replace(status, ready=status.ready and served, fault=self._fault)

    def _call(self, client: Client, request: object) -> None:
        def answered(call: Future) -> None:
            # A takeover that is refused is asked for again.
            if (
                client is self._subtask
                and not call.result().success
                and call.result().message != "no episode is running"
            ):
                self._fault = f"the script cannot correct the subtask: {call.result().message}"
            self._unanswered -= 1
            self._host.end_turn()

        self._unanswered += 1
        client.call_async(request).add_done_callback(answered)


def build(member: Member) -> Callable[[], NodeStatus]:
    if member.options.world == "robot":
        raise InputError("the scripted leader reads the simulator's state, which a real robot lacks")
    if not member.options.teleoperate:
        return TakeoverNode(member).status
    leader = ScriptedLeader(member.profile)
    ports = Ports(member, leader.inputs, [LeaderReading, Subtask])
    return host(member, leader, ports, member.profile.command_period).status


def main() -> None:
    run_node(graph.SCRIPTED_LEADER, build)


if __name__ == "__main__":
    main()
