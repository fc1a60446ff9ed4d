"""The `emulated_cameras` node, where a recorded episode takes the renderer's place."""

from collections.abc import Callable
from pathlib import Path

from predimem.core.messages import CameraImage
from predimem.data.playback import Playback, open_playback
from predimem_ros import graph
from predimem_ros.heartbeat import NodeStatus
from predimem_ros.host import RealtimeHost
from predimem_ros.ports import Ports
from predimem_ros.process import Member, run_node


def build(member: Member) -> Callable[[], NodeStatus]:
    playback = Playback(open_playback(Path(member.options.playback)), member.profile.camera_period)
    hosted = RealtimeHost(member, playback, Ports(member, playback.inputs, [CameraImage]))
    hosted.poke()
    return hosted.status


def main() -> None:
    run_node(graph.EMULATED_CAMERAS, build)


if __name__ == "__main__":
    main()
