"""From an arm's definition to what its episodes are played with."""

from collections.abc import Sequence
from pathlib import Path

from predimem.core.errors import InputError
from predimem.core.files import write_atomically
from predimem.core.messages import DONE, WATCH
from predimem.core.profile import Profile
from predimem.evaluation.experiments.definition import Definition
from predimem.evaluation.jobs import Evaluate
from predimem.planner.manifest import PlannerFile
from predimem.runtime.suite import Suite


def work_of(definition: Definition, planner: str, suite: Suite, robot: Profile) -> Evaluate:
    return Evaluate.prepare(
        suite.with_options(perturb=definition.perturb, slip=definition.slip),
        robot,
        planner,
        definition.policy,
        settings=definition.settings,
        capacity=definition.capacity,
        early_done=definition.early_done,
    )


def write_untuned(pointer: PlannerFile, suite: Suite, tasks: Sequence[str], path: Path) -> None:
    """A planner's file. Left to its own words, a model would lose merely because `skills` cannot read them."""
    stories = [solution.subtasks for task in tasks for solution in suite.solutions(task)]
    if not (stories or pointer.subtasks):
        raise InputError(f"the {suite.name} suite does not list its subtasks; give them under `untuned`")
    subtasks = pointer.subtasks or tuple(sorted({DONE, WATCH}.union(*stories)))
    told = f"{pointer.prompt.after_task}\nThe subtasks are: {'; '.join(subtasks)}."
    local = Path(pointer.model).expanduser()
    changes = {
        "model": str(local.absolute()) if local.is_dir() else pointer.model,
        "subtasks": subtasks,
        "prompt": pointer.prompt.model_copy(update={"after_task": told}),
    }
    write_atomically(path, pointer.model_copy(update=changes).model_dump_json(indent=2).encode())
