"""The recorder as a launcher starts it. It is no member of the graph: only an episode's start waits for it."""

import contextlib
import importlib.util
from dataclasses import dataclass, field
from pathlib import Path

from aloha_bringup.control.packages import require
from predimem.core.errors import InputError
from predimem.core.profile import Profile, load_profile
from predimem.data.recording.bag_folder import Shelf
from predimem.data.recording.job import Job
from predimem.data.recording.pedal import Pedal
from predimem_robot.recorder.transport import transport
from predimem_ros import graph
from predimem_ros.options import GraphOptions

NAME = graph.RECORDER
ROSBAG2 = ("ros2bag", "rosbag2_storage_mcap")


@dataclass(frozen=True)
class RecorderSpec(graph.NodeSpec):
    job: str = ""
    transport: dict[str, str] = field(default_factory=dict)

    def parameters(self, options: GraphOptions) -> dict[str, str | int | float | bool]:
        return options.model_dump() | {"use_sim_time": False, "job": self.job}

    def environment(self) -> dict[str, str]:
        return super().environment() | self.transport


def checked(job: Job, seed: int | None = None) -> Job:
    """Raises `InputError` for all that can be found wrong without starting the recorder.

    Args:
        seed: The next episode's, in place of what the job says.
    """
    if not all(map(importlib.util.find_spec, ("mcap", "rosbags"))):
        raise InputError("recording needs mcap and rosbags; run `pip install 'predimem[data]'`")
    if job.writer == "ros2":
        require(ROSBAG2, "the writer ros2", "choose the writer builtin")
    if job.pedal:
        Pedal(Path(job.pedal)).close()
    with contextlib.closing(Shelf(Path(job.out))) as shelf:
        if shelf.no_room:
            raise InputError(shelf.no_room)
        return job if seed is None else job.model_copy(update={"seed_offset": seed - shelf.used - 1})


def rollout_job(out: Path | None, task: str, seed: int, options: GraphOptions, *, lossless: bool) -> Job | None:
    """`task` is a task's name, or on a real robot an instruction."""
    if out is None:
        if lossless:
            raise InputError("lossless is a way to record; say where to record, too")
        return None
    real = options.real_scene
    if options.role == "gpu":
        raise InputError("the cameras are on the robot's machine; record there")
    job = Job(
        out=str(out.expanduser().absolute()),
        name="rollout" if real or not task else task,
        follows=True,
        rollout=True,
        follow=follow_mode(load_profile(options.profile), direct=False) if options.hardware else "",
        lossless=lossless,
    )
    return checked(job, None if real or not task else seed)


def recorder_spec(job: Job, options: GraphOptions, logs: Path) -> RecorderSpec:
    """Leaves the job and the transport's settings in `logs`, for the node to read."""
    logs.mkdir(exist_ok=True)
    file = (logs / "recorder-job.json").absolute()
    file.write_text(job.model_dump_json(indent=1), encoding="utf-8")
    settings = transport(load_profile(options.profile), file.with_name("recorder-transport.xml"))
    return RecorderSpec(NAME, "predimem_robot.recorder.node", resumable=True, job=str(file), transport=settings)


def follow_mode(profile: Profile, *, direct: bool) -> str:
    """`direct`: the leaders command their followers themselves, which a stock leader does in high-follow."""
    return "" if profile.driver is None else "high" if direct else profile.driver.follow
