"""The real robot's graph as real processes, in a private ROS domain, with stand-ins for the hardware."""

import contextlib
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.task import Future

from aloha_bringup import robot
from aloha_bringup.graph_plan import LOGS, claim_folder
from aloha_bringup.nodes import node_specs
from predimem.core.errors import PrediMemError
from predimem.core.messages import Safety
from predimem.core.profile import Profile
from predimem.core.units import SECOND
from predimem_bench.robot import violation_checker
from predimem_bench.robot.stand_in import StandIn, StandInTables
from predimem_interfaces.action import RunTask
from predimem_interfaces.msg import Episode, Heartbeat
from predimem_ros import graph, names, network, shared_memory
from predimem_ros.channels import BEST_EFFORT
from predimem_ros.domain import private_domain
from predimem_ros.session import NODE_ENVIRONMENT, GraphSession
from task_monitor.operator import Operator

PATIENCE = 60.0  # seconds; a node may be restarting on a busy machine
POLL = 0.02
ASK_AGAIN = 0.3
_HERE = "predimem_bench.robot"


class LiveRobot(contextlib.ExitStack):
    session: GraphSession
    node: Node

    def __init__(self, folder: Path, profile: Profile) -> None:
        super().__init__()
        claim_folder(folder)
        self.profile, self.tables = profile, StandInTables(folder)
        self.tables.profile.write_text(profile.model_dump_json(), encoding="utf-8")
        self.beats: dict[str, Heartbeat] = {}
        self.episode = Episode()
        self._folder = folder
        self._goal: tuple[str, int, Future] | None = None  # its instruction, the monitor's process, and its handle
        self._result: Future | None = None
        self._asked = 0.0

    def __enter__(self) -> "LiveRobot":
        with contextlib.ExitStack() as undo:
            undo.push(self)
            self.domain = self.enter_context(private_domain())
            environment = network.environment(self.domain) | NODE_ENVIRONMENT | shared_memory.image_transport()
            environment["ROS_LOG_DIR"] = str(self._folder / LOGS)
            self.arms = self.enter_context(StandIn(f"{_HERE}.arms_process", self._folder, environment))
            self.sensors = self.enter_context(StandIn(f"{_HERE}.sensors_process", self._folder, environment))
            self._start_graph()
            undo.pop_all()
        return self

    def _start_graph(self) -> None:
        path = str(self.tables.profile)
        plan = robot.prepare(planner="none", policy="idle", memory="keyframes", profile=path, emulate=False)
        options = plan.recorded_in(self._folder).model_copy(update={"policy_cameras": "*"})
        self.epoch = options.epoch
        nodes = [
            replace(spec, module=f"{_HERE}.policy_process") if spec.name == "predimem_s1" else spec
            for spec in node_specs(options)
        ]
        self.session = self.enter_context(GraphSession(nodes, self._folder / LOGS, self.domain))
        self.node = self.session.join("bench")
        self.operator = Operator(self.node)
        self._action = ActionClient(self.node, RunTask, names.RUN_TASK)
        self.callback(self._action.destroy)
        self.node.create_subscription(Heartbeat, names.HEARTBEAT, self._hear, BEST_EFFORT)
        self.node.create_subscription(Episode, "/predimem/episode", lambda word: setattr(self, "episode", word), 1)

    @property
    def has_priority(self) -> bool:
        return os.sched_getscheduler(self.session.processes["motion"].pid) == os.SCHED_FIFO

    def pause(self, seconds: float) -> None:
        end = time.monotonic() + seconds
        while (left := end - time.monotonic()) > 0:
            self.node.executor.spin_once(left)

    def until(self, condition: Callable[[], object], patience: float = PATIENCE) -> bool:
        end = time.monotonic() + patience
        while not condition():
            if time.monotonic() > end:
                return False
            self.pause(POLL)
        return True

    def operate(self, instruction: str) -> None:
        """Does as an operator would until the robot moves under this instruction."""
        began = time.monotonic_ns()
        if not self.until(lambda: self._attend(instruction) and self._last_motion(arms_only=True) > began):
            raise PrediMemError(f"the robot could not be started: {self.operator.word}; see {self._folder}")

    def end_episode(self) -> None:
        if self._goal and self._goal[2].done() and self._goal[2].result().accepted:
            self._goal[2].result().cancel_goal_async()
            self.until(lambda: not self._episode_runs())
        self.until(lambda: self.operator.state != Safety.ARMED)

    def still_for(self) -> float:
        """Seconds since the arms or the base were last told to move."""
        return (time.monotonic_ns() - self._last_motion()) / SECOND

    def counter(self, node: str, key: str) -> int:
        return next((int(pair.value) for pair in self.beats.get(node, Heartbeat()).counters if pair.key == key), 0)

    def violations(self, arms_from: int = 0, base_from: int = 0) -> list[str]:
        arms, base = self.tables.arms.read(arms_from), self.tables.base.read(base_from)
        return violation_checker.judge_arms(arms, self.profile) + violation_checker.judge_base(base, self.profile)

    @contextlib.contextmanager
    def recording(self) -> Iterator[list[str]]:
        """Gives a list, which on leaving has the violations that happened meanwhile."""
        found: list[str] = []
        marks = max(0, len(self.tables.arms) - 1), len(self.tables.base)
        yield found
        found += self.violations(*marks)

    def _last_motion(self, *, arms_only: bool = False) -> float:
        base = self.tables.base.read(-200)
        return violation_checker.last_motion(
            self.tables.arms.read(-300), base[:0] if arms_only else base, time.monotonic_ns()
        )

    def _attend(self, instruction: str) -> bool:
        """Returns whether the robot is armed, and its episode under way."""
        self.session.forget_exits()
        self.session.tend()
        state = self.operator.state
        if self._episode_runs() and self._goal and self._goal[0] != instruction:
            self.end_episode()
        elif state == Safety.ARMED and self._episode_runs():
            return True
        elif time.monotonic() - self._asked > ASK_AGAIN:
            if state == Safety.FAULT or self.operator.can_arm:
                self._asked = time.monotonic()
                self.operator.ask("clear" if state == Safety.FAULT else "arm")
            elif state == Safety.ARMED and self._action.server_is_ready():
                self._asked, self._result = time.monotonic(), None
                goal = RunTask.Goal(task=instruction, time_limit=graph.MAX_TIME_LIMIT)
                self._goal = (instruction, self._monitor(), self._action.send_goal_async(goal))
        return False

    def _episode_runs(self) -> bool:
        if self._goal is None or self._goal[1] != self._monitor():
            return False
        sent = self._goal[2]
        if not sent.done():
            return time.monotonic() - self._asked < 10 * ASK_AGAIN
        if sent.result().accepted and self._result is None:
            self._result = sent.result().get_result_async()
        return self._result is not None and not self._result.done()

    def _monitor(self) -> int:
        return self.session.processes[graph.MONITOR].pid

    def _hear(self, beat: Heartbeat) -> None:
        self.beats[beat.node] = beat
