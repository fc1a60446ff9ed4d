"""The life of a node's process: its parameters, its heartbeat, and its end."""

import contextlib
import gc
import signal
import sys
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

import pydantic
import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.clock import Clock, ClockType
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.timer import Timer

from predimem.core.config import C, validate
from predimem.core.errors import InputError, PrediMemError
from predimem.core.profile import Profile
from predimem.core.settings import Settings
from predimem_ros import graph, names, network, shared_memory
from predimem_ros.heartbeat import HeartbeatPublisher, NodeStatus
from predimem_ros.leaving import exit_after_grace, leave
from predimem_ros.options import GraphOptions
from predimem_ros.realtime import GracefulExit, raise_priority
from predimem_ros.spin import Spinner

_OWN_CLOCK = ("--ros-args", "-r", f"/clock:={names.CLOCK}")  # rclpy reads the root's, whatever the node's namespace


@dataclass(frozen=True)
class Member:
    """A ROS node, with what it was told of the graph."""

    node: Node
    options: GraphOptions
    settings: Settings
    profile: Profile
    graceful_exit: GracefulExit = field(default_factory=GracefulExit)

    @property
    def steady(self) -> bool:
        """Whether it keeps the robot's own time, which no change to the machine's date can make jump."""
        return self.options.hardware and self.options.role != "gpu"

    def now(self) -> int:
        """The graph's time."""
        return time.monotonic_ns() + self.options.epoch if self.steady else int(self.node.get_clock().now().nanoseconds)

    def create_steady_timer(self, seconds: float, callback: Callable[[], None]) -> Timer:
        return self.node.create_timer(seconds, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


def run_node(name: str, build: Callable[[Member], Callable[[], NodeStatus]], *, urgent: bool = False) -> None:
    """Runs a node until it is told to stop. `build` sets it up, and returns the source of its heartbeat.

    Args:
        urgent: On a robot it runs at real-time priority, and a signal ends it only when its `graceful_exit` is done.
    """
    graceful_exit, signalled = GracefulExit(), watch_signals()
    with confined_or_exit():
        rclpy.init(args=[*sys.argv, *_OWN_CLOCK], signal_handler_options=SignalHandlerOptions.NO if urgent else None)
        if urgent:
            graceful_exit.catch_signals()
        exit_after_grace(lambda: graceful_exit.asked)
        shared_memory.remove_orphans()
        node = rclpy.create_node(name)
    try:
        member = _join(node, graceful_exit)
        with graceful_exit.stack as stack:
            heartbeat = HeartbeatPublisher(node, member.profile.timeouts.heartbeat)
            stack.callback(heartbeat.stop)
            heartbeat.status = build(member)
            gc.freeze()  # a full collection over every imported module would stall the node for many periods
            if urgent and member.options.hardware and (problem := raise_priority()):
                node.get_logger().warning(problem)
            Spinner(node).spin(graceful_exit.over)
    except (KeyboardInterrupt, ExternalShutdownException):
        pass
    except Exception as error:
        # A signal shuts the context down in the middle of anything, and what fails then is no fault.
        if not signalled():
            if not isinstance(error, PrediMemError):
                raise
            print(f"error: {error}", file=sys.stderr)
            sys.exit(graph.BAD_INPUT if isinstance(error, InputError) else 1)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C comes from the terminal, and again from the launcher
        leave(node)


def watch_signals() -> Callable[[], bool]:
    """Goes before `rclpy.init`, and returns what says whether a signal has come.

    `rclpy.ok` alone may not know yet: a thread shuts the context down, and meanwhile rclpy can turn Ctrl-C's
    `KeyboardInterrupt` into another error.
    """
    interrupted = False

    def interrupt(number: int, frame: object) -> None:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    signal.signal(signal.SIGINT, interrupt)
    return lambda: interrupted or not rclpy.ok()


@contextlib.contextmanager
def confined_or_exit(settings: Mapping[str, str] | None = None) -> Iterator[None]:
    """`network.confined`, for a program's main function."""
    try:
        with network.confined(settings):
            yield
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(graph.BAD_INPUT)


def read_parameters(node: Node, model: type[C]) -> C:
    """Declares each field as a read-only parameter, with its description."""
    values = {}
    for key, option in model.model_fields.items():
        if not option.exclude:
            descriptor = ParameterDescriptor(description=option.description, read_only=True, dynamic_typing=True)
            values[key] = node.declare_parameter(key, "" if option.is_required() else option.default, descriptor).value
    return validate(model, values, f"the parameters of {node.get_name()}")


def _join(node: Node, graceful_exit: GracefulExit) -> Member:
    options = read_parameters(node, GraphOptions).model_copy(update={"namespace": node.get_namespace().rstrip("/")})
    node.describe_parameter("use_sim_time").description = "Whether the node's time is that of the topic clock."
    if not options.profile:
        raise InputError(f"{node.get_name()} needs a robot profile: add `--ros-args -p profile:=FILE`")
    try:
        settings = options.settings
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"the parameters of {node.get_name()}: {first['loc'][-1]}: {first['msg']}") from None
    return Member(node, options, settings, options.load_profile(), graceful_exit)
