"""The `predimem_s2` node."""

from collections.abc import Callable
from pathlib import Path

from predimem.core.errors import InputError
from predimem.core.messages import Subtask
from predimem.core.urls import is_address
from predimem.core.usage import counting
from predimem.planner.chat.briefing import OfferedPlanner
from predimem.runtime.registry import find_planner
from predimem.runtime.schedule import server_timeout
from predimem.runtime.trace import PLANNER, TraceWriter
from predimem.runtime.warm_up import warm_up_planner
from predimem_ros.heartbeat import NodeStatus
from predimem_ros.host import host_model
from predimem_ros.memory_client import MemoryClient
from predimem_ros.process import Member, run_node


def build(member: Member) -> Callable[[], NodeStatus]:
    options, timeouts, suite = member.options, member.profile.timeouts, member.options.find_suite()
    source = find_planner(options.planner, suite, server_timeout(timeouts) if options.lockstep else None)
    info = source.info
    suite.planner_cameras(info, member.profile)
    if info.spec.capped(options.memory_capacity) != member.settings.spec:
        raise InputError(f"the planner {info.name} reads a memory of {info.spec}; set the memory_* parameters to match")
    # In lockstep a failed call would change the episode, so it outlasts a restart of memory_bank.
    memory = MemoryClient(member.node, timeouts.recovery if options.lockstep else timeouts.subtask / 2)
    planner = OfferedPlanner(source.load(), options.subtasks.splitlines()) if source.briefed else source.load()
    planner, loop = suite.fit_planner(planner, info), suite.actions.planner_loop
    # A server may be starting, or be the wrong one.
    if not options.lockstep or is_address(options.planner):
        warm_up_planner(planner, member.profile, info.spec)
    log = TraceWriter(Path(options.journals), PLANNER) if options.journals else None
    return host_model(
        member, lambda caller: loop(planner, memory, caller, log), Subtask, options.planner_latency
    ).status


def main() -> None:
    with counting(print):  # under `ros2 launch`, no command of ours counts
        run_node("predimem_s2", build)


if __name__ == "__main__":
    main()
