"""A dataset keeps the files of users' tasks, since its pictures cannot be drawn without them."""

import os
from collections.abc import Collection, Iterable
from pathlib import Path

from predimem.core.config import is_task_file, read_config
from predimem.core.errors import InputError
from predimem.core.files import write_atomically
from predimem.data.episode import StoredEpisode
from predimem_arena.tasks.catalogue import FILES_VARIABLE, get_task
from predimem_arena.tasks.task_file import TaskFile

FOLDER = "tasks"


def own_file(task: str) -> TaskFile | None:
    """None for a task that is shipped."""
    paths = filter(None, os.environ.get(FILES_VARIABLE, "").split(os.pathsep))
    return next((read_config(TaskFile, Path(path), "the task") for path in paths if get_task(path).name == task), None)


def keep(tasks: Collection[str], dataset: Path) -> None:
    for task in tasks:
        file, copy = own_file(task), _copy(task, dataset)
        if file and not copy.exists():
            copy.parent.mkdir(exist_ok=True)
            write_atomically(copy, file.model_dump_json(indent=1, exclude_unset=True).encode())
        elif file and read_config(TaskFile, copy, "the task") != file:
            raise InputError(f"{dataset} was begun with another version of {task}; rename it, or choose another --out")


def find(task: str, dataset: Path) -> bool:
    """Whether the task is known by its name, if need be after reading the dataset's copy."""
    if not is_known(task) and os.path.isfile(copy := _copy(task, dataset)):  # noqa: PTH113 - it never raises
        get_task(str(copy))
    return is_known(task)


def copies(episodes: Iterable[StoredEpisode]) -> list[Path]:
    return sorted(filter(os.path.isfile, {_copy(episode.info.task, episode.path.parent) for episode in episodes}))


def is_known(task: str) -> bool:
    if is_task_file(task):  # an episode names a task, and never makes us read a path
        return False
    try:
        get_task(task)
    except InputError:
        return False
    return True


def _copy(task: str, dataset: Path) -> Path:
    return dataset / FOLDER / f"{task.replace('/', '.')}.json"
