"""`predimem tasks`."""

import json
from typing import Annotated

import typer

from predimem.runtime import registry
from predimem_cli import options
from predimem_cli.tables import console, plain_table


def tasks(
    *,
    task: Annotated[
        list[str] | None, typer.Option(help="Show this task's stories, subtask by subtask. May be repeated.")
    ] = None,
    suite: Annotated[str | None, typer.Option(help="List this suite, in place of the shipped tasks.")] = None,
    root: options.OfficialRoot = None,
    as_json: options.Json = False,
) -> None:
    """List the tasks, with their subtasks and the share of those that need memory."""
    found, _ = registry.find_tasks(task, suite, official_root=root)
    listing = found.listing(task or (), suite and suite.strip().lower())
    if as_json:
        typer.echo(json.dumps(listing.json))
        return
    table = plain_table(*listing.columns)
    for row in listing.rows:
        table.add_row(*row)
    table.columns[0].no_wrap = True
    console().print(table)
    for line in listing.notes if task or suite else [f"suites: {', '.join(registry.names('suites'))}"]:
        console().print(line, soft_wrap=True)
