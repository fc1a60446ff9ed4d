"""The `task_monitor` node."""

from collections.abc import Callable
from pathlib import Path

from predimem.core.messages import Bank, Episode, PlannerProblem, PolicyProblem, SimState, Subtask
from predimem.monitor.monitor import Monitor
from predimem_ros import graph
from predimem_ros.heartbeat import Status
from predimem_ros.host import LockstepHost, host
from predimem_ros.ports import Ports
from predimem_ros.process import Member, run_node
from task_monitor.server import TaskServer
from task_monitor.subtasks import serve_subtasks


def build(member: Member) -> Callable[[], Status]:
    options = member.options
    patience = 0 if options.lockstep else member.profile.timeouts.recovery
    monitor, real = Monitor(teleoperated=options.teleoperate, patience=patience), options.real_scene
    absent: dict[type, bool] = {
        SimState: real,
        Subtask: options.teleoperate and options.leader != "scripted",
        **dict.fromkeys((Bank, PlannerProblem, PolicyProblem), options.teleoperate),
    }
    hosted = host(member, monitor, Ports(member, [kind for kind in monitor.inputs if not absent.get(kind)], [Episode]))
    serve_subtasks(member, monitor, hosted)
    if isinstance(hosted, LockstepHost):
        # An episode's first tick may overtake the answer to its reset.
        hosted.admits = lambda episode: monitor.run is not None and monitor.run.goal.episode == episode
    if real:
        TaskServer(member, monitor, hosted, None)
    elif options.protocol:
        from predimem_official.world import OfficialReferee

        TaskServer(member, monitor, hosted, OfficialReferee)
    else:
        from predimem_arena.experts.shadow_oracle import witness_into
        from predimem_arena.scoring.referee import ArenaReferee

        if options.journals and not options.teleoperate:
            monitor.witness = witness_into(Path(options.journals))
        TaskServer(member, monitor, hosted, ArenaReferee)
    return hosted.status


def main() -> None:
    run_node(graph.MONITOR, build)


if __name__ == "__main__":
    main()
