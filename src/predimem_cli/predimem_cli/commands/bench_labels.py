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
    """Add a real robot's noise to generated episodes, and score the keyframes found then against the clean ones."""
    from predimem.data.labels.scores import pooled
    from predimem_bench.labels import Roughness, score

    episodes = open_dataset(data)
    if imported := [episode.path for episode in episodes if episode.info.origin]:
        raise InputError(f"{imported[0]} was imported, so it has no clean labels; give the --out of `generate`")
    rows, table = [], plain_table("joints, Hz", "noise", "precision", "recall")
    with Meter() as meter:
        for done, (rate, scale) in enumerate(CONDITIONS, 1):
            counts = [score(episode, Roughness(rate, scale), done) for episode in episodes]
            precision, recall = (pooled([(count[0], count[of]) for count in counts]) for of in (1, 2))
            rows.append({"rate": rate, "noise": scale, "precision": dict(precision), "recall": dict(recall)})
            table.add_row(str(rate), f"x{scale}", str(precision), str(recall))
            meter.update("conditions", done, len(CONDITIONS))
    if as_json:
        typer.echo(json.dumps({"episodes": len(episodes), "conditions": rows}))
    else:
        console().print(table)
