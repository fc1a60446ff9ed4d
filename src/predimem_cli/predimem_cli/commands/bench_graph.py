"""`predimem bench graph`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from predimem_cli import options
from predimem_cli.graph_run.outcome import importing_ros
from predimem_cli.tables import Meter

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
        from predimem_bench.robot import output, stream
        from predimem_bench.robot.console_load import Watched, find_browser
        from predimem_bench.robot.live import LiveRobot
        from predimem_bench.robot.setting import bench_profile

    browser = find_browser() if console else None
    with output.workplace(out) as folder, Meter() as meter, LiveRobot(folder, bench_profile()) as live:
        measure = partial(stream.measure, live, seconds, lambda elapsed: meter.update("seconds", int(elapsed), seconds))
        if browser:
            with Watched(live, folder, browser) as watched:
                figures: stream.StreamFigures = watched.figures(measure(watched.read))
        else:
            figures = measure()
    output.show(figures, as_json=as_json)
