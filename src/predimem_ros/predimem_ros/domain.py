"""Choosing a ROS domain, and joining one. rclpy is loaded only to join, so that a command can first check its input."""

import contextlib
import faulthandler
import os
import socket
from collections.abc import Iterator
from typing import TYPE_CHECKING

from predimem.core.errors import InputError, PrediMemError
from predimem_ros import network

if TYPE_CHECKING:
    from rclpy.node import Node

MAX_DOMAIN = 232
# Low domains are the ones that people pick by hand, and above 101 the ports reach Linux's ephemeral range.
DOMAINS = range(101, 39, -1)
PARTICIPANTS = 16  # how many of a domain's ports are checked
LEAVING = 30.0  # seconds after which a process that cannot leave its domain is ended
_STDERR = 2


@contextlib.contextmanager
def private_domain() -> Iterator[int]:
    """Holds an unused domain. The lock is an abstract socket: it spans users, and ends with the process."""
    for domain in DOMAINS:
        with socket.socket(socket.AF_UNIX) as lock:
            try:
                lock.bind(f"\0predimem-domain-{domain}")
            except OSError:
                continue
            if str(domain) != os.environ.get("ROS_DOMAIN_ID") and _is_unused(domain):
                yield domain
                return
    raise PrediMemError(f"the ROS domains {DOMAINS[-1]} to {DOMAINS[0]} are all in use; choose one with --domain")


def usual_domain() -> int:
    """That of the lab's cameras and base."""
    text = os.environ.get("ROS_DOMAIN_ID", "").strip() or "0"
    if not (text.isdecimal() and len(text) < 9 and int(text) <= MAX_DOMAIN):
        raise InputError(f"ROS_DOMAIN_ID is {text!r}; set it to a number from 0 to {MAX_DOMAIN}, or give --domain")
    return int(text)


def describe_place(domain: int, namespace: str) -> str:
    return f"ROS domain {domain}" + f", namespace {namespace}" * (namespace not in ("", "/"))


def choose_domain(given: int | None, *, private: bool = True) -> contextlib.AbstractContextManager[int]:
    """The one given; or else a private one, or the usual one."""
    if given is None and private:
        return private_domain()
    return contextlib.nullcontext(usual_domain() if given is None else given)


@contextlib.contextmanager
def join_graph(domain: int, name: str = "predimem", *, controls: bool = False, namespace: str = "") -> Iterator["Node"]:
    """A node in the domain, with an executor, on a context of its own that leaves signals alone.

    Args:
        controls: It talks to nodes that move a robot, and so must not hinder them if this process is frozen.
    """
    import rclpy
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.signals import SignalHandlerOptions

    context, args = rclpy.Context(), ["--ros-args", "--disable-external-lib-logs"]
    with contextlib.ExitStack() as stack:
        stack.callback(faulthandler.cancel_dump_traceback_later)
        with network.confined(network.control_transport() if controls else None):
            rclpy.init(args=args, context=context, domain_id=domain, signal_handler_options=SignalHandlerOptions.NO)
            stack.callback(context.try_shutdown)
            node = rclpy.create_node(name, context=context, namespace=namespace, start_parameter_services=False)
            stack.callback(node.destroy_node)
        executor = SingleThreadedExecutor(context=context)
        stack.callback(executor.shutdown)
        executor.add_node(node)
        # Fast DDS can deadlock in destroying an endpoint, and holds the GIL, so not even Ctrl-C works.
        stack.callback(faulthandler.dump_traceback_later, LEAVING, file=_STDERR, exit=True)
        yield node


def _is_unused(domain: int) -> bool:
    """Each DDS participant binds a discovery port of its domain, and so do the nodes of a run that is still dying."""
    for participant in range(PARTICIPANTS):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            try:
                probe.bind(("127.0.0.1", 7410 + 250 * domain + 2 * participant))
            except OSError:
                return False
    return True
