"""The `arena` suite, numbered as RoboMemArena's tasks are."""

from predimem_arena.tasks.arena import (
    baskets,
    counted_pours,
    drawers,
    lit_basket,
    microwave,
    occupied_drawer,
    plate_transfer,
    pouring,
    transfers,
)

CORE = (lit_basket.TASK, occupied_drawer.TASK, counted_pours.TASK, plate_transfer.TASK)
_OTHERS = (*baskets.TASKS, *drawers.TASKS, *microwave.TASKS, *pouring.TASKS, *transfers.TASKS)
ARENA = tuple(sorted((*CORE, *_OTHERS), key=lambda task: task.name))
