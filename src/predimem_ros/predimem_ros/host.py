"""Runs a component of the library in a ROS node, under either clock."""

import abc
from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from predimem.core.component import Component
from predimem.core.messages import ActionChunk, Frame, Message, Observation, SimState, Subtask
from predimem.core.units import NEVER, to_seconds
from predimem.runtime import schedule
from predimem.runtime.callers import Caller, ChargedCaller, ThreadedCaller
from predimem.runtime.model_loop import ModelLoop
from predimem_interfaces.msg import Ack, Tick
from predimem_ros import names
from predimem_ros.channels import QUEUE
from predimem_ros.heartbeat import NodeStatus
from predimem_ros.ports import Marks, Ports, stamp_of
from predimem_ros.process import Member

M = TypeVar("M", bound=Message)

MAX_INBOX = 1024
_PICTURED = (Observation, Frame, Subtask, ActionChunk)  # each has the stamp of the cameras' pictures behind it


class ComponentHost(abc.ABC):
    def __init__(self, component: Component, ports: Ports) -> None:
        self.after_step: Callable[[], None] = lambda: None
        self._component = component
        self._ports = ports
        # In milliseconds: the age of the pictures behind its newest output; or, if it makes none, its input.
        self._latency: int | None = None
        self._produces = False
        self._timed = (Frame,) if Frame in component.inputs else _PICTURED
        ports.deliver = self._receive

    def status(self) -> NodeStatus:
        status, latency = self._ports.status(self._component), self._latency
        return status if latency is None else replace(status, counters={**status.counters, "latency_ms": latency})

    def _take(self, message: Message, now: int) -> None:
        if not self._produces and isinstance(message, self._timed):
            self._latency = max(0, now - message.stamp) // 1_000_000
        self._component.receive(message, now)

    def _give(self, now: int) -> Marks:
        sent = self._component.step(now)
        marks = self._ports.publish(sent)
        for message in sent:
            if isinstance(message, _PICTURED):
                self._produces, self._latency = True, max(0, max(now, self.now()) - message.stamp) // 1_000_000
        return marks

    @abc.abstractmethod
    def now(self) -> int: ...

    @abc.abstractmethod
    def poke(self) -> None:
        """The component was changed from outside: steps it as soon as the clock allows."""

    @abc.abstractmethod
    def catch_up(self) -> None:
        """Gives the component what has arrived, without stepping it."""

    @abc.abstractmethod
    def _receive(self, topic: str, message: Message) -> None: ...


class RealtimeHost(ComponentHost):
    """Steps after each input and at the component's `wake`; or, given a period, on that timer alone."""

    def __init__(self, member: Member, component: Component, ports: Ports, period: int | None = None) -> None:
        super().__init__(component, ports)
        self._member = member
        self._periodic = period is not None
        self._armed = NEVER
        create = member.create_steady_timer if member.steady else member.node.create_timer
        self._timer = create(to_seconds(period) if period else 1.0, self._step)

    def now(self) -> int:
        return self._member.now()

    def poke(self) -> None:
        if not self._periodic:
            self._step()

    def catch_up(self) -> None:
        self._ports.drain()

    def _receive(self, topic: str, message: Message) -> None:
        self._take(message, self.now())
        self.poke()

    def _step(self) -> None:
        if self._periodic:
            self._ports.collect()
        # Until a new node hears the simulator's clock, its time is 0, and what it stamped would seem hours old.
        if not (now := self.now()):
            return
        self._give(now)
        self.after_step()
        wake = self._component.wake
        if not self._periodic and wake != self._armed:
            self._armed = wake
            if wake == NEVER:
                self._timer.cancel()
            else:
                self._timer.timer_period_ns = max(wake - now, 1_000_000)
                self._timer.reset()


class LockstepHost(ComponentHost):
    """Steps once for each tick, when all that the tick names has arrived, and acknowledges it."""

    def __init__(self, name: str, component: Component, ports: Ports, acknowledge: Callable[[Ack], None]) -> None:
        super().__init__(component, ports)
        self.admits: Callable[[str], bool] = lambda episode: True
        self.waits: Callable[[], bool] = lambda: False  # for a service's answer, which belongs to the turn
        self._name = name
        self._acknowledge = acknowledge
        self._inbox: list[Message] = []
        self._arrived: set[tuple[str, int]] = set()
        self._early: set[tuple[str, int]] = set()  # what had arrived before the last turn, yet is later than it
        self._tick: Tick | None = None
        self._ack = Ack()
        self._draining = False
        ports.gate.open = False

    def now(self) -> int:
        return int(self._ack.time)

    def offer(self, tick: Tick) -> None:
        if tick.episode != self._ack.episode or tick.time > self._ack.time:
            self._tick = tick
            self._drain()
            self.poke()
        elif tick.time == self._ack.time:
            self.end_turn()

    def end_turn(self) -> None:
        if not self.waits():
            self._acknowledge(self._ack)

    def poke(self) -> None:
        tick = self._tick
        if tick is None or not self.admits(tick.episode):
            return
        marks = zip(tick.topics, tick.stamps, strict=False)
        known = self._arrived | self._early
        self._ports.gate.open = any(self._ports.reads(mark[0]) and mark not in known for mark in marks)
        if self._ports.gate.open:
            return
        self._tick = None
        # A reset does not wait for an open turn, so the next episode's messages may overtake this one's last tick.
        ahead = [m for m in self._inbox if stamp_of(m) > tick.time] if tick.episode == self._ack.episode else []
        self._inbox = [message for message in self._inbox if message not in ahead]
        self._hand_over(tick.time)
        self._inbox = ahead
        self._early = {mark for mark in self._arrived if mark[1] > tick.time}
        self._arrived.clear()
        sent = self._give(tick.time)
        self._ack = Ack(
            node=self._name,
            episode=tick.episode,
            time=tick.time,
            wake=self._component.wake,
            topics=list(sent),
            stamps=list(sent.values()),
        )
        self.end_turn()
        self.after_step()

    def catch_up(self) -> None:
        self._drain()
        self._hand_over(self.now())

    def _drain(self) -> None:
        self._draining = True
        self._ports.drain()
        self._draining = False

    def _hand_over(self, now: int) -> None:
        for message in schedule.delivery_order(self._component, self._inbox):
            self._take(message, now)
        self._inbox.clear()

    def _receive(self, topic: str, message: Message) -> None:
        self._inbox.append(message)
        del self._inbox[:-MAX_INBOX]
        self._arrived.add((topic, stamp_of(message)))
        if not self._draining:
            self.poke()


def host(member: Member, component: Component, ports: Ports, period: int | None = None) -> ComponentHost:
    """Hosts the component under the graph's clock. With a period, it steps once a period and at no other time."""
    if not member.options.lockstep:
        return RealtimeHost(member, component, ports, period)
    node, name = member.node, member.node.get_name()
    follower = LockstepHost(name, component, ports, node.create_publisher(Ack, names.ACK, QUEUE).publish)
    node.create_subscription(Tick, names.tick(name), follower.offer, 1)
    return follower


def host_model(
    member: Member, build: Callable[[Caller[M | None]], ModelLoop[M]], sends: type[M], pace: float
) -> ComponentHost:
    """Hosts a model's loop, built around the caller that suits the clock."""
    call_ended = member.node.create_guard_condition(lambda: hosted.poke())  # noqa: PLW0108 - `hosted` comes later
    loop = build(ChargedCaller(pace) if member.options.lockstep else ThreadedCaller(pace, call_ended.trigger))
    inputs = [kind for kind in loop.inputs if kind is not SimState or loop.reads_state]
    hosted: ComponentHost = host(member, loop, Ports(member, inputs, [sends, loop.problem]))
    return hosted
