"""From an arm's definition to what its episodes are played with."""

from collections.abc import Sequence
from pathlib import Path

from predimem.core.files import write_atomically
from predimem.core.messages import DONE, WATCH
from predimem.core.profile import Profile
from predimem.evaluation.experiments.definition import Definition
from predimem.planner.manifest import Pointer
from predimem_arena.tasks.catalogue import get_task
from predimem_arena.workers import Evaluate, portable, portable_policy
from predimem_cli import evaluating


def work_of(definition: Definition, planner: str, robot: Profile) -> Evaluate:
    method = evaluating.describe(planner, definition.policy, robot, capacity=definition.capacity)
    settings = definition.settings.model_copy(update={"spec": method.settings.spec})
    changes = {"settings": settings, "early_done": definition.early_done, "perturb": definition.perturb}
    return Evaluate(portable(planner), portable_policy(definition.policy), method.model_copy(update=changes), robot)


def write_untuned(pointer: Pointer, tasks: Sequence[str], path: Path) -> None:
    """A planner's file. Left to its own words, a model would lose merely because `skills` cannot read them."""
    stories = [task.subtasks(fact) for task in map(get_task, tasks) for fact in range(len(task.stories))]
    subtasks = pointer.subtasks or tuple(sorted({DONE, WATCH}.union(*stories)))
    told = f"{pointer.prompt.after_task}\nThe subtasks are: {'; '.join(subtasks)}."
    local = Path(pointer.model).expanduser()
    changes = {
        "model": str(local.absolute()) if local.is_dir() else pointer.model,
        "subtasks": subtasks,
        "prompt": pointer.prompt.model_copy(update={"after_task": told}),
    }
    write_atomically(path, pointer.model_copy(update=changes).model_dump_json(indent=2).encode())
