"""The job of recording demonstrations, from what `predimem record` or its launch file is given."""

from pathlib import Path

from predimem.core.config import read_config, validate
from predimem.core.errors import InputError
from predimem.core.profile import load_profile
from predimem.data.recording.job import Job
from predimem.data.robot_task import TeachingTask, task_path
from predimem_arena.tasks.catalogue import get_task, is_task_file
from predimem_robot.recorder.spec import follow_mode
from predimem_ros.leading import leads_directly
from predimem_ros.options import GraphOptions


def find_teaching_task(text: str) -> TeachingTask:
    """A shipped task or a file; or several words, which are an instruction with no subtasks."""
    if not text.strip():
        raise InputError("recording needs a task: a file, a shipped one such as pour-twice, or an instruction")
    if len(text.split()) > 1 and not is_task_file(text):
        return validate(TeachingTask, {"name": "unnamed", "instruction": text}, "the task")
    return read_config(TeachingTask, task_path(text), "the task")


def teaching_job(task: str, options: GraphOptions, *, lossless: bool, writer: str, pedal: str) -> Job:
    """All but its folder. A real robot's episodes are the operator's to start, and any other's are the graph's."""
    profile, real = load_profile(options.profile), options.world == "robot"
    found = find_teaching_task(task) if real else None
    values = {
        "out": "",
        "name": found.name if found else get_task(task or "arena/04").name,
        "task": found,
        "seed_offset": 0,
        "follows": not real,
        "follow": follow_mode(profile, direct=leads_directly(options, profile)) if options.hardware else "",
        "lossless": lossless,
        "writer": writer.strip().lower(),
        "pedal": pedal and str(Path(pedal).expanduser().absolute()),
    }
    return validate(Job, values, "the options")
