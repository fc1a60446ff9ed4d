"""Demonstrations, one after another, on a graph that is brought up once."""

import contextlib
import queue
from collections.abc import Iterator, Mapping

from rclpy.executors import Executor
from rclpy.node import Node
from rich.console import Console

from predimem.core.errors import PrediMemError
from predimem.core.messages import DONE
from predimem.core.profile import load_profile
from predimem.data.recording.job import Job, Summary
from predimem.data.recording.keys import describe_keys
from predimem.monitor.result import EpisodeResult, Event
from predimem_cli.graph_run.episode import join_graph
from predimem_cli.graph_run.rollout import RobotTerminal
from predimem_cli.record.recorder_client import CLOSING, Desk
from predimem_ros.leading import leads_directly
from predimem_ros.options import GraphOptions
from predimem_ros.supervisor import Supervisor
from task_monitor import jogging
from task_monitor.client import TaskClient
from task_monitor.keys import Keyboard
from task_monitor.narration import describe_result

FOREVER = float("inf")
MAX_FAILURES = 5  # of the script, in a row
_STEP_IN = (b"S", b"T", b"R")  # a rollout's keys


class Session(RobotTerminal):
    """Args:
    job: None beside a recorder that something else has started.
    keys: The request of each key that works the recorder.
    """

    def __init__(  # noqa: PLR0913
        self,
        screen: Console,
        supervisor: Supervisor,
        node: Node,
        *,
        options: GraphOptions,
        job: Job | None,
        keys: Mapping[bytes, str],
    ) -> None:
        self._direct = job is not None and leads_directly(options, load_profile(options.profile))
        self._emulated = options.world == "emulated" and not self._direct
        super().__init__(screen, supervisor, node, options, emulated=self._emulated, tells=not self._direct)
        self.keyboard = Keyboard(self.operator, self._press)
        self.desk = Desk(node, screen)
        self.outcomes: dict[str, str] = {}  # the referee's, by episode
        self._node = node
        self._options = options
        self._job = job
        self._keys = keys
        self._typed: queue.SimpleQueue[str] = queue.SimpleQueue()
        self._episode = ""  # whose goal is under way
        self._relayed = self._briefed = ""

    @property
    def kept(self) -> list[Summary]:
        return [summary for summary in self.desk.episodes.values() if not summary.discarded]

    @property
    def leaving(self) -> bool:
        return super().wants_cancel()

    def greet(self) -> None:
        lines = [f"Keys, as capitals: {describe_keys(self._keys)}, Q quits."] if Keyboard.present() else []
        if self._direct:
            lines.append("The leaders command the followers directly: no key stops them, and no limit applies.")
        elif lines and (self._options.hardware or self._job is None):
            lines.append("A arms, H homes, C clears a fault. Space, or any other key, stops the robot.")
        if self._job is None:
            lines.append("No key stops leaders that command their followers directly.")
        lines += [f"{jogging.HELP}."] if self.leader else []
        if not (Keyboard.present() or self._scripted):
            lines.append("There is no terminal for keys: use a pedal, or the services under /predimem/record.")
        for line in lines:
            self._console.print(line, soft_wrap=True)

    def run(self, episodes: int | None) -> None:
        def enough() -> bool:
            return self.leaving or (episodes is not None and len(self.kept) >= episodes)

        if self._job and self._job.follows:
            with contextlib.closing(TaskClient(self._node)) as client:
                executor = self._node.executor
                while not enough():
                    self._demonstrate(client, executor, self._job.name)
        else:
            self.desk.wait(enough, self, FOREVER)
            if self.desk.recording:
                self.desk.ask("stop")
                self.desk.wait(lambda: not self.desk.recording, self, CLOSING)
        if self.fault:
            raise PrediMemError(self.fault)

    def waiting(self) -> None:
        super().waiting()
        while not self._typed.empty():
            self.desk.ask(self._typed.get())
        status = self.desk.status
        if status is None:
            return
        self.restarts = self.restarts or not status.blocker
        if status.recording and self._episode and not self._scripted and status.subtask != self._relayed:
            self._relayed = status.subtask
            self.operator.set_subtask(status.subtask)  # the referee judges after `done`
        if not status.recording and status.episode != self._briefed:
            self._briefed = status.episode
            for line in status.briefing:
                self._console.print(line, style="bold", soft_wrap=True)

    def wants_cancel(self) -> bool:
        stopped = self.desk.episodes.get(self._episode)
        return self.leaving or bool(stopped and DONE not in stopped.subtasks)

    def happened(self, event: Event) -> None:
        if event.kind != "subtask":  # the desk tells those
            super().happened(event)

    @property
    def _scripted(self) -> bool:
        return self._options.leader == "scripted"

    def _press(self, typed: bytes) -> bool:
        if typed in self._keys:
            self._typed.put(self._keys[typed])
        elif typed in _STEP_IN:
            self.operator.stop()  # as any unlisted key does
        else:
            return bool(self.leader and self.leader.press(typed))
        return True

    def _demonstrate(self, client: TaskClient, executor: Executor, task: str) -> None:
        desk = self.desk
        desk.wait_until_ready(self)
        if not self._scripted:
            desk.wait(lambda: self.leaving or bool(desk.status and desk.status.wanted), self, FOREVER)
        if self.leaving or desk.status is None:
            return
        name = self._episode = desk.status.episode
        self._relayed = ""
        if self._arming:  # to ask for an episode undoes a stop, and the script asks nobody
            self._arming.wanted = not (self._scripted and self._arming.stopped)
        executor.add_node(self._node)  # the client's, from which the desk has taken it
        result = client.run(task, desk.status.seed or 0, None, self)
        self._episode = ""
        if result.episode and not desk.wait(lambda: name in desk.episodes or self._gone(name), self, CLOSING):
            raise PrediMemError(f"the recorder did not finish {name}; see its log")
        self._judge(name, result)

    def _gone(self, name: str) -> bool:
        """Whether the recorder has passed the episode by, as one that was restarted does."""
        status = self.desk.status
        return bool(status and not status.recording and (status.episode != name or status.warning))

    def _judge(self, name: str, result: EpisodeResult) -> None:
        self.outcomes[name] = result.outcome
        if result.outcome != "cancelled":
            self._console.print(describe_result(result), style="green" if result.success else "red", soft_wrap=True)
        summary = self.desk.episodes.get(name)
        if self._scripted and summary and (summary.cut_short or not result.success):
            self.desk.ask("discard")
            self.desk.wait(lambda: self.desk.episodes[name].discarded, self, CLOSING)
        if self._scripted and summary and summary.cut_short:
            raise PrediMemError(f"{name} was cut short: {summary.cut_short}")
        recent = list(self.outcomes.values())[-MAX_FAILURES:]
        if self._scripted and len(recent) == MAX_FAILURES and "success" not in recent:
            raise PrediMemError(f"the script failed {MAX_FAILURES} times in a row; try the task with `predimem eval`")


@contextlib.contextmanager
def open_session(  # noqa: PLR0913
    supervisor: Supervisor,
    domain: int,
    screen: Console,
    *,
    options: GraphOptions,
    job: Job | None,
    keys: Mapping[bytes, str],
) -> Iterator[Session]:
    with contextlib.ExitStack() as stack:
        node = stack.enter_context(join_graph(domain, controls=options.hardware or job is None))
        session = Session(screen, supervisor, node, options=options, job=job, keys=keys)
        stack.enter_context(session.catching_signals())
        stack.enter_context(supervisor)
        stack.callback(session.operator.stop)
        stack.enter_context(session.keyboard)
        session.greet()
        if session.view:
            stack.enter_context(session.view)
        stack.enter_context(session.desk)
        yield session
