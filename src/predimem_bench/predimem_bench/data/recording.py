"""Whether the recorder keeps up with three 640x480 cameras at 30 Hz, counted from its bag."""

import contextlib
import os
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import psutil

from aloha_bringup import profiles, recording
from aloha_bringup.graph_plan import LOGS, claim_folder
from aloha_bringup.nodes import recorder_spec
from predimem.core.children import ChildProcess
from predimem.core.config import Config
from predimem.core.errors import InputError, PrediMemError
from predimem.core.profile import load_profile
from predimem.data.recording import topics
from predimem.data.recording.job import RecorderJob
from predimem.data.robot_task import TeachingTask
from predimem_robot.recorder.client import RecorderClient
from predimem_ros import graph, network, shared_memory
from predimem_ros.options import GraphOptions
from predimem_ros.session import NODE_ENVIRONMENT, GraphSession

MAX_SECONDS = 600.0  # about 10 GB
EDGE = 3  # frames by which an episode may hold fewer than its length says


class RecordResult(Config):
    seconds: float
    cameras: int
    rate: float  # Hz, of each
    lossless: bool
    writer: str
    frames: int  # in the bag
    dropped: int  # by the numbers that the cameras gave their frames
    reported_missing: int  # by the recorder, which knows only their stamps
    megabytes_per_second: float
    cores: float  # the recorder's CPU time over the episode's length

    @property
    def passed(self) -> bool:
        return not self.dropped and self.frames >= self.cameras * (self.seconds * self.rate - EDGE)


def measure(seconds: float, say: Callable[[str], None], *, lossless: bool = False) -> RecordResult:
    """The real node records a process of publishers, in a private domain and into a temporary folder."""
    if not 1 <= seconds <= MAX_SECONDS:
        raise InputError(f"the recording must last from 1 to {MAX_SECONDS:g} s, and is to last {seconds:g}")
    path = profiles.profile_path("cobot_magic")
    profile = load_profile(path)
    options = GraphOptions(profile=str(path), world="robot", epoch=time.time_ns() - time.monotonic_ns())
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        claim_folder(folder)
        task = TeachingTask(name="bench", instruction="Keep still.")
        job = recording.checked(RecorderJob(out=str(folder / "bags"), name=task.name, task=task, lossless=lossless))
        logs = folder / LOGS
        session = stack.enter_context(GraphSession([recorder_spec(job, options, logs)], logs))
        environment = os.environ | network.environment(session.domain) | NODE_ENVIRONMENT
        command = [sys.executable, "-m", "predimem_bench.data.sensor_publisher", str(path)]
        stack.enter_context(ChildProcess(command, env=environment | shared_memory.image_transport()))
        client = RecorderClient(session.join(), lambda: session.tend(restart=False), lambda status: None, say)
        recorder = psutil.Process(session.processes[graph.RECORDER].pid)
        client.wait_until_ready()
        say(f"recording for {seconds:g} s")
        client.ask("start")
        before = sum(recorder.cpu_times()[:2])
        client.wait(lambda: client.episodes, seconds)
        client.ask("stop")
        if not (client.wait(lambda: client.episodes) and client.status):
            raise PrediMemError("the recorder did not finish its bag")
        (summary,) = client.episodes.values()
        if summary.cut_short:
            raise PrediMemError(f"the recording was cut short: {summary.cut_short}")
        used = sum(recorder.cpu_times()[:2]) - before
        numbers = _frame_numbers(Path(job.out) / summary.name)
        cameras = [numbers[topics.compressed(camera.topic)] for camera in profile.cameras]
        return RecordResult(
            seconds=summary.seconds,
            cameras=len(cameras),
            rate=profile.rates.camera,
            lossless=lossless,
            writer=client.status.writer,
            frames=sum(map(len, cameras)),
            dropped=sum(max(seen) - min(seen) + 1 - len(seen) for seen in cameras if seen),
            reported_missing=sum(summary.missing.values()),
            megabytes_per_second=summary.size / summary.seconds / 1e6,
            cores=used / summary.seconds,
        )


def _frame_numbers(bag: Path) -> dict[str, set[int]]:
    from predimem.data.recording import cdr
    from predimem.data.recording.mcap_reader import read_mcap

    numbers = defaultdict(set)
    for file in bag.glob("*.mcap"):
        for message in read_mcap(file):
            if message.kind == cdr.COMPRESSED:
                numbers[message.topic].add(int(cdr.read(message.data, message.kind).header.frame_id))
    return numbers
