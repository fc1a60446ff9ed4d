"""The robot's components and CAN frames in one process, on a simulated clock, with everything in reach of a fault."""

import errno
import heapq
import math
from collections import defaultdict, deque
from collections.abc import Callable, Iterable
from itertools import count

import can
import numpy as np

from piper_driver.arm import PiperArm
from piper_driver.socket_bus import SEND_QUEUE
from predimem.core import messages as own
from predimem.core.component import Component
from predimem.core.errors import RefusedError
from predimem.core.messages import Message, Safety
from predimem.core.profile import Profile
from predimem.core.protocols import Policy
from predimem.core.settings import MemorySpec
from predimem.core.units import SECOND, Array, to_ns
from predimem.monitor.arming import ArmingWatch
from predimem.monitor.monitor import Goal, Monitor, new_episode_id
from predimem.motion.command_source import NO_LEADER, Leading
from predimem.motion.safety import SafetyMachine
from predimem.observation.observer import Observer
from predimem.runtime.callers import ChargedCaller
from predimem.runtime.policy_loop import PolicyLoop
from predimem.runtime.registry import find_robot_model
from predimem_bench.robot import violation_checker
from predimem_bench.robot.arms import BenchArms
from predimem_robot.base_watchdog import BaseWatchdog
from predimem_robot.gate import Gate

NODES = ("task_monitor", "observation", "predimem_s1", "motion", "driver", "base_watchdog")
POLICY_LATENCY = 0.15  # seconds
QUEUE = 4  # of each kind, for a frozen node
PLANNER_PERIOD = to_ns(0.5)

Tamper = Callable[[Message], Iterable[tuple[int, Message]]]  # gives what arrives in its place, and how much later


class Wire(can.BusABC):
    """One end of a bus with two. python-can's virtual bus copies each frame, which would take most of the time."""

    def __init__(self, other: "Wire | None" = None) -> None:
        super().__init__("wire")
        self.broken = False
        self.inbox: deque[can.Message] = deque(maxlen=512)
        self._queue = math.inf if other else SEND_QUEUE  # the first end is the adapter's
        self._other = other or self
        self._other._other = self
        self._is_shutdown = True  # it holds nothing that needs closing

    def send(self, msg: can.Message, timeout: float | None = None) -> None:
        if self.broken or len(self._other.inbox) >= self._queue:
            raise can.CanOperationError("No buffer space available", errno.ENOBUFS)
        self._other.inbox.append(msg)

    def recv(self, timeout: float | None = None) -> can.Message | None:
        return self.inbox.popleft() if self.inbox else None


class Rig:
    def __init__(
        self, profile: Profile, policy: Policy, subtask: str, pose: Array, leading: Leading = NO_LEADER
    ) -> None:
        self.profile = profile
        self.subtask = subtask
        self.now = 1000 * SECOND
        self.stopped: set[str] = set()  # nodes that are frozen or dead, and the `cameras` or the `planner`
        self.offsets: dict[str, int] = defaultdict(int)  # of a node's clock
        self.tamper: Tamper | None = None
        self.said: list[Message] = []  # by `motion`
        self.base_rows: list[Array] = [np.array([self.now, 0.0, 0.0])]
        self.wires = [Wire(), Wire()]  # the driver's ends
        self.arms = BenchArms([Wire(wire) for wire in self.wires], pose, self.now)
        for arm in self.arms.arms:
            arm.partial_answers = 0  # it has been on for a while
        self._policy = policy
        self._leading = leading
        self._nodes: dict[str, Component] = {}
        self._inboxes: dict[str, list[tuple[int, int, Message]]] = {}
        self._order = count()
        self._picture = np.zeros((profile.image.height, profile.image.width, 3), np.uint8)
        for name in NODES:
            self.restart(name)

    def restart(self, name: str) -> None:
        profile = self.profile
        if name == "task_monitor":
            self._nodes[name] = self.monitor = Monitor()
            self._arming = ArmingWatch(profile.timeouts.recovery)
        elif name == "motion":
            self._nodes[name] = self.motion = SafetyMachine(
                profile, find_robot_model(profile.robot_model), leading=self._leading
            )
        elif name == "driver":
            for wire in self.wires:
                wire.inbox.clear()
            arms = [
                PiperArm(arm.name, wire, profile.driver) for arm, wire in zip(profile.arms, self.wires, strict=True)
            ]
            self._nodes[name] = self.gate = Gate(arms, profile, find_robot_model(profile.robot_model))
        elif name == "observation":
            self._nodes[name] = Observer(profile, MemorySpec())
        elif name == "predimem_s1":
            self._nodes[name] = PolicyLoop(self._policy, profile, ChargedCaller(POLICY_LATENCY))
        elif profile.base:
            self._nodes[name] = BaseWatchdog(profile.base, profile.timeouts)
        self._inboxes[name], self.offsets[name] = [], 0
        self.stopped.discard(name)

    def run(self, seconds: float) -> None:
        for _ in range(to_ns(seconds) // self.profile.command_period):
            self._tick()

    def operate(self, patience: float = 5.0) -> bool:
        """Does as an operator would until the robot follows the policy. Returns whether it came to that in time."""
        deadline, motion = self.now + to_ns(patience), self.motion
        while self.now < deadline:
            self._tick()
            try:
                motion.clear()
                if motion.state == Safety.DISARMED:
                    motion.arm(self.now + self.offsets["motion"])
            except RefusedError:
                continue
            if motion.state == Safety.ARMED and not self.monitor.busy:
                self.begin_episode()
            elif motion.state == Safety.ARMED and self.hold == "":
                return True
        return False

    def begin_episode(self) -> None:
        self.monitor.start(Goal(new_episode_id(), "bench", 0, self.subtask, 3600), None, self.now)

    @property
    def hold(self) -> str | None:
        """As `motion` last reported it."""
        return next((said.hold for said in reversed(self.said) if isinstance(said, own.MotionState)), None)

    def still_for(self) -> float:
        """Seconds since the arms or the base were last told to move."""
        arms = np.array(self.arms.rows).reshape(-1, len(self.profile.joints) + 2)
        return (self.now - violation_checker.last_motion(arms, np.array(self.base_rows), self.now)) / SECOND

    def violations(self) -> list[str]:
        found = violation_checker.judge_arms(np.array(self.arms.rows), self.profile)
        spells = defaultdict(list)
        for lease in self.said:
            if isinstance(lease, own.Lease) and lease.drive:
                spells[lease.token].append(lease.targets)
        for commands in spells.values():
            found += violation_checker.judge_commands(np.array(commands), self.profile)
        return found + violation_checker.judge_base(np.array(self.base_rows), self.profile)

    def publish(self, message: Message) -> None:
        for delay, arrived in self.tamper(message) if self.tamper else [(0, message)]:
            if isinstance(arrived, own.BaseCommand):
                self.base_rows.append(np.array([self.now, *arrived.velocity]))
            if isinstance(arrived, own.SafetyState):
                self._arming.hear(arrived, self.now)
            for name, node in self._nodes.items():
                if type(arrived) in node.inputs:
                    heapq.heappush(self._inboxes[name], (self.now + delay, next(self._order), arrived))

    def _tick(self) -> None:
        self.now += self.profile.command_period
        self.arms.move(self.now)
        for message in self._sensors():
            self.publish(message)
        if "task_monitor" not in self.stopped:
            obstacle = self._arming.obstacle
            self.monitor.pause(obstacle, self.now) if obstacle else self.monitor.resume(self.now)
        for name, node in self._nodes.items():
            if name not in self.stopped:
                self._turn(name, node)
        self.arms.listen(self.now)

    def _turn(self, name: str, node: Component) -> None:
        inbox, now, arrived = self._inboxes[name], self.now + self.offsets[name], []
        while inbox and inbox[0][0] <= self.now:
            arrived.append(heapq.heappop(inbox)[2])
        kinds = [type(message) for message in arrived]
        for index, message in enumerate(arrived):
            if kinds[index:].count(kinds[index]) <= QUEUE:
                node.receive(message, now)
        sent = node.step(now)
        self.said += sent if name == "motion" else []
        for message in sent:
            self.publish(message)

    def _sensors(self) -> Iterable[Message]:
        now, period = self.now, self.profile.command_period
        yield own.Odometry(now, self.base_rows[-1][1:])
        if now % self.profile.camera_period < period and "cameras" not in self.stopped:
            yield from (own.CameraImage(name, now, self._picture.view) for name in self.profile.camera_names)
        run = self.monitor.run
        if run and "planner" not in self.stopped and (now - run.started) % PLANNER_PERIOD == 2 * period:
            yield own.Subtask(run.goal.episode, now, now // period, self.subtask)
