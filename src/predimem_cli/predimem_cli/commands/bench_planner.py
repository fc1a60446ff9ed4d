"""`predimem bench planner`."""

from typing import Annotated

import typer

from predimem_cli import options
from predimem_cli.commands.train import Device
from predimem_cli.tables import Meter, console, plain_table


def planner(  # noqa: PLR0913
    *,
    model: Annotated[
        str, typer.Option(help="2b, 4b, 8b or tiny, with random weights; builtin, a folder or a hub name.")
    ] = "2b",
    device: Annotated[Device | None, typer.Option(help="The default is where the planner would run.")] = None,
    seconds: Annotated[int, typer.Option(min=0, max=3600, help="Time for each of the four series of calls.")] = 30,
    keyframes: Annotated[int, typer.Option(min=1, max=256, help="The bank's size; growth is for twice it.")] = 32,
    server: Annotated[
        list[str] | None, typer.Option(help="The URL of an OpenAI-compatible server of this model. May be repeated.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Time the planner beside plain `generate` and any servers, on the same weights, frames and answers."""
    from predimem_bench.planner.timing import measure

    with Meter() as meter:
        bench = measure(model, device and device.value, seconds, keyframes, meter.update, servers=server or ())
    if as_json:
        typer.echo(bench.model_dump_json())
        return
    table = plain_table("", "keyframes", "calls", "work, ms", "latency, ms", "worst, ms", "keeps up")
    for column in table.columns[1:]:
        column.justify = "right"
    rows = [("generate", bench.plain), *(("ours", series) for series in bench.ours)]
    for number, side in enumerate(bench.servers, 1):
        rows += [(f"server {number}", side.usual), ("  fed ahead", side.ahead)]
    for name, series in rows:
        times = (f"{ms:,.1f}" for ms in (series.work_ms, series.latency_ms, series.worst_latency_ms))
        table.add_row(name, str(series.keyframes), str(series.calls), *times, "yes" if series.keeps_up else "no")
    out = console()
    out.print(f"{model}: {bench.parameters / 1e6:,.0f} M parameters in {bench.dtype} on {bench.device}", soft_wrap=True)
    out.print(table)
    out.print(
        f"With {keyframes} keyframes, generate does {bench.work_ratio:.1f} times our work and answers "
        f"{bench.latency_ratio:.1f} times later.\n"
        f"A call with {2 * keyframes} costs {bench.growth:.2f} times one with none.",
        soft_wrap=True,
    )
    for number, side in enumerate(bench.servers, 1):
        out.print(
            f"Server {number}, {side.model} at {side.url}, takes {side.latency_ratio:.1f} times as long as we do from "
            f"the newest frame, or {side.ahead_ratio:.1f} if it is fed ahead. A call reads {side.read_tokens:,.0f} "
            f"tokens, {side.cached_tokens:,.0f} of them from its cache, and writes {side.written_tokens:.0f}.",
            soft_wrap=True,
        )
