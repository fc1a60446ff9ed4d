"""`predimem tasks --suite official`."""

import json
from pathlib import Path

import typer

from predimem_cli.tables import console, plain_table
from predimem_official.checkout import Checkout
from predimem_official.protocols import RATE
from predimem_official.tasks import number_of, read_tasks


def list_official(root: Path | None, *, as_json: bool) -> None:
    checkout = Checkout.find(root)
    protocol, tasks = checkout.protocol(), read_tasks(checkout.root).values()
    flaws = {task.name: protocol.flaws_of(number_of(task.name)) for task in tasks}
    if as_json:
        limit = protocol.steps / RATE
        listed = {
            task.name: {"category": task.category, "summary": task.instruction, "time_limit": limit}
            | {"flaws": flaws[task.name]}
            for task in tasks
        }
        typer.echo(json.dumps({"protocol": protocol.name, "commit": checkout.commit(), "tasks": listed}))
        return
    table = plain_table("task", "memory", "what to do")
    for task in tasks:
        table.add_row(task.name + " *" * bool(flaws[task.name]), task.category, task.instruction)
    table.columns[0].no_wrap = True
    console().print(table)
    console().print(f"protocol {protocol.name}, commit {checkout.commit()}", soft_wrap=True)
    console().print("* known to be wrong upstream (docs/official.md)")
