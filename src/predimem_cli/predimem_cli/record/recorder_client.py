"""The recorder on a terminal: what it says, and the way to ask things of it."""

import contextlib
import time
from collections.abc import Callable
from functools import partial

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from rclpy.task import Future
from rich.console import Console
from rich.live import Live
from rich.text import Text
from std_msgs.msg import String
from std_srvs.srv import Trigger

from predimem.core.errors import PrediMemError
from predimem.data.recording.job import REQUESTS, STATUS_TOPIC, Status, Summary, service
from predimem.data.recording.status_text import describe_status, describe_summary
from predimem_ros import graph
from task_monitor.client import POLL, Watcher

PLAIN_EVERY = 5.0  # seconds between lines of status, where they cannot be drawn in place
CLOSING = 60.0  # seconds that a bag may take to be finished


class Desk(contextlib.ExitStack):
    """Nothing but `wait` blocks, and otherwise whoever owns `node` spins it."""

    def __init__(self, node: Node, screen: Console) -> None:
        super().__init__()
        self.status: Status | None = None
        self.episodes: dict[str, Summary] = {}
        self._node = node
        self._screen = screen
        self._live = Live(console=screen, auto_refresh=False, transient=True) if screen.is_terminal else None
        self._told = ("", 0.0)
        self._clients = {request: node.create_client(Trigger, service(request)) for request in REQUESTS}
        latest = QoSProfile(depth=16, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(String, STATUS_TOPIC, self._hear, latest)

    def __enter__(self) -> "Desk":
        if self._live:
            self.enter_context(self._live)
        return self

    @property
    def ready(self) -> bool:
        return bool(self.status and not (self.status.blocker or self.status.recording))

    @property
    def recording(self) -> bool:
        return bool(self.status and self.status.recording)

    def ask(self, request: str) -> None:
        if self._clients[request].service_is_ready():
            self._clients[request].call_async(Trigger.Request()).add_done_callback(partial(self._answered, request))
        else:
            self._screen.print(f"cannot {request}: the recorder is not running", style="red")

    def wait(self, done: Callable[[], bool], watcher: Watcher, seconds: float) -> bool:
        """Spins the node, and so takes it from any executor that has it."""
        executor = SingleThreadedExecutor(context=self._node.context)
        executor.add_node(self._node)
        try:
            end = time.monotonic() + seconds
            while not done() and time.monotonic() < end:
                executor.spin_once(POLL)
                watcher.waiting()
            return done()
        finally:
            executor.remove_node(self._node)
            executor.shutdown()

    def wait_until_ready(self, watcher: Watcher) -> None:
        if not self.wait(lambda: self.ready or watcher.wants_cancel(), watcher, graph.STARTUP):
            reason = self.status.blocker if self.status else "it is silent; see its log"
            raise PrediMemError(f"the recorder was not ready within {graph.STARTUP:g} s: {reason}")

    def wait_until_saved(self, watcher: Watcher, *, began: bool) -> None:
        """After an episode, whose first status may still be on the way."""
        self.wait(
            lambda: bool(self.recording or self.episodes or (self.status and self.status.warning)),
            watcher,
            CLOSING * began,
        )
        self.wait(lambda: not self.recording, watcher, CLOSING)

    def _answered(self, request: str, call: Future) -> None:
        answer = call.result()
        if not answer.success:
            self._screen.print(f"cannot {request}: {answer.message}", style="red", soft_wrap=True)

    def _hear(self, message: String) -> None:
        before, status = self.status, Status.model_validate_json(message.data)
        if not all(client.service_is_ready() for client in self._clients.values()):
            status = status.model_copy(update={"blocker": status.blocker or "starting"})  # a key would be refused
        self.status = status
        if (last := status.last) and last != (known := self.episodes.get(last.name)):
            self.episodes[last.name] = last
            self._tell_of(last, known)
        if status.recording and not (before and (before.recording, before.subtask) == (True, status.subtask)):
            mark = f": {status.subtask}" if status.subtask else ""
            self._screen.print(f"recording {status.episode}{mark}", style="cyan", soft_wrap=True)
        self._show(status)

    def _tell_of(self, summary: Summary, known: Summary | None) -> None:
        if known is None:
            style = "yellow" if summary.warnings or summary.cut_short else "green"
            self._screen.print("saved " + "\n".join(describe_summary(summary)), style=style, soft_wrap=True)
        if summary.discarded or known:
            self._screen.print(f"{'discarded' if summary.discarded else 'restored'} {summary.name}", style="yellow")

    def _show(self, status: Status) -> None:
        lines = describe_status(status)
        if self._live:
            troubled = status.warning or any(stream.missing for stream in status.streams)
            self._live.update(Text("\n".join(lines), style="red" if troubled else "bold"), refresh=True)
            return
        (told, when), now = self._told, time.monotonic()
        if now > when + PLAIN_EVERY if status.recording else lines[0] != told:
            self._told = (lines[0], now)
            self._screen.print("; ".join(lines), style="dim", soft_wrap=True)
