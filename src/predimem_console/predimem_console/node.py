"""The `console` node. It needs no parameters of the graph: it learns the cameras and the rest from `task_monitor`."""

import contextlib
import functools
import gc
import json
import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import Future

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from pydantic import Field
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from std_msgs.msg import String

from predimem.core.config import Config
from predimem.core.errors import InputError, PrediMemError
from predimem.data.recording import job
from predimem.memory import status as memory
from predimem.monitor import status as monitor
from predimem.runtime.registry import suite_of
from predimem_console import launcher, trial_messages
from predimem_console.access import DEFAULT_PORT, LOOPBACK, TOKEN_VARIABLE, Access
from predimem_console.image_feeds import CameraFeed, FrameFeed, StandardTopics
from predimem_console.live_page import LivePage
from predimem_console.operator_requests import OperatorRequest, OperatorRequests
from predimem_console.pictures import CameraCache
from predimem_console.service_calls import ServiceCalls
from predimem_console.state import LEVELS, ConsoleState, Headline, NodeReport
from predimem_console.web import serving
from predimem_interfaces.action import RunTask
from predimem_interfaces.msg import SafetyState
from predimem_ros import graph, names, network
from predimem_ros.channels import SENSOR
from predimem_ros.domain import describe_place
from predimem_ros.leaving import exit_after_grace
from predimem_ros.process import read_parameters
from predimem_ros.realtime import GracefulExit
from predimem_ros.spin import Spinner

STEP = 0.1  # seconds
_PREFIX = "predimem: "  # of the graph's nodes on /diagnostics


class ConsoleParameters(Config):
    host: str = Field(default=LOOPBACK, description="The page's address. Any but loopback has TLS and a token.")
    port: int = Field(default=DEFAULT_PORT, ge=0, le=65535, description="The page's port; 0 for any free one.")
    run: str = Field(default="", description="The run's folder, if the graph was started for this console.")
    task: str = Field(default="", description="The task that the page offers first.")


class ConsoleNode:
    def __init__(self, node: Node, given: ConsoleParameters) -> None:
        self._run = given.run
        self._cancelling: Future[str] | None = None
        place = describe_place(node.context.get_domain_id(), node.get_namespace())
        searching = f"nothing is heard in {place}; start one, or give its --domain and --namespace"
        absent = Headline("warn", "Starting", "the nodes are loading") if given.run else None
        state = ConsoleState(absent or Headline("warn", "No graph", searching), functools.partial(_tasks, given.task))
        self._feed = CameraFeed(node)
        self._calls = ServiceCalls(node, self._ended)
        self.live = LivePage(state, OperatorRequests(state, self._calls), CameraCache(self._feed.take))
        self._stills = FrameFeed(node, self.live.frames)
        self._standard = StandardTopics(node, self.live.frames)
        # All best effort: no node ever keeps a message for the console, or waits for it.
        handlers = {
            monitor.TOPIC: state.graph.hear,
            memory.TOPIC: state.memory.hear,
            job.STATUS_TOPIC: state.recorder.hear,
            trial_messages.TOPIC: state.trial.hear,
        }
        for topic, hear in handlers.items():
            node.create_subscription(String, topic, functools.partial(_hear, hear), SENSOR)
        node.create_subscription(SafetyState, names.SAFETY_STATE, self._hear_safety, SENSOR)
        node.create_subscription(DiagnosticArray, names.DIAGNOSTICS, self._hear_nodes, SENSOR)
        node.create_timer(STEP, self._step, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def cancel_on_exit(self, graceful_exit: GracefulExit) -> None:
        """A graph that ends with this console would leave its episode as a fault."""
        if self._run:
            graceful_exit.begin, graceful_exit.done = self._cancel, self._cancelled

    def _cancel(self) -> None:
        self._cancelling = self._calls.ask(OperatorRequest(do="cancel"))

    def _cancelled(self) -> bool:
        state, now = self.live.state, time.monotonic()
        answered = self._cancelling is not None and self._cancelling.done()
        return not state.graph.fresh(now) or (answered and not state.is_busy(now))

    def close(self) -> None:
        self._feed.subscribe({})

    def _step(self) -> None:
        live, now = self.live, time.monotonic()
        cameras = setup.cameras if (setup := live.state.setup) else {}
        self._feed.subscribe({name: topic for name, topic in cameras.items() if live.cameras.is_watched(name, now)})
        self._standard.step(
            live.state.graph.fresh(now), live.state.remembered() if live.state.memory.fresh(now) else None
        )
        self._stills.step(now)

    def _hear_safety(self, word: SafetyState) -> None:
        text = json.dumps({"state": word.state, "reason": word.reason, "blocker": word.blocker})
        self.live.state.safety.hear(text, time.monotonic())

    def _hear_nodes(self, report: DiagnosticArray) -> None:
        if ours := [_node_report(status) for status in report.status if status.name.startswith(_PREFIX)]:
            self.live.state.hear_nodes(ours, time.monotonic())

    def _ended(self, result: RunTask.Result) -> None:
        self.live.state.notice = "" if result.episode or result.outcome == "cancelled" else result.reason


def _hear(hear: Callable[[str, float], None], message: String) -> None:
    hear(message.data, time.monotonic())


def _node_report(status: DiagnosticStatus) -> NodeReport:
    counters = {pair.key: int(pair.value) for pair in status.values if pair.value.isdecimal() and len(pair.value) < 20}
    level = LEVELS[min(ord(status.level), len(LEVELS) - 1)]
    return NodeReport(status.name.removeprefix(_PREFIX), level, status.message, counters)


@functools.cache
def _tasks(first: str) -> dict[str, str]:
    tasks = dict(suite_of(first).tasks())
    return {first: tasks[first]} | tasks if first in tasks else tasks


def run(
    given: ConsoleParameters | None, token: str, domain: int | None, ready: Callable[[str], None], namespace: str = ""
) -> None:
    """Until a signal. Its end stops nothing, except the episode of a graph that ends with it.

    Args:
        given: None takes them from the command line's ROS arguments.
        ready: Is given the page's address.
    """
    graceful_exit = GracefulExit(launcher.EXIT_GRACE)
    graceful_exit.catch_signals()
    arguments = ["--ros-args", "--disable-external-lib-logs"] if given else None
    with contextlib.ExitStack() as stack:
        with network.confined(launcher.transport()):
            rclpy.init(args=arguments, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO)
            stack.callback(rclpy.try_shutdown)
            node = rclpy.create_node(
                launcher.NAME, namespace=namespace, start_parameter_services=False, enable_rosout=False
            )
            stack.callback(node.destroy_node)
        if given is None:
            exit_after_grace()
            given = read_parameters(node, ConsoleParameters)
        access, console = Access(given.host, token), ConsoleNode(node, given)
        stack.callback(console.close)
        console.cancel_on_exit(graceful_exit)
        ready(access.url(stack.enter_context(serving(console.live.site, access, given.port))))
        gc.freeze()
        Spinner(node).spin(graceful_exit.over)


def main() -> None:
    def tell(url: str) -> None:
        print(f"the console is at {url.partition('#')[0]}", flush=True)  # a log must not hold the token

    try:
        run(None, os.environ.get(TOKEN_VARIABLE, ""), None, tell)
    except PrediMemError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(graph.BAD_INPUT if isinstance(error, InputError) else 1)


if __name__ == "__main__":
    main()
