"""Which tasks a single Piper can do. It stands where the right arm does."""

from predimem.core.errors import InputError
from predimem.core.messages import DONE, WATCH
from predimem_arena.experts.skills.parsing import parse
from predimem_arena.sim.kinematics import RIGHT
from predimem_arena.tasks.catalogue import get_suite
from predimem_arena.tasks.task import Task


def require_one_arm(task: Task) -> None:
    if subtask := _left_handed(task):
        others = ", ".join(each.name for each in get_suite("arena") if not _left_handed(each))
        raise InputError(
            f"{task.name} needs a second arm to {subtask}, and the profile has one; "
            f"choose from {others}, or write a task file in which the right arm does all"
        )


def _left_handed(task: Task) -> str:
    subtasks = (text for story in task.listed for text in story.subtasks if text not in (WATCH, DONE))
    return next((text for text in subtasks if RIGHT not in parse(task.scene, text).arms), "")
