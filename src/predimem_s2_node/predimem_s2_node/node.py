"""The `predimem_s2` node."""

from collections.abc import Callable
from pathlib import Path

from predimem.core.errors import InputError
from predimem.core.messages import Subtask
from predimem.core.protocols import Planner
from predimem.core.urls import is_address
from predimem.planner.chat.address import parse_address
from predimem.planner.chat.planner import TIMEOUT, ChatPlanner
from predimem.runtime.planner_loop import PlannerLoop
from predimem.runtime.schedule import server_timeout
from predimem.runtime.trace import PLANNER, TraceWriter
from predimem.runtime.warm_up import warm_up_planner
from predimem_arena.models import describe_planner, load_planner
from predimem_official.loops import WaitedPlannerLoop
from predimem_official.models import cameras_for, fit_planner
from predimem_ros.heartbeat import Status
from predimem_ros.host import host_model
from predimem_ros.memory_client import MemoryClient
from predimem_ros.process import Member, run_node


def build(member: Member) -> Callable[[], Status]:
    options, timeouts = member.options, member.profile.timeouts
    info = describe_planner(options.planner)
    cameras = cameras_for(info) if options.protocol else info.cameras
    member.profile.require_cameras(cameras, f"the planner {info.name}")
    if info.spec.capped(options.memory_capacity) != member.settings.spec:
        raise InputError(f"the planner {info.name} reads a memory of {info.spec}; set the memory_* parameters to match")
    # In lockstep a failed call would change the episode, so it outlasts a restart of memory_bank.
    memory = MemoryClient(member.node, timeouts.recovery if options.lockstep else timeouts.subtask / 2)
    planner: Planner
    if options.lockstep and is_address(options.planner):
        planner = ChatPlanner(parse_address(options.planner), server_timeout(TIMEOUT, timeouts))
    else:
        planner = load_planner(options.planner)
    loop = PlannerLoop
    if options.protocol:
        planner, loop = fit_planner(planner, info), WaitedPlannerLoop
    # A server may be starting, or be the wrong one.
    if not options.lockstep or is_address(options.planner):
        warm_up_planner(planner, member.profile, info.spec)
    log = TraceWriter(Path(options.journals), PLANNER) if options.journals else None
    return host_model(
        member, lambda caller: loop(planner, memory, caller, log), Subtask, options.planner_latency
    ).status


def main() -> None:
    run_node("predimem_s2", build)


if __name__ == "__main__":
    main()
