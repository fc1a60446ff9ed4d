"""Where `generate` and `eval` run their jobs, and which of them."""

from collections.abc import Callable
from typing import Annotated

import typer

from predimem.core.jobs import cluster, shards
from predimem.core.jobs.runner import Job, Result, Runner
from predimem_arena.tasks.catalogue import FILES_VARIABLE
from predimem_cli.tables import Meter

Ray = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on the Ray cluster at HOST:PORT, which must be trusted.")
]
Shard = Annotated[
    str | None, typer.Option(metavar="i/N", help="Run one of N parts, each with its own --out, for `predimem merge`.")
]


def parse(shard: str | None, ray: str | None) -> shards.Shard:
    """Checks both options, before anything is written."""
    part = shards.WHOLE if shard is None else shards.parse_shard(shard)
    if ray is not None:
        cluster.check_address(ray)
    return part


def runner(work: Callable[[Job], Result], workers: int | None, ray: str | None, meter: Meter) -> Runner[Job, Result]:
    site = None if ray is None else cluster.Cluster(ray, FILES_VARIABLE, meter.say)
    return Runner(work, workers, site, meter.say)
