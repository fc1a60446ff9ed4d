"""`predimem tasks`."""

import json
from collections.abc import Sequence
from statistics import fmean
from typing import Annotated

import typer

from predimem_arena.tasks.catalogue import all_tasks, get_suite, get_task
from predimem_arena.tasks.task import Task
from predimem_cli import options
from predimem_cli.official import options as official
from predimem_cli.official.listing import list_official
from predimem_cli.tables import console, plain_table


def tasks(
    *,
    task: Annotated[
        list[str] | None, typer.Option(help="Show this task's stories, subtask by subtask. May be repeated.")
    ] = None,
    suite: Annotated[str | None, typer.Option(help="List only this suite.")] = None,
    root: official.Root = None,
    as_json: options.Json = False,
) -> None:
    """List the tasks, with their subtasks and the share of those that need memory."""
    if official.official_tasks(task, suite):
        list_official(root, as_json=as_json)
        return
    named = tuple(dict.fromkeys(map(get_task, task or ())))
    listed = tuple(dict.fromkeys((*named, *(() if suite is None else get_suite(suite))))) or all_tasks()
    if as_json:
        typer.echo(json.dumps({"tasks": {each.name: _describe(each) for each in listed}, **_counts(listed)}))
        return
    table = plain_table("task", "memory", "subtasks", "need memory", "what to do")
    for each in listed:
        table.add_row(each.name, each.category, *_cells([each]), each.summary)
    if len(listed) > 1:
        table.add_row("all", "", *_cells(listed), "")
    console().print(table)
    for each in named:
        _tell(each)


def _counts(listed: Sequence[Task]) -> dict[str, float]:
    """Each task counts with the mean of its stories, which seeds draw equally often."""
    stages = sum(fmean(len(story.stages) for story in task.stories) for task in listed)
    needing = sum(fmean(len(task.needing_memory(fact)) for fact in range(len(task.stories))) for task in listed)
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
        for fact, story in enumerate(task.stories)
    ]
    about = {key: getattr(task, key) for key in ("category", "summary", "facts", "time_limit")}
    return {**about, **_counts([task]), "stories": stories}


def _tell(task: Task) -> None:
    for fact, story in enumerate(task.stories):
        console().print(f"\n{task.name}: {story.fact}\n{story.instruction}", soft_wrap=True)
        certified = task.memory_moments(fact)
        for due, subtask in enumerate(task.subtasks(fact)):
            console().print(f"{due + 1:4}  {subtask}{'  (needs memory)' if due in certified else ''}", soft_wrap=True)
