"""One episode on a graph of its own, told on the terminal as it goes."""

import contextlib
import signal
from collections.abc import Iterator

import rclpy
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rich.console import Console

from predimem.monitor.result import Event
from predimem_ros import graph, network
from predimem_ros.supervisor import Supervisor
from task_monitor.client import TaskClient, Watcher
from task_monitor.narration import describe_event

_STYLES = {"subtask": "bold cyan", "keyframe": "yellow", "stage": "green"}
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


class Terminal(Watcher):
    """Prints the episode, tends the nodes meanwhile, and turns the first stop signal into a cancel."""

    def __init__(self, console: Console, supervisor: Supervisor) -> None:
        self.signal = 0
        self._console = console
        self._supervisor = supervisor
        self.restarts = self.has_begun = False

    def waiting(self) -> None:
        # A node that dies before the episode has most likely failed to start, and would again.
        for note in self._supervisor.tend(restart=self.restarts):
            self._console.print(note, style="red", soft_wrap=True)

    def wants_cancel(self) -> bool:
        return bool(self.signal)

    def began(self, instruction: str, stages: list[str]) -> None:
        self.restarts = self.has_begun = True
        self._console.print(instruction, style="bold", soft_wrap=True)

    def happened(self, event: Event) -> None:
        if line := describe_event(event):
            self._console.print(line, style=_STYLES.get(event.kind, "red"), soft_wrap=True)

    @contextlib.contextmanager
    def catching_signals(self) -> Iterator[None]:
        before = {number: signal.getsignal(number) for number in _STOP_SIGNALS}
        for number, handler in before.items():
            if number != signal.SIGHUP or handler != signal.SIG_IGN:  # as under nohup
                signal.signal(number, self._stop)
        try:
            yield
        finally:
            for number, handler in before.items():
                signal.signal(number, handler)

    def _stop(self, number: int, frame: object) -> None:
        if self.signal:
            raise KeyboardInterrupt
        self.signal = number


@contextlib.contextmanager
def join_graph(domain: int, name: str = "predimem", *, controls: bool = False) -> Iterator[Node]:
    """A node in the domain, on a context of its own that leaves signals alone."""
    context, args = rclpy.Context(), ["--ros-args", "--disable-external-lib-logs"]
    with contextlib.ExitStack() as stack:
        with network.confined(graph.control_transport() if controls else None):
            rclpy.init(args=args, context=context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO)
            stack.callback(context.try_shutdown)
            node = rclpy.create_node(name, context=context, start_parameter_services=False)
            stack.callback(node.destroy_node)
        yield node


@contextlib.contextmanager
def task_client(domain: int) -> Iterator[TaskClient]:
    with join_graph(domain) as node, contextlib.closing(TaskClient(node)) as client:
        yield client
