"""`predimem tasks`."""

import json
from typing import Annotated

import typer

from predimem_arena.catalogue import all_tasks, get_suite
from predimem_cli import options
from predimem_cli.tables import console, plain_table


def tasks(
    *,
    suite: Annotated[str | None, typer.Option(help="List only this suite.")] = None,
    as_json: options.Json = False,
) -> None:
    """List the tasks."""
    listed = all_tasks() if suite is None else get_suite(suite)
    if as_json:
        fields = ("category", "summary", "facts", "time_limit")
        typer.echo(json.dumps({"tasks": {task.name: {key: getattr(task, key) for key in fields} for task in listed}}))
        return
    table = plain_table("task", "memory", "what to do")
    for task in listed:
        table.add_row(task.name, task.category, task.summary)
    console().print(table)
