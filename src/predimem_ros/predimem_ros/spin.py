"""Spins a node at a fraction of the stock executor's cost.

rclpy's executor builds a new wait set twice for each callback, with every QoS event and parameter service in it. At
this graph's rates that was over half of its CPU time. Here one wait set is kept, and subscriptions, timers
and guard conditions are served from it. The stock executor serves the rest, in the same thread.

rclpy 7.1.6's EventsExecutor cannot take its place: it ignores callback groups, and so `CallbackGate`; it refuses guard
conditions; and it fails on a callback that asks when its message came.
"""

import contextlib
import time
from collections.abc import Callable, Mapping

from rclpy.action import ActionServer
from rclpy.callback_groups import MutuallyExclusiveCallbackGroup
from rclpy.executors import SingleThreadedExecutor, TimeoutException
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.node import Node
from rclpy.subscription import Subscription
from rclpy.waitable import NumberOfEntities

from predimem.core.units import to_ns

CLIENT_POLL = 0.05  # seconds
POLL = 0.25  # seconds between the stock executor's looks at parameter services, QoS events and waiting tasks


def spin_until(node: Node, done: Callable[[], object], seconds: float, waiting: Callable[[], object] = bool) -> bool:
    """For a client: spins the node's own executor, and calls `waiting` many times a second. Returns whether done."""
    end = time.monotonic() + seconds
    while not done() and time.monotonic() < end:
        node.executor.spin_once(CLIENT_POLL)
        waiting()
    return bool(done())


def arrival(info: Mapping[str, int]) -> int:
    """When a message came, on the wall's clock; or 0. On one machine that is when it was sent.

    The reader's own stamp is too late if the reader was frozen, and CycloneDDS makes it only as the message is taken.
    """
    return min(filter(None, (info.get("source_timestamp"), info.get("received_timestamp"))), default=0)


def take(subscription: Subscription) -> bool:
    """Calls the callback with the next message, if there is one."""
    with subscription.handle:
        taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
    if taken:
        subscription.received = arrival(taken[1])
        subscription.callback(taken[0])
        subscription.received = 0
    return bool(taken)


def waited(subscription: Subscription) -> int:
    """Within a callback: the nanoseconds that its message lay in the queue, or 0 if that is not known."""
    received = getattr(subscription, "received", 0)
    return max(0, time.time_ns() - received) if received else 0


class CallbackGate(MutuallyExclusiveCallbackGroup):  # type: ignore[misc]
    """While it is shut no executor wakes for its subscriptions, and their owner takes the messages."""

    def __init__(self, *, is_open: bool) -> None:
        super().__init__()
        self.open = is_open

    def can_execute(self, entity: object) -> bool:
        return self.open and super().can_execute(entity)


class _OtherEntitiesExecutor(SingleThreadedExecutor):  # type: ignore[misc]
    """Leaves alone what the spinner serves. Under load it would otherwise never run out of work, and never return."""

    served: frozenset[object] = frozenset()

    def can_execute(self, entity: object) -> bool:
        return entity not in self.served and super().can_execute(entity)


class Spinner:
    """For a node that is complete: an entity made later is only polled, and none may be destroyed."""

    def __init__(self, node: Node) -> None:
        self._context = node.context
        self._executor = _OtherEntitiesExecutor(context=node.context)
        self._executor.add_node(node)
        self._subscriptions = list(node.subscriptions)
        self._timers = list(node.timers)
        self._guards = list(node.guards)
        self._executor.served = frozenset([*self._subscriptions, *self._timers])
        self._clients = list(node.clients)
        self._services = [each for each in node.services if not each.srv_type.__module__.startswith("rcl_interfaces")]
        self._actions = [waitable for waitable in node.waitables if isinstance(waitable, ActionServer)]
        groups = (self._subscriptions, self._guards, self._timers, self._clients, self._services)
        size = sum((action.get_num_entities() for action in self._actions), NumberOfEntities(*map(len, groups)))
        self._wait_set = rclpy_implementation.WaitSet(
            size.num_subscriptions,
            size.num_guard_conditions,
            size.num_timers,
            size.num_clients,
            size.num_services,
            size.num_events,
            node.context.handle,
        )

    def spin(self, over: Callable[[], bool] = lambda: False) -> None:
        """Returns when the context is shut down, or `over` says so."""
        next_poll = 0.0
        while self._context.ok() and not over():
            self._wait(max(0.0, next_poll - time.monotonic()))
            served = self._serve()
            if time.monotonic() >= next_poll:
                next_poll = time.monotonic() + POLL
                self._serve_rest()
            elif not served or self._wait_set.get_ready_entities("service"):
                self._serve_rest()
                self._serve_rest()  # the tasks that the first round made

    def _wait(self, seconds: float) -> None:
        wait_set = self._wait_set
        wait_set.clear_entities()
        for subscription in self._subscriptions:
            if subscription.callback_group.can_execute(subscription):
                wait_set.add_subscription(subscription.handle)
        for timer in self._timers:
            wait_set.add_timer(timer.handle)
        for guard in self._guards:
            wait_set.add_guard_condition(guard.handle)
        for client in self._clients:
            wait_set.add_client(client.handle)
        for service in self._services:
            wait_set.add_service(service.handle)
        for action in self._actions:
            action.add_to_wait_set(wait_set)
        wait_set.wait(to_ns(seconds))

    def _serve(self) -> bool:
        """Returns whether anything that is served here was ready."""
        ready = self._wait_set.get_ready_entities
        messages, guards, timers = ready("subscription"), ready("guard_condition"), False
        for subscription in self._subscriptions:
            if subscription.handle.pointer in messages:
                take(subscription)
        for guard in self._guards:
            if guard.handle.pointer in guards:
                guard.callback()
        for timer in self._timers:
            # Asked now, since a /clock message just taken may have made it due.
            if timer.handle.is_timer_ready():
                timer.handle.call_timer()
                timer.callback()
                timers = True
        return bool(messages or guards or timers)

    def _serve_rest(self) -> None:
        with contextlib.suppress(TimeoutException):
            while True:
                handler, _, _ = self._executor.wait_for_ready_callbacks(0)
                handler()
                if error := handler.exception():
                    raise error
