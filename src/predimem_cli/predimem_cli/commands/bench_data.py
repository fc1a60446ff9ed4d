"""`predimem bench data`."""

import importlib.util
import json
import sys
from dataclasses import asdict
from typing import Annotated

import typer

from predimem.core.errors import InputError
from predimem_cli import options
from predimem_cli.graph_run.outcome import importing_ros
from predimem_cli.tables import console, plain_table


def data(
    *,
    seconds: Annotated[int, typer.Option(min=1, max=600, help="The length of each imported episode.")] = 8,
    record: Annotated[int, typer.Option(min=0, max=600, help="Seconds to record; 0 leaves that out.")] = 20,
    as_json: options.Json = False,
) -> None:
    """Record three cameras; import and export two episodes, and then twenty."""
    if missing := [name for name in ("rosbags", "mcap", "pyarrow") if not importlib.util.find_spec(name)]:
        raise InputError(f"this needs {missing[0]}; run pip install 'predimem[data]'")
    with importing_ros():
        from predimem_bench.data import recording, scaling

    with scaling.on_two_cores() as cores:
        recorded = recording.measure(record, console(stderr=True).print) if record else None
        steps = scaling.measure([sys.executable, "-m", "predimem_cli"], seconds, console(stderr=True).print)
    ratios, verdicts = scaling.ratios(steps), ({"no_frame_dropped": recorded.passed} if recorded else {})
    verdicts |= scaling.verdicts(steps)
    if as_json:
        figures = {"record": recorded and recorded.model_dump()} | {name: asdict(step) for name, step in steps.items()}
        outcome = {"ratios": ratios, "checks": verdicts, "passed": all(verdicts.values())}
        typer.echo(json.dumps({"version": 1, "cores": cores} | figures | outcome))
        return
    out = console()
    if recorded:
        out.print(
            f"record: {recorded.frames:,} frames in {recorded.seconds:.0f} s, {recorded.dropped} dropped, "
            f"{recorded.reported_missing} missing by their stamps, "
            f"{recorded.cores:.2f} cores, {recorded.megabytes_per_second:.1f} MB/s"
        )
    table = plain_table(f"on {cores} cores", "recorded, s", "took, s", "x real time", "CPU s a second", "peak MB")
    for name, step in steps.items():
        cells = (
            f"{step.recorded:g} {step.wall:.1f} {step.speed:.1f} {step.processor / step.recorded:.2f} {step.memory:.0f}"
        )
        table.add_row(name.replace("_", " "), *cells.split())
    out.print(table)
    for name, ratio in ratios.items():
        out.print(
            f"{name} of ten times the episodes: {ratio['time']:.1f} x the time, {ratio['memory']:.2f} x the memory"
        )
    for name, held in verdicts.items():
        out.print(f"{name.replace('_', ' ')}: {'yes' if held else 'NO'}")
