"""`predimem bench graph`."""

import contextlib
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from predimem.core.config import Config
from predimem_cli import options, tables
from predimem_cli.graph_run.outcome import importing_ros

Keep = Annotated[Path | None, typer.Option(help="A new folder in which to keep the logs.")]


def graph(
    *,
    seconds: Annotated[int, typer.Option(min=2, max=1800, help="How long to run.")] = 600,
    console: Annotated[bool, typer.Option("--console", help="With the console open in a headless browser.")] = False,
    out: Keep = None,
    as_json: options.Json = False,
) -> None:
    """Run the robot's graph under three 640x480 cameras at 30 Hz, and measure loss, jitter, delay and memory."""
    with importing_ros():
        from predimem_bench.robot import camera_load
        from predimem_bench.robot.bench_profile import bench_profile
        from predimem_bench.robot.console_load import OpenConsole, find_browser
        from predimem_bench.robot.live import LiveRobot

    browser = find_browser() if console else None
    with workplace(out) as folder, tables.Meter() as meter, LiveRobot(folder, bench_profile()) as live:
        measure = partial(
            camera_load.measure, live, seconds, lambda elapsed: meter.update("seconds", int(elapsed), seconds)
        )
        if browser:
            with OpenConsole(live, folder, browser) as watched:
                figures: camera_load.StreamFigures = watched.figures(measure(watched.read))
        else:
            figures = measure()
    show_figures(figures, as_json=as_json)


@contextlib.contextmanager
def workplace(out: Path | None) -> Iterator[Path]:
    """A temporary folder, unless the user wants to keep the logs."""
    with contextlib.nullcontext(out) if out else tempfile.TemporaryDirectory(prefix="predimem-bench-") as folder:
        yield Path(str(folder)).absolute()


def show_figures(figures: Config, *, as_json: bool) -> None:
    if as_json:
        typer.echo(figures.model_dump_json())
        return
    table = tables.plain_table("figure", "value")
    for name, value in figures:
        if isinstance(value, dict):
            table.add_row(name, "\n".join(f"{count}: {reason}" for reason, count in value.items()))
        elif not isinstance(value, tuple):
            table.add_row(name, f"{value:.2f}" if isinstance(value, float) else str(value))
    tables.console().print(table)
