"""Both ends of the link on loopback, with a relay between them that can stall, slow and cut."""

import asyncio
import contextlib
import socket
import time

import numpy as np

from aloha_bringup import profiles
from predimem.core import credentials
from predimem.core.messages import ActionChunk, Episode, Frame, Observation, Phase
from predimem.core.profile import ImageSize, Timeouts
from predimem.core.units import SECOND
from predimem_robot.link import transport
from predimem_robot.link.end import until_one_ends
from predimem_robot.link.gpu_end import GpuEnd
from predimem_robot.link.robot_end import RobotEnd
from predimem_ros.options import GraphOptions

LOOPBACK = "127.0.0.1"
PATIENCE = 60.0  # seconds; only a failing test waits this long
SHIPPED = profiles.find_profile("cobot_magic_emulated")
PROFILE = SHIPPED.model_copy(
    update={
        "image": ImageSize(width=64, height=48),
        "rates": SHIPPED.rates.model_copy(update={"camera": 100.0}),
        "timeouts": Timeouts(observation=PATIENCE, chunk=PATIENCE, heartbeat=PATIENCE),
    }
)
NOISE = dict.fromkeys(PROFILE.camera_names, np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8))


def free_port():
    with socket.create_server((LOOPBACK, 0)) as probe:
        return probe.getsockname()[1]


async def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        await asyncio.sleep(0.005)


class Relay:
    def __init__(self, target):
        self.port = free_port()
        self.up, self.down = asyncio.Event(), asyncio.Event()  # cleared, that direction stalls
        self.up.set()
        self.down.set()
        self.alter = lambda data: data  # on the way to the robot
        self.seen = b""
        self._target = target
        self._writers = []

    async def run(self):
        async with await asyncio.start_server(self._join, LOOPBACK, self.port):
            try:
                await asyncio.Future()
            finally:
                self.cut()

    def cut(self):
        while self._writers:
            self._writers.pop().transport.abort()

    async def _join(self, reader, writer):
        self._writers.append(writer)
        with contextlib.suppress(OSError, asyncio.CancelledError), contextlib.closing(writer):
            far_reader, far_writer = await asyncio.open_connection(LOOPBACK, self._target)
            self._writers.append(far_writer)
            with contextlib.closing(far_writer):
                await until_one_ends(self._copy(reader, far_writer, self.up), self._copy(far_reader, writer, self.down))

    async def _copy(self, reader, writer, flowing):
        while data := await reader.read(1 << 16):
            await flowing.wait()
            self.seen += data
            writer.write(self.alter(data) if flowing is self.down else data)


class Pair:
    """The robot's clock is far from the GPU's, and a test can move it on."""

    def __init__(self, *, both=None, gpu=None):
        self.at_gpu, self.at_robot, self.times, self.complaints = [], [], [], []
        self.epoch = 1_000_000 * SECOND
        self.port = free_port()
        self.relay = Relay(self.port)
        options = GraphOptions(profile="unused", world="emulated", peer=LOOPBACK, memory_period=0.01)
        options = options.model_copy(update=both or {})
        near = options.model_copy(update={"link_port": self.relay.port})
        self.robot = RobotEnd(near, PROFILE, self.at_robot.append, self.now)
        self._far = options.model_copy(update={"link_port": self.port} | (gpu or {}))
        self.robot_tls, self.gpu_tls = credentials.link_context(listens=False), credentials.link_context(listens=True)
        self.gpu = self.new_gpu()

    def now(self):
        return time.monotonic_ns() + self.epoch

    def new_gpu(self, **changes):
        def deliver(cargo):
            assert cargo.stamp <= self.times[-1]
            self.at_gpu.append(cargo)

        def tell_time(now):
            assert now <= self.now()
            self.times.append(now)

        end = GpuEnd(self._far.model_copy(update=changes), PROFILE, deliver)
        end.tell_time = tell_time
        return end

    async def serve(self):
        await until_one_ends(transport.listen(self.gpu, self.gpu_tls, self.complaints.append), self.gpu.keep_house())

    async def dial(self):
        await until_one_ends(self.relay.run(), transport.dial(self.robot, self.robot_tls), self.robot.keep_house())

    def run(self, script):
        asyncio.run(until_one_ends(self.serve(), self.dial(), script()))

    async def joined(self, times=1):
        await until(lambda: self.robot.counters["connections"] >= times and self.robot.connected and self.gpu.connected)

    def say(self, phase=Phase.RUNNING, episode="e1"):
        self.robot.offer(Episode(episode, self.now(), 0, "pour twice", phase))

    def film(self, numbers, episode="e1"):
        for number in numbers:
            self.robot.offer(Frame(episode, self.now(), number, NOISE))

    def observe(self, mark):
        self.robot.offer(Observation("e1", self.now(), np.full(14, float(mark)), NOISE))

    def chunk(self, name):
        self.gpu.offer(ActionChunk("e1", self.gpu.now(), 1, np.zeros((2, 14)), name))

    def got(self, kind):
        return [cargo for cargo in (*self.at_gpu, *self.at_robot) if isinstance(cargo, kind)]
