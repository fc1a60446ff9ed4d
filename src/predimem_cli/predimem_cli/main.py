"""The entry point. Exit status: 0 when the command ran, 2 for bad input, 1 for a fault."""

import io
import os
import sys
from importlib import metadata
from typing import Annotated

import typer

from predimem.core.errors import InputError, PrediMemError, explain
from predimem.core.usage import counting
from predimem_cli.commands import (
    bench,
    compare,
    console,
    dataset,
    doctor,
    evaluate,
    experiment,
    generate,
    keygen,
    merge,
    notes,
    official,
    plot,
    record,
    report,
    robot,
    serve,
    sim,
    swap,
    tasks,
    train,
    trials,
)

app = typer.Typer(
    help="Long-horizon memory for robots.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("sim")(sim.sim)
app.command("robot")(robot.robot)
app.command("console")(console.console)
app.command("notes")(notes.notes)
app.command("record")(record.record)
app.command("doctor")(doctor.doctor)
app.command("trials")(trials.trials)
app.command("serve")(serve.serve)
app.command("keygen")(keygen.keygen)
app.command("eval")(evaluate.evaluate)
app.command("compare")(compare.compare)
app.command("experiment")(experiment.experiment)
app.command("plot")(plot.plot)
app.command("merge")(merge.merge)
app.command("report")(report.report)
app.command("swap")(swap.swap)
app.command("tasks")(tasks.tasks)
app.command("generate")(generate.generate)
app.add_typer(dataset.app, name="dataset")
app.add_typer(train.app, name="train")
app.add_typer(official.app, name="official")
app.add_typer(bench.app, name="bench")


def _show_version(asked: bool) -> None:
    if asked:
        typer.echo(f"predimem {metadata.version('predimem')}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    context.with_resource(counting(lambda line: typer.echo(line, err=True)))


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a terminal's locale may lack an instruction's letters
    try:
        sys.exit(app(prog_name="predimem", standalone_mode=False))
    except typer.TyperException as error:
        message = error.format_message()
        # A command without arguments raises its help text.
        typer.echo(message if message.startswith("Usage:") else _one_line(message), err=True)
        sys.exit(error.exit_code)
    except (PrediMemError, OSError) as error:
        if os.environ.get("PREDIMEM_DEBUG"):
            raise
        explained = explain(error)
        typer.echo(_one_line(str(explained)), err=True)
        sys.exit(2 if isinstance(explained, InputError) else 1)


def _one_line(message: str) -> str:
    return f"error: {' '.join(message.split())}"
