"""The `arena` suite, numbered as RoboMemArena's tasks are."""

from predimem_arena.tasks.arena import baskets, drawers, microwave, pouring, transfers
from predimem_arena.tasks.arena.core import CORE

_OTHERS = (*baskets.TASKS, *drawers.TASKS, *microwave.TASKS, *pouring.TASKS, *transfers.TASKS)
ARENA = tuple(sorted((*CORE, *_OTHERS), key=lambda task: task.name))
