"""The life of a node's process: its parameters, its heartbeat, and its end."""

import contextlib
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import pydantic
import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node

from predimem.config import validate
from predimem.errors import InputError, PrediMemError
from predimem.profile import Profile, load_profile
from predimem.settings import Settings
from predimem_ros import graph, shared_memory
from predimem_ros.heart import Heart, Status
from predimem_ros.options import GraphOptions
from predimem_ros.spin import Spinner

GRACE = 3.0  # seconds that a node has to end by itself


@dataclass(frozen=True)
class Member:
    """A ROS node, with what it was told of the graph."""

    node: Node
    options: GraphOptions
    settings: Settings
    profile: Profile


def run_node(name: str, build: Callable[[Member], Callable[[], Status]]) -> None:
    """Runs a node until it is told to stop. `build` sets it up, and returns the source of its heartbeat."""
    rclpy.init()
    end_with_launcher()
    shared_memory.remove_orphans()
    node = rclpy.create_node(name)
    try:
        member = _join(node)
        with contextlib.ExitStack() as stack:
            heart = Heart(node, member.profile.timeouts.heartbeat)
            stack.callback(heart.stop)
            heart.status = build(member)
            Spinner(node).spin()
    except (KeyboardInterrupt, ExternalShutdownException):
        pass
    except Exception as error:
        # A signal shuts the context down in the middle of anything, and what fails then is no fault.
        if rclpy.ok():
            if not isinstance(error, PrediMemError):
                raise
            print(f"error: {error}", file=sys.stderr)
            sys.exit(graph.BAD_INPUT if isinstance(error, InputError) else 1)
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C comes from the terminal, and again from the launcher
        node.destroy_node()
        rclpy.try_shutdown()


def end_with_launcher() -> None:
    """Makes sure that the process ends after a signal or its launcher's death, even from within a model call."""
    launcher = os.environ.get(graph.PARENT_VARIABLE)

    def watch() -> None:
        while rclpy.ok():
            if launcher and str(os.getppid()) != launcher:
                os.kill(os.getpid(), signal.SIGTERM)
                break
            time.sleep(0.2)
        time.sleep(GRACE)
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


def _join(node: Node) -> Member:
    values = {}
    for key, field in GraphOptions.model_fields.items():
        descriptor = ParameterDescriptor(read_only=True, dynamic_typing=True)
        values[key] = node.declare_parameter(key, "" if field.is_required() else field.default, descriptor).value
    options = validate(GraphOptions, values, f"the parameters of {node.get_name()}")
    if not options.profile:
        raise InputError(f"{node.get_name()} needs a robot profile: add `--ros-args -p profile:=FILE`")
    try:
        settings = options.settings
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        raise InputError(f"the parameters of {node.get_name()}: {first['loc'][-1]}: {first['msg']}") from None
    return Member(node, options, settings, load_profile(options.profile))
