"""The `task_monitor` node."""

from collections.abc import Callable
from pathlib import Path

from predimem.core.messages import Bank, Episode, PlannerProblem, PolicyProblem, SimState, Subtask
from predimem.monitor.monitor import Monitor
from predimem.runtime.suite import ShadowOracle
from predimem.runtime.trace import ORACLE, TraceWriter
from predimem_ros import graph
from predimem_ros.heartbeat import Status
from predimem_ros.host import LockstepHost, host
from predimem_ros.ports import Ports
from predimem_ros.process import Member, run_node
from task_monitor.server import TaskServer
from task_monitor.subtasks import serve_subtasks


def build(member: Member) -> Callable[[], Status]:
    options, suite = member.options, member.options.find_suite()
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
    if options.journals and not options.teleoperate and (oracle := suite.shadow_oracle()):
        monitor.witness = _writing(oracle, TraceWriter(Path(options.journals), ORACLE))
    TaskServer(member, monitor, hosted, None if real else suite.referee)
    return hosted.status


def _writing(oracle: ShadowOracle, write: TraceWriter) -> Callable[[SimState, float], None]:
    """Keeps the oracle's trace of each episode beside its journal."""

    def hear(state: SimState, seconds: float) -> None:
        for record in oracle(state, seconds):
            write(state.episode, record)

    return hear


def main() -> None:
    run_node(graph.MONITOR, build)


if __name__ == "__main__":
    main()
