"""The `observation` node."""

from collections.abc import Callable

from predimem.core.messages import Frame, Observation
from predimem.observation.observer import Observer
from predimem_robot.ros_vision import choose_aligner, choose_decoder
from predimem_ros.heartbeat import NodeStatus
from predimem_ros.host import host
from predimem_ros.ports import Ports
from predimem_ros.process import Member, run_node
from predimem_ros.realtime import IMAGE_PRIORITY, raise_priority


def build(member: Member) -> Callable[[], NodeStatus]:
    profile, cameras = member.profile, member.options.observed_cameras
    profile.require_cameras(cameras or (), "the policy")
    aligner, decoder = choose_aligner(profile), choose_decoder(profile)
    # Frames keep every camera, whichever the planner reads: the journal is also the run's recording.
    observer = Observer(profile, member.settings.spec, policy_cameras=cameras, aligner=aligner)
    if member.options.world == "robot":
        raise_priority(IMAGE_PRIORITY)  # `motion` warns if that is not allowed
    return host(member, observer, Ports(member, observer.inputs, [Observation, Frame], decoder)).status


def main() -> None:
    run_node("observation", build)


if __name__ == "__main__":
    main()
