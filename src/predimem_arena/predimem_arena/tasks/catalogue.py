"""The tasks and suites by name, and users' tasks by their files. Importing this does not load MuJoCo."""

import os
import re
from functools import lru_cache
from pathlib import Path

from predimem.core.config import is_task_file
from predimem.core.errors import InputError, unknown
from predimem.runtime import registry
from predimem_arena.tasks import arena, marathon
from predimem_arena.tasks.arena.core import CORE
from predimem_arena.tasks.task import Task
from predimem_arena.tasks.task_file import read_task
from predimem_arena.tasks.twins import SHELL_SPEEDS, TWINS
from predimem_arena.tasks.variants import VARIANTS

# Files, as in PATH. Nodes and workers are told only a task's name, and inherit this from the command that read it.
FILES_VARIABLE = "PREDIMEM_TASKS"

_WHOLE = {"arena": arena.ARENA, "twins": TWINS, "shell-speeds": SHELL_SPEEDS, "variants": VARIANTS, **marathon.SUITES}
_SUITES = {"core": CORE, **_WHOLE}
_TASKS = {task.name: task for suite in (*_WHOLE.values(), marathon.DRILLS) for task in suite}


def all_tasks() -> tuple[Task, ...]:
    """Those that are shipped."""
    return tuple(_TASKS.values())


def own_tasks() -> dict[str, Task]:
    """Those of the files that this process or its parent has been given, by name."""
    return {task.name: task for task in map(_read, _files())}


def get_task(name: str) -> Task:
    """Forgives case, spaces and a missing leading zero. A file's task is known by its name from then on."""
    key = name if name in _TASKS else re.sub(r"/(\d)$", r"/0\1", "".join(name.lower().split()))
    if key in _TASKS:
        return _TASKS[key]
    own = own_tasks()
    if task := own.get(name.strip().lower()):
        return task
    if not is_task_file(name):
        _refuse_other_suite(name)
        raise unknown("task", name, [*_TASKS, *own, "a YAML file"])
    return _adopt(os.path.abspath(os.path.expanduser(name.strip())))  # noqa: PTH100, PTH111 - these never raise


def get_suite(name: str) -> tuple[Task, ...]:
    key = name.strip().lower()
    if key not in _SUITES:
        _refuse_other_suite(name)
        raise unknown("suite", name, registry.names("suites"))
    return _SUITES[key]


def core_task_for(category: str) -> Task:
    """The one that tests this kind of memory, and so stands in for a real task of that kind in a rehearsal."""
    return next(task for task in get_suite("core") if task.category == category)


def _refuse_other_suite(name: str) -> None:
    if (suite := name.strip().lower().partition("/")[0]) in {*registry.names("suites")} - _SUITES.keys():
        raise InputError(
            f"this is only for the arena's tasks, and not for the {suite} suite; `predimem eval` and `sim` play that"
        )


def _files() -> list[str]:
    return [path for path in os.environ.get(FILES_VARIABLE, "").split(os.pathsep) if path]


@lru_cache(maxsize=256)
def _read(path: str) -> Task:
    """Once in a process: an episode's states must keep their meaning while the file is edited."""
    return read_task(Path(path))


def _adopt(path: str) -> Task:
    task, files = _read(path), _files()
    if os.pathsep in path:
        raise InputError(f"the path of a task may not hold {os.pathsep!r}, as {path} does; move or rename it")
    if others := [other for other in files if _read(other).name == task.name and not Path(other).samefile(path)]:
        raise InputError(f"{path} and {others[0]} both name their task {task.name}; rename one")
    os.environ[FILES_VARIABLE] = os.pathsep.join(dict.fromkeys([*files, path]))
    return task
