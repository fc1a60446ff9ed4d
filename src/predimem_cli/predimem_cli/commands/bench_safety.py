"""`predimem bench safety`."""

from typing import Annotated

import typer

from predimem.core.errors import InputError, PrediMemError
from predimem_cli import options
from predimem_cli.commands.bench_graph import Keep, show_figures, workplace
from predimem_cli.graph_run.outcome import importing_ros
from predimem_cli.tables import Meter


def safety(  # noqa: PLR0913
    *,
    injections: Annotated[int, typer.Option(min=1, max=1_000_000, help="Faults in all.")] = 1000,
    live: Annotated[
        int | None, typer.Option(min=0, help="How many of them hit real processes [default: one of each kind].")
    ] = None,
    stops: Annotated[int, typer.Option(min=1, max=10_000, help="Stop requests to time.")] = 200,
    silences: Annotated[int, typer.Option(min=1, max=10_000, help="Missed heartbeats to time.")] = 20,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    out: Keep = None,
    as_json: options.Json = False,
) -> None:
    """Break the moving robot's graph in many seeded ways, and time its stops. Exits with 1 after any violation."""
    if live is not None and live > injections:
        raise InputError(f"--live counts among --injections, so it cannot be above {injections}")
    with importing_ros():
        from predimem_bench.robot import live_faults
        from predimem_bench.robot import safety as bench

    live = min(injections, len(live_faults.catalogue())) if live is None else live
    sizes = bench.SafetyCounts(injections, live, stops, silences)
    with workplace(out) as folder, Meter() as meter:
        figures = bench.run(sizes, seed, workers, folder, meter.update)
    show_figures(figures, as_json=as_json)
    if figures.failures:
        raise PrediMemError(f"{figures.violations} violations; the first: {figures.failures[0]}")
