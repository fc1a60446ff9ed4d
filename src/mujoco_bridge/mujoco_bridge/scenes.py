"""Building a scene takes longer than an armed driver waits, so the emulated robot builds them all as it starts."""

from predimem_arena.tasks.catalogue import all_tasks, own_tasks

IDLE_TASK = "arena/25"  # on the table before any episode: nothing in it moves by itself


def task_for_each_scene() -> list[str]:
    """The last is the idle one."""
    names = {task.scene: task.name for task in (*own_tasks().values(), *all_tasks())}
    return [*names.values(), IDLE_TASK]
