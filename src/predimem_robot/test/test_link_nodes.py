"""The two link nodes as processes, each in a ROS domain of its own, joined over loopback."""

import contextlib
import socket
import time
from collections import defaultdict

import numpy as np
import pytest
from rosgraph_msgs.msg import Clock

from aloha_bringup import profiles
from aloha_bringup.nodes import node_spec
from predimem.core.errors import InputError
from predimem.core.messages import ActionChunk, Command, DriverState, DriverStatus, Episode, Frame, Phase, SimState
from predimem.core.profile import Timeouts
from predimem.core.units import SECOND
from predimem_interfaces.msg import Heartbeat
from predimem_robot.link.wire import GPU_NODES
from predimem_ros import graph, names
from predimem_ros.channels import BEST_EFFORT, all_channels
from predimem_ros.convert import time_from_ros
from predimem_ros.options import GraphOptions
from predimem_ros.session import GraphSession

PATIENCE = 120.0  # seconds; only a failing test waits this long
EPOCH = 1_000_000 * SECOND
PROFILE = profiles.find_profile("cobot_magic_emulated").model_copy(
    update={"timeouts": Timeouts(chunk=PATIENCE, heartbeat=PATIENCE, driver=1.0)}
)
CHANNELS = {channel.kind: channel for channel in all_channels(PROFILE)}
GREY = {"cam_high": np.full((PROFILE.image.height, PROFILE.image.width, 3), 100, np.uint8)}


class Half:
    """A link node, and a probe in its domain."""

    def __init__(self, stack, folder, options, domain=None):
        self.name = f"{options.role}_link"
        self.session = stack.enter_context(GraphSession([node_spec(self.name, options)], folder, domain))
        self.domain, self.node = self.session.domain, self.session.join("probe")
        self.executor = self.node.executor
        self.heard, self.beats = defaultdict(list), {}
        self.node.create_subscription(Heartbeat, names.HEARTBEAT, lambda b: self.beats.update({b.node: b}), BEST_EFFORT)
        self.node.create_subscription(Clock, names.CLOCK, self.heard[Clock].append, 10)

    def listen(self, kind):
        channel, keep = CHANNELS[kind], self.heard[kind].append
        qos = channel.qos(lockstep=False, reading=True)
        self.node.create_subscription(channel.ros_type, channel.topic, lambda got: keep(channel.from_ros(got)), qos)

    def speaker(self, kind):
        channel = CHANNELS[kind]
        publisher = self.node.create_publisher(
            channel.ros_type, channel.topic, channel.qos(lockstep=False, reading=False)
        )
        return lambda message: publisher.publish(channel.to_ros(message))

    def ready(self, name):
        return name in self.beats and self.beats[name].ready


def wait(condition, *halves):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        for half in halves:
            half.session.tend()
            half.executor.spin_once(0.01)


@pytest.fixture
def start(tmp_path):
    (profile := tmp_path / "profile.json").write_text(PROFILE.model_dump_json())
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    shared = {"profile": str(profile), "world": "emulated", "peer": "127.0.0.1", "link_port": port}
    with contextlib.ExitStack() as stack:
        yield lambda domain=None, **options: Half(stack, tmp_path, GraphOptions(**shared | options), domain)
    assert not any("PRIVATE KEY" in log.read_text() or "Traceback" in log.read_text() for log in tmp_path.glob("*.log"))


def test_only_the_listed_topics_cross_and_a_restart_repeats_no_frame(start):
    robot = start(role="robot", epoch=EPOCH)
    wait(lambda: "robot_link" in robot.beats and "nothing listens" in robot.beats["robot_link"].warning, robot)
    assert not robot.ready("robot_link")
    gpu = start(role="gpu")
    for half, kinds in ((gpu, (Episode, Frame, SimState, DriverStatus)), (robot, (ActionChunk, Command))):
        for kind in kinds:
            half.listen(kind)
    wait(lambda: robot.ready("robot_link") and robot.ready("gpu_link"), robot, gpu)

    now, film = time.monotonic_ns() + EPOCH, robot.speaker(Frame)
    robot.speaker(Episode)(Episode("e1", now, now, "pour twice", Phase.RUNNING))
    robot.speaker(SimState)(SimState("e1", now, "arena/04", np.ones(3)))
    film(Frame("e1", now, 0, GREY))
    gpu.speaker(Command)(Command(np.zeros(14)))
    gpu.speaker(ActionChunk)(ActionChunk("e1", now, 1, np.ones((2, 14)), "pour"))
    wait(lambda: all(gpu.heard[kind] for kind in (Episode, Frame, SimState)) and robot.heard[ActionChunk], robot, gpu)
    assert gpu.heard[Frame][0].stamp == now
    np.testing.assert_array_equal(gpu.heard[Frame][0].images["cam_high"], GREY["cam_high"])

    tell = robot.speaker(DriverStatus)
    told = DriverStatus(now, "t", DriverState.DISARMED, "", following=False, emulated=True, firmware=("S-V1.6-2", ""))
    wait(lambda: tell(told) or gpu.heard[DriverStatus], robot, gpu)
    assert gpu.heard[DriverStatus][0].firmware == told.firmware

    robot.session.processes["robot_link"].kill()
    film(Frame("e1", now + 1, 1, GREY))
    wait(lambda: len(gpu.heard[Frame]) > 1 and gpu.heard[Clock], robot, gpu)
    assert [frame.number for frame in gpu.heard[Frame]] == [0, 1]
    times = [time_from_ros(word.clock) for word in gpu.heard[Clock]]
    assert times[0] > EPOCH
    assert times == sorted(times)
    assert times[-1] <= time.monotonic_ns() + EPOCH
    assert not robot.heard[Command]
    assert not robot.node.count_publishers(names.CLOCK)


def test_a_mismatch_stops_the_robots_half_and_the_gpu_waits_for_a_better_one(start, tmp_path):
    robot, gpu = start(role="robot"), start(role="gpu", memory_window=3)
    with pytest.raises(InputError, match=r"robot_link: .* launch the robot's half with memory_window:=3"):
        wait(lambda: False, robot, gpu)
    wait(lambda: "memory_window is 5 on the robot and 3 on the GPU" in (tmp_path / "gpu_link.log").read_text(), gpu)

    start(gpu.domain, role="robot", memory_window=3)
    with pytest.raises(InputError, match="both halves are in one ROS domain"):
        wait(lambda: False, gpu)


def test_the_link_carries_the_heartbeats_of_just_the_gpus_nodes():
    options = GraphOptions(profile="unused", world="emulated", role="gpu")
    assert {spec.name for spec in graph.members(options, PROFILE) if spec.machine == "gpu"} == set(GPU_NODES)
