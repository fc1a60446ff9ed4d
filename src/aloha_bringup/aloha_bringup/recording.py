"""What the recorder is to do, from what a command or a launch file is given."""

import contextlib
import importlib.util
from pathlib import Path

from aloha_bringup.control.packages import require
from predimem.core.config import is_task_file, read_config, validate
from predimem.core.errors import InputError
from predimem.core.profile import Profile, load_profile
from predimem.data.recording.bag_folder import BagFolder
from predimem.data.recording.controls import Pedal
from predimem.data.recording.job import RecorderJob
from predimem.data.robot_task import TeachingTask, task_path
from predimem_ros.leading import leads_directly
from predimem_ros.options import GraphOptions

ROSBAG2 = ("ros2bag", "rosbag2_storage_mcap")


def checked(job: RecorderJob, seed: int | None = None) -> RecorderJob:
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
    with contextlib.closing(BagFolder(Path(job.out))) as bags:
        if bags.no_room:
            raise InputError(bags.no_room)
        return job if seed is None else job.model_copy(update={"seed_offset": seed - bags.used - 1})


def rollout_job(out: Path | None, task: str, seed: int, options: GraphOptions, *, lossless: bool) -> RecorderJob | None:
    """`task` is a task's name, or on a real robot an instruction."""
    if out is None:
        if lossless:
            raise InputError("lossless is a way to record; say where to record, too")
        return None
    real = options.real_scene
    if options.role == "gpu":
        raise InputError("the cameras are on the robot's machine; record there")
    job = RecorderJob(
        out=str(out.expanduser().absolute()),
        name="rollout" if real or not task else task,
        follows=True,
        rollout=True,
        follow=_follow_mode(load_profile(options.profile), direct=False) if options.hardware else "",
        lossless=lossless,
    )
    return checked(job, None if real or not task else seed)


def find_teaching_task(text: str) -> TeachingTask:
    """A shipped task or a file; or several words, which are an instruction with no subtasks."""
    if not text.strip():
        raise InputError("recording needs a task: a file, a shipped one such as pour-twice, or an instruction")
    if len(text.split()) > 1 and not is_task_file(text):
        return validate(TeachingTask, {"name": "unnamed", "instruction": text}, "the task")
    return read_config(TeachingTask, task_path(text), "the task")


def teaching_job(task: str, options: GraphOptions, *, lossless: bool, writer: str, pedal: str) -> RecorderJob:
    """All but its folder. A real robot's episodes are the operator's to start, and any other's are the graph's."""
    profile, real = load_profile(options.profile), options.world == "robot"
    found = find_teaching_task(task) if real else None
    values = {
        "out": "",
        "name": found.name if found else options.find_suite().select([task], None)[0],
        "task": found,
        "seed_offset": 0,
        "follows": not real,
        "rollout": not options.teleoperate,
        "follow": _follow_mode(profile, direct=leads_directly(options, profile)) if options.hardware else "",
        "lossless": lossless,
        "writer": writer.strip().lower(),
        "pedal": pedal and str(Path(pedal).expanduser().absolute()),
    }
    return validate(RecorderJob, values, "the options")


def _follow_mode(profile: Profile, *, direct: bool) -> str:
    """`direct`: the leaders command their followers themselves, which a stock leader does in high-follow."""
    return "" if profile.driver is None else "high" if direct else profile.driver.follow
