"""The `scripted_leader` node."""

from collections.abc import Callable

from predimem.core.errors import InputError
from predimem.core.messages import LeaderReading, Subtask
from predimem_arena.experts.scripted_leader import ScriptedLeader
from predimem_ros import graph
from predimem_ros.heartbeat import NodeStatus
from predimem_ros.host import host
from predimem_ros.ports import Ports
from predimem_ros.process import Member, run_node


def build(member: Member) -> Callable[[], NodeStatus]:
    if member.options.world == "robot":
        raise InputError("the scripted leader reads the simulator's state, which a real robot lacks")
    leader = ScriptedLeader(member.profile)
    ports = Ports(member, leader.inputs, [LeaderReading, Subtask])
    return host(member, leader, ports, member.profile.command_period).status


def main() -> None:
    run_node(graph.SCRIPTED_LEADER, build)


if __name__ == "__main__":
    main()
