"""`predimem bench labels`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from predimem.core.errors import InputError
from predimem.data.episode import open_dataset
from predimem_cli import options
from predimem_cli.tables import Meter, console, plain_table

CONDITIONS = ((50, 0), (30, 1), (100, 1), (200, 1), (30, 2))  # Hz of the joint states, and times the noise


def labels(
    data: Annotated[Path, typer.Argument(help="A folder that `predimem generate` wrote.")],
    *,
    as_json: options.Json = False,
) -> None:
    """Add a real robot's noise to generated episodes, and score the keyframes found then against the clean ones.

    `effects` is the share of subtasks with a keyframe within 1 s of the moment at which the simulator shows them done.
    """
    from predimem_bench.labels import Roughness, measure

    episodes = open_dataset(data)
    if imported := [episode.path for episode in episodes if episode.info.origin]:
        raise InputError(f"{imported[0]} was imported, so it has no clean labels; give the --out of `generate`")
    rows, table = [], plain_table("joints, Hz", "noise", "precision", "recall", "effects")
    with Meter() as meter:
        for done, (rate, scale) in enumerate(CONDITIONS, 1):
            shares = measure(episodes, Roughness(rate, scale), done)
            rows.append({"rate": rate, "noise": scale} | {name: dict(share) for name, share in shares.items()})
            table.add_row(str(rate), f"x{scale}", *map(str, shares.values()))
            meter.update("conditions", done, len(CONDITIONS))
    if as_json:
        typer.echo(json.dumps({"episodes": len(episodes), "conditions": rows}))
    else:
        console().print(table)
