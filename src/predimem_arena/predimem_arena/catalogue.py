"""The tasks and suites by name. Importing this does not load MuJoCo."""

import re

from predimem.errors import unknown
from predimem_arena.task import Task
from predimem_arena.tasks import counted_pours, lit_basket, occupied_drawer, plate_transfer

_CORE = (lit_basket.TASK, occupied_drawer.TASK, counted_pours.TASK, plate_transfer.TASK)
_TASKS = {task.name: task for task in _CORE}
_SUITES = {"core": _CORE, "arena": tuple(task for name, task in _TASKS.items() if name.startswith("arena/"))}


def all_tasks() -> tuple[Task, ...]:
    return tuple(_TASKS.values())


def get_task(name: str) -> Task:
    """Forgives case, spaces and a missing leading zero."""
    key = name if name in _TASKS else re.sub(r"/(\d)$", r"/0\1", "".join(name.lower().split()))
    if key not in _TASKS:
        raise unknown("task", name, _TASKS)
    return _TASKS[key]


def get_suite(name: str) -> tuple[Task, ...]:
    key = name.strip().lower()
    if key not in _SUITES:
        raise unknown("suite", name, _SUITES)
    return _SUITES[key]
