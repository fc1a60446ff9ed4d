"""What `predimem tasks` says of the arena's tasks."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from predimem.runtime.suite import Listing
from predimem_arena.tasks.task import Task


def list_tasks(listed: Sequence[Task], detailed: Sequence[Task]) -> Listing:
    rows: list[Sequence[str]] = [(task.name, task.category, *_cells([task]), task.summary) for task in listed]
    if len(listed) > 1:
        rows.append(("all", "", *_cells(listed), ""))
    return Listing(
        {"tasks": {task.name: _describe(task) for task in listed}, **_counts(listed)},
        ("task", "memory", "subtasks", "need memory", "what to do"),
        rows,
        [line for task in detailed for line in _stories(task)],
    )


def _counts(listed: Sequence[Task]) -> dict[str, float]:
    """Each task counts with the mean of its stories, which seeds draw equally often."""
    stages = sum(fmean(len(story.stages) for story in task.listed) for task in listed)
    needing = sum(fmean(len(task.needing_memory(fact)) for fact in range(len(task.listed))) for task in listed)
    return {"subtasks": round(stages, 1), "memory_share": round(100 * needing / stages, 1)}


def _cells(listed: Sequence[Task]) -> tuple[str, str]:
    counts = _counts(listed)
    return f"{counts['subtasks']:g}", f"{counts['memory_share']:.0f} %"


def _describe(task: Task) -> dict[str, object]:
    stories = [
        {
            "fact": story.fact,
            "instruction": story.instruction,
            "subtasks": task.subtasks(fact),
            "certified": sorted(task.memory_moments(fact)),
        }
        for fact, story in enumerate(task.listed)
    ]
    about = {key: getattr(task, key) for key in ("category", "summary", "facts", "time_limit")}
    return {**about, **_counts([task]), "stories": stories}


def _stories(task: Task) -> Iterator[str]:
    for fact, story in enumerate(task.listed[:1] if task.drawn else task.listed):
        yield f"\n{task.name}{', for example' * task.drawn}: {story.fact}"
        certified, parts = task.memory_moments(fact), dict(zip(story.offsets, story.parts, strict=True))
        for due, subtask in enumerate(story.subtasks):
            if due in parts:
                yield parts[due].instruction
            yield f"{due + 1:4}  {subtask}{'  (needs memory)' if due in certified else ''}"
