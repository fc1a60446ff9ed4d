"""The `mujoco_bridge` node."""

from collections.abc import Callable
from dataclasses import replace

from mujoco_bridge.clocks import TickClock, WallClock, WorldClock
from mujoco_bridge.real_arms import refuse_piper_ros
from mujoco_bridge.twin import Simulation, Twin
from predimem.core.errors import PrediMemError
from predimem.core.profile import AGILEX_COMMANDS
from predimem.runtime import schedule
from predimem_interfaces.srv import ResetWorld
from predimem_ros import convert, names
from predimem_ros.heartbeat import Status
from predimem_ros.ports import Ports
from predimem_ros.process import Member, run_node


class Bridge:
    def __init__(self, member: Member, twin: Simulation) -> None:
        self._twin = twin
        self._ports = Ports(member, twin.inputs, twin.outputs)
        self._ports.before_publish = lambda topic: refuse_piper_ros(member.node) if topic == AGILEX_COMMANDS else None
        self._clock: WorldClock = (TickClock if member.options.lockstep else WallClock)(member, twin, self._ports)
        self._episode: str | None = None
        self._answer = ResetWorld.Response()
        member.node.create_service(ResetWorld, names.RESET_WORLD, self._reset)

    def status(self) -> Status:
        return replace(self._ports.status(self._twin), fault=self._twin.fault or self._clock.fault)

    def _reset(self, request: ResetWorld.Request, response: ResetWorld.Response) -> ResetWorld.Response:
        if request.episode != self._episode:
            try:
                briefing = self._twin.reset(request.episode, request.task, request.seed)
            except PrediMemError as error:
                return ResetWorld.Response(error=str(error))
            self._episode = request.episode
            self._answer = ResetWorld.Response(
                started=convert.time_to_ros(self._clock.start(request.episode)),
                instruction=briefing.instruction,
                time_limit=float(briefing.time_limit),
            )
        return self._answer


def build(member: Member) -> Callable[[], Status]:
    if member.options.protocol:
        from mujoco_bridge.official import official_world

        return Bridge(member, official_world(member)).status
    from predimem_arena.sim.rendering import check_opengl
    from predimem_arena.world import ArenaWorld

    check_opengl()
    size = member.profile.image
    world = ArenaWorld(size.width, size.height, perturb=member.options.perturb)
    return Bridge(member, Twin(world, member.profile)).status


def main() -> None:
    run_node(schedule.SIMULATOR, build)


if __name__ == "__main__":
    main()
