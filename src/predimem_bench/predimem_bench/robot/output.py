"""Where a benchmark of the robot works, and how it prints its figures."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

import typer

from predimem.core.config import Config
from predimem_cli.tables import console, plain_table


@contextlib.contextmanager
def workplace(out: Path | None) -> Iterator[Path]:
    """A temporary folder, unless the user wants to keep the logs."""
    with contextlib.nullcontext(out) if out else tempfile.TemporaryDirectory(prefix="predimem-bench-") as folder:
        yield Path(str(folder)).absolute()


def show(figures: Config, *, as_json: bool) -> None:
    if as_json:
        typer.echo(figures.model_dump_json())
        return
    table = plain_table("figure", "value")
    for name, value in figures:
        if isinstance(value, dict):
            table.add_row(name, "\n".join(f"{count}: {reason}" for reason, count in value.items()))
        elif not isinstance(value, tuple):
            table.add_row(name, f"{value:.2f}" if isinstance(value, float) else str(value))
    console().print(table)
