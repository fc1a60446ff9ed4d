"""The `task_monitor` node."""

from collections.abc import Callable
from pathlib import Path

from rclpy.qos import DurabilityPolicy, QoSProfile
from std_msgs.msg import String

from predimem.core import marks
from predimem.core.errors import RefusedError
from predimem.core.messages import Bank, Episode, PlannerProblem, PolicyProblem, SimState, Subtask
from predimem.core.namespace import relative
from predimem.monitor.monitor import Monitor
from predimem.runtime.registry import find_policy
from predimem.runtime.suite import ShadowOracle
from predimem.runtime.trace import ORACLE, TraceWriter
from predimem_interfaces.srv import SetSubtask
from predimem_ros import graph, names
from predimem_ros.heartbeat import NodeStatus
from predimem_ros.host import ComponentHost, LockstepHost, host
from predimem_ros.ports import Ports
from predimem_ros.process import Member, run_node
from task_monitor.server import TaskServer

MARK_HISTORY = 64


def build(member: Member) -> Callable[[], NodeStatus]:
    options, suite = member.options, member.options.find_suite()
    patience = 0 if options.lockstep else member.profile.timeouts.recovery
    monitor, real = Monitor(teleoperated=options.teleoperate, patience=patience), options.real_scene
    absent: dict[type, bool] = {
        SimState: real,
        Subtask: options.teleoperate and options.leader != "scripted",
        **dict.fromkeys((Bank, PlannerProblem, PolicyProblem), options.teleoperate),
    }
    hosted = host(member, monitor, Ports(member, [kind for kind in monitor.inputs if not absent.get(kind)], [Episode]))
    _serve_subtasks(member, monitor, hosted)
    if isinstance(hosted, LockstepHost):
        # An episode's first tick may overtake the answer to its reset.
        hosted.admits = lambda episode: monitor.run is not None and monitor.run.goal.episode == episode
    if options.journals and not options.teleoperate and (oracle := suite.shadow_oracle()):
        monitor.on_state = _writing(oracle, TraceWriter(Path(options.journals), ORACLE))
    TaskServer(member, monitor, hosted, None if real else suite.referee)
    return hosted.status


def _writing(oracle: ShadowOracle, write: TraceWriter) -> Callable[[SimState, float], None]:
    """Keeps the oracle's trace of each episode beside its journal."""

    def hear(state: SimState, seconds: float) -> None:
        for record in oracle(state, seconds):
            write(state.episode, record)

    return hear


def _serve_subtasks(member: Member, monitor: Monitor, host: ComponentHost) -> None:
    """The operator's subtasks coming in, and the marks for a recorder going out."""
    kept = QoSProfile(depth=MARK_HISTORY, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    publisher = member.node.create_publisher(String, relative(marks.TOPIC), kept)
    monitor.mark = lambda mark: publisher.publish(String(data=mark.model_dump_json()))
    options, suite = member.options, member.options.find_suite()
    policy = None if options.teleoperate or options.peer else find_policy(options.policy, member.profile, suite)
    monitor.vocabulary_of = lambda task: suite.vocabulary(task, policy).or_else(options.subtasks.splitlines())

    def serve(request: SetSubtask.Request, _: SetSubtask.Response) -> SetSubtask.Response:
        try:
            text = monitor.set_subtask(request.text, max(host.now(), monitor.run.started if monitor.run else 0))
        except RefusedError as error:
            return SetSubtask.Response(success=False, message=str(error))
        host.poke()
        return SetSubtask.Response(success=True, message=text)

    member.node.create_service(SetSubtask, names.SET_SUBTASK, serve)


def main() -> None:
    run_node(graph.MONITOR, build)


if __name__ == "__main__":
    main()
