"""The `piper_emulator` node: the arena's arms on CAN buses. It is a process of its own, and so outlives the driver."""

from collections.abc import Callable

import can
import numpy as np

from mujoco_bridge.scenes import IDLE_TASK, task_for_each_scene
from piper_driver.emulator import EmulatedArm
from piper_driver.socket_bus import SocketHub
from predimem.core.component import Component
from predimem.core.errors import InputError, PrediMemError
from predimem.core.hardware import PER_ARM
from predimem.core.messages import BaseCommand, Message, Odometry, SimState
from predimem.core.units import NEVER, to_ns, to_seconds
from predimem_arena.snapshot import ARM_QPOS, GRIPS, QPOS
from predimem_arena.world import ArenaWorld
from predimem_interfaces.srv import ResetWorld
from predimem_ros import convert, graph, names
from predimem_ros.heartbeat import NodeStatus
from predimem_ros.host import RealtimeHost
from predimem_ros.ports import Ports
from predimem_ros.process import Member, run_node

FEEDBACK_PERIOD = to_ns(1 / 200)
MAX_STEP = to_ns(0.1)  # after a stall the world makes up this much time, and no more
ODOMETRY_PERIOD = to_ns(0.02)
LEAD = 4  # camera periods from a reset to its episode, so that no picture of the old scene falls into it

_ARMS = slice(GRIPS, QPOS + 2 * ARM_QPOS)


class EmulatedRobot(Component):
    """The base only repeats its last command as odometry, as a real one with no watchdog would."""

    inputs = (BaseCommand,)

    def __init__(self, member: Member, world: ArenaWorld, hubs: list[SocketHub]) -> None:
        super().__init__()
        self._profile = member.profile
        self._world = world
        self._episode, self._task = "", IDLE_TASK
        self._hubs = hubs
        firmware = [arm.firmware for arm in member.profile.arms]
        self._arms = list(map(EmulatedArm, hubs, self._world.joints().reshape(-1, PER_ARM), firmware))
        self._velocity = np.zeros(2)
        self._stepped = member.now()
        self._pictured = self._measured = -NEVER
        self._answer = ResetWorld.Response()

    def reset(self, request: ResetWorld.Request, now: int) -> ResetWorld.Response:
        """Lays the table as a person would: the arms stay where they are."""
        if request.episode != self._episode:
            before = self._world.state()
            try:
                briefing = self._world.reset(request.task, request.seed)
            except PrediMemError as error:
                return ResetWorld.Response(error=str(error))
            state = self._world.state()
            state[_ARMS] = before[_ARMS]
            self._world.restore(request.task, state)
            self._episode, self._task = request.episode, request.task
            self._stepped = now + LEAD * self._profile.camera_period
            self._answer = ResetWorld.Response(
                started=convert.time_to_ros(self._stepped),
                instruction=briefing.instruction,
                time_limit=float(briefing.time_limit),
            )
        return self._answer

    def receive(self, message: Message, now: int) -> None:
        if isinstance(message, BaseCommand):
            self._velocity = message.velocity

    def step(self, now: int) -> list[Message]:
        for arm in self._arms:
            arm.listen()
        if now > self._stepped:
            targets = np.concatenate([arm.targets for arm in self._arms])
            self._world.step(targets, to_seconds(min(now - self._stepped, MAX_STEP)))
            self._stepped = now
        measured = (values.reshape(-1, PER_ARM) for values in (self._world.joints(), self._world.efforts()))
        for arm, hub, joints, efforts in zip(self._arms, self._hubs, *measured, strict=True):
            arm.positions, arm.efforts = joints, efforts
            arm.report(now)
            hub.flush()
        self.counters["dropped_arms"] = sum(arm.dropped for arm in self._arms)

        sent: list[Message] = []
        if (picture := now // self._profile.camera_period) != self._pictured:
            self._pictured = picture
            sent.append(SimState(self._episode, now, self._task, self._world.state()))
        if self._profile.base and now - self._measured >= ODOMETRY_PERIOD:
            self._measured = now
            sent.append(Odometry(now, self._velocity))
        return sent


def build(member: Member) -> Callable[[], NodeStatus]:
    profile = member.profile
    if member.options.world != "emulated" or len(profile.arms) not in (1, 2):
        raise InputError("the emulator needs a profile with one arm or two, and the parameter world:=emulated")
    # Before the buses open: queries would pile up meanwhile, and many answers at once look like two arms.
    world = ArenaWorld(profile.image.width, profile.image.height, arms=profile.arms)
    for task in task_for_each_scene():
        world.lay(task, 0)
    try:
        opened = (SocketHub(str(arm.can), namespace=member.options.namespace) for arm in profile.arms)
        hubs = list(map(member.graceful_exit.stack.enter_context, opened))
    except can.CanError as error:
        raise InputError(f"{error}; choose another domain or namespace") from error
    robot = EmulatedRobot(member, world, hubs)
    member.node.create_service(ResetWorld, names.RESET_WORLD, lambda request, _: robot.reset(request, member.now()))
    ports = Ports(member, robot.inputs, [SimState, Odometry])
    RealtimeHost(member, robot, ports, FEEDBACK_PERIOD)
    # A real arm stays on while the graph shuts down, and `motion` brakes it meanwhile.
    member.graceful_exit.done = lambda: member.node.count_publishers(profile.topics.joint_states) == 0
    return lambda: NodeStatus(ready=True, counters=dict(robot.counters))


def main() -> None:
    run_node(graph.EMULATOR, build, urgent=True)


if __name__ == "__main__":
    main()
