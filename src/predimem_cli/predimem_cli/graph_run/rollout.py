"""The robot's graph under a terminal: its keys, its safety state, and one episode."""

import contextlib
import math
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rich.console import Console

from aloha_bringup import simulation
from aloha_bringup.teleoperation import check_leader
from predimem.core.errors import InputError
from predimem.core.messages import Safety
from predimem.core.profile import load_profile
from predimem.data.recording.job import Job
from predimem.monitor.result import EpisodeResult, with_problem
from predimem_cli.graph_run.episode import Terminal, join_graph
from predimem_cli.graph_run.outcome import storing_faults
from predimem_cli.graph_run.scene import SceneView
from predimem_cli.record.rollouts import recorder_nodes, recording
from predimem_interfaces.msg import Heartbeat
from predimem_ros import graph, names
from predimem_ros.channels import BEST_EFFORT
from predimem_ros.domain import private_domain
from predimem_ros.options import GraphOptions
from predimem_ros.supervisor import Supervisor
from task_monitor import jogging
from task_monitor.client import POLL, TaskClient
from task_monitor.keys import HELP, STEP_IN, Keyboard
from task_monitor.operator import Operator
from task_monitor.self_arming import SelfArming


@dataclass(frozen=True)
class Rollout:
    result: EpisodeResult
    signal: int  # that ended it, or 0


class RobotTerminal(Terminal):
    """Arms emulated arms once, by itself. With nobody at the keys to clear a fault on those, it gives up."""

    def __init__(  # noqa: PLR0913
        self,
        console: Console,
        supervisor: Supervisor,
        node: Node,
        options: GraphOptions,
        *,
        emulated: bool,
        tells: bool = True,
    ) -> None:
        super().__init__(console, supervisor)
        tell = partial(console.print, style="magenta", soft_wrap=True)
        self.operator = Operator(node, tell) if tells else Operator(node)
        self.leader = leader = jogging.KeyboardLeader(node, options) if options.leader == "keyboard" else None
        self.keyboard = Keyboard(self.operator, leader.press if leader else None)
        self.view = SceneView(leader, console) if leader else None
        self.fault = ""
        self._arming = SelfArming(node, self.operator) if emulated else None
        self._unattended = emulated and not Keyboard.present()
        self._naming = load_profile(options.profile).timeouts.heartbeat if emulated else 0.0
        self._faulted = math.inf

    def waiting(self) -> None:
        super().waiting()
        self.keyboard.serve()
        if self.view:
            self.view.show(self.keyboard.typing)
        word = self.operator.word
        if self.signal:
            self.operator.stop()
        elif self._arming:
            self._arming.step()
        if self._unattended and word:
            now = time.monotonic()
            self._faulted = min(self._faulted, now) if word.state == Safety.FAULT else math.inf
            if now - self._faulted > self._naming:  # by then it names the node whose death it was
                self.fault = word.reason

    def wants_cancel(self) -> bool:
        return super().wants_cancel() or self.keyboard.quit or bool(self.fault)

    def _stop(self, number: int, frame: object) -> None:
        self.operator.stop()
        super()._stop(number, frame)


def with_keyboard_leader(plan: simulation.Plan) -> simulation.Plan:
    options = plan.options.model_copy(update={"leader": "keyboard"})
    check_leader(options)
    if options.role != "both" or not Keyboard.present():
        raise InputError("the keyboard leader needs a terminal, and the whole graph on this machine")
    return replace(plan, options=options)


def run_rollout(  # noqa: PLR0913
    plan: simulation.Plan,
    *,
    task: str,
    seed: int,
    time_limit: float | None,
    folder: Path,
    domain: int | None,
    screen: Console,
    record: Job | None = None,
) -> Rollout:
    """Starts the graph, runs one episode, and shuts down. `folder` must have been claimed."""
    emulated = plan.options.world == "emulated"
    with (
        storing_faults((task, seed), plan.method, folder),
        _bring_up(plan, folder, domain, screen, emulated=emulated, record=record) as (node, terminal),
    ):
        with recording(record, node, screen, terminal), contextlib.closing(TaskClient(node)) as client:
            result = client.run(task, seed, time_limit, terminal)
        if terminal.fault and result.outcome == "cancelled":
            reason = with_problem(terminal.fault, result.events)
            result = result.model_copy(update={"outcome": "fault", "reason": reason})
        return Rollout(result, terminal.signal)


def stand_by(
    plan: simulation.Plan, *, folder: Path, domain: int | None, screen: Console, record: Job | None = None
) -> int:
    """Keeps this machine's nodes running for goals from elsewhere. Returns the signal that ended it, or 0."""
    with (
        _bring_up(plan, folder, domain, screen, emulated=False, record=record) as (node, terminal),
        recording(record, node, screen, terminal),
    ):
        executor, started = SingleThreadedExecutor(context=node.context), time.monotonic()
        executor.add_node(node)
        if plan.options.role == "gpu":
            _report_link(node, screen)
        while not terminal.wants_cancel():
            executor.spin_once(POLL)
            terminal.restarts = time.monotonic() - started > 10
            terminal.waiting()
        return terminal.signal


def _report_link(node: Node, screen: Console) -> None:
    told = [""]

    def hear(beat: Heartbeat) -> None:
        line = "connected to the robot" if beat.ready else beat.warning
        if beat.node == "gpu_link" and line not in ("", told[0]):
            told[0] = line
            screen.print(line, soft_wrap=True)

    node.create_subscription(Heartbeat, names.HEARTBEAT, hear, BEST_EFFORT)


@contextlib.contextmanager
def _bring_up(  # noqa: PLR0913
    plan: simulation.Plan, folder: Path, domain: int | None, screen: Console, *, emulated: bool, record: Job | None
) -> Iterator[tuple[Node, RobotTerminal]]:
    options = plan.recorded_in(folder, bags=bool(record))
    with contextlib.ExitStack() as stack:
        if domain is None:
            domain = stack.enter_context(private_domain()) if options.world != "robot" else usual_domain()
        models = f"planner {plan.method.planner}, policy {plan.method.policy}"
        screen.print(f"{plan.method.profile}, {models}, ROS domain {domain}", style="dim", soft_wrap=True)
        nodes = (*graph.nodes(options), *recorder_nodes(record, options, folder))
        supervisor = Supervisor(nodes, options, folder / simulation.LOGS, domain)
        node = stack.enter_context(join_graph(domain, controls=options.hardware))
        terminal = RobotTerminal(screen, supervisor, node, options, emulated=emulated)
        stack.enter_context(terminal.catching_signals())
        stack.enter_context(supervisor)
        stack.callback(terminal.operator.stop)
        if options.role != "gpu":
            stack.enter_context(terminal.keyboard)
            if Keyboard.present():
                screen.print(HELP if options.hardware else f"Keys, as capitals: Q quits. {STEP_IN}", soft_wrap=True)
            elif not emulated:
                screen.print("There is no terminal for keys: arm with the service /predimem/arm.", soft_wrap=True)
        if terminal.view:
            screen.print(f"After T: {jogging.HELP}.", soft_wrap=True, markup=False)
            stack.enter_context(terminal.view)
        yield node, terminal


def usual_domain() -> int:
    """That of the lab's cameras and base."""
    text = os.environ.get("ROS_DOMAIN_ID", "").strip() or "0"
    if not text.isdecimal() or int(text) > simulation.MAX_DOMAIN:
        raise InputError(f"ROS_DOMAIN_ID must be from 0 to {simulation.MAX_DOMAIN}, and is {text!r}")
    return int(text)
