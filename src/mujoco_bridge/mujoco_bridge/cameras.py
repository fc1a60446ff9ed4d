"""The `emulated_cameras` node. It is apart from the emulated arms, whose feedback must not wait for a picture."""

from collections.abc import Callable

from mujoco_bridge.scenes import task_for_each_scene
from predimem.core.messages import CameraImage, Message, SimState
from predimem_arena.sim.rendering import check_opengl
from predimem_arena.world import ArenaWorld
from predimem_ros import graph
from predimem_ros.heartbeat import NodeStatus
from predimem_ros.ports import Ports
from predimem_ros.process import Member, run_node


class Photographer:
    """Renders the newest state, and skips those that came meanwhile."""

    def __init__(self, member: Member) -> None:
        self._cameras = member.profile.camera_names
        self._world = ArenaWorld(member.profile.image.width, member.profile.image.height, arms=member.profile.arms)
        for task in task_for_each_scene():
            self._world.lay(task, 0)
            self._world.render(self._cameras[0])
        self._newest: SimState | None = None
        self._ports = Ports(member, [SimState], [CameraImage])
        self._ports.deliver = self._take

    def _take(self, topic: str, state: Message) -> None:
        draining = self._newest is not None
        self._newest = state if isinstance(state, SimState) else None
        if not draining:
            self._ports.drain()
            self._publish()

    def _publish(self) -> None:
        state, self._newest = self._newest, None
        if state:
            self._world.restore(state.task, state.values)
            pictures = {camera: self._world.render(camera) for camera in self._cameras}
            self._ports.publish(CameraImage(camera, state.stamp, image.view) for camera, image in pictures.items())


def build(member: Member) -> Callable[[], NodeStatus]:
    check_opengl()
    Photographer(member)
    return lambda: NodeStatus(ready=True)


def main() -> None:
    run_node(graph.EMULATED_CAMERAS, build)


if __name__ == "__main__":
    main()
