"""The `mujoco_bridge` node."""

from collections.abc import Callable
from dataclasses import replace

from mujoco_bridge.clocks import TickClock, WallClock, WorldClock
from mujoco_bridge.real_arms import refuse_piper_ros
from predimem.core.errors import InputError, PrediMemError
from predimem.core.profile import AGILEX_COMMANDS
from predimem.core.source import name_in
from predimem.runtime import schedule
from predimem.runtime.simulator import GuardedSimulator
from predimem_interfaces.srv import ResetWorld
from predimem_ros import convert, names
from predimem_ros.heartbeat import NodeStatus
from predimem_ros.ports import Ports
from predimem_ros.process import Member, run_node


class Bridge:
    def __init__(self, member: Member, simulator: GuardedSimulator) -> None:
        self._simulator = simulator
        self._ports = Ports(member, simulator.inputs, simulator.outputs)
        obeyed = member.options.namespace + AGILEX_COMMANDS
        self._ports.before_publish = lambda topic: refuse_piper_ros(member.node) if topic == obeyed else None
        self._clock: WorldClock = (TickClock if member.options.lockstep else WallClock)(member, simulator, self._ports)
        self._episode: str | None = None
        self._answer = ResetWorld.Response()
        member.node.create_service(ResetWorld, names.RESET_WORLD, self._reset)

    def status(self) -> NodeStatus:
        return replace(self._ports.status(self._simulator), fault=self._simulator.fault or self._clock.fault)

    def _reset(self, request: ResetWorld.Request, response: ResetWorld.Response) -> ResetWorld.Response:
        if request.episode != self._episode:
            try:
                briefing = self._simulator.reset(request.episode, request.task, request.seed)
            except PrediMemError as error:
                return ResetWorld.Response(error=str(error))
            self._episode = request.episode
            self._answer = ResetWorld.Response(
                started=convert.time_to_ros(self._clock.start(request.episode)),
                instruction=briefing.instruction,
                time_limit=float(briefing.time_limit),
            )
        return self._answer


def build(member: Member) -> Callable[[], NodeStatus]:
    options, suite = member.options, member.options.find_suite()
    if suite.actions.synchronous and not options.lockstep:
        raise InputError(f"the world of the {suite.name} suite waits for the models; set clock:=lockstep")
    suite.check_rendering()
    simulator = suite.simulator(member.profile, member.settings, planned=name_in(options.planner) != "none")
    return Bridge(member, GuardedSimulator(simulator)).status


def main() -> None:
    run_node(schedule.SIMULATOR, build)


if __name__ == "__main__":
    main()
