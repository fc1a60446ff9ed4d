"""`predimem bench policy`."""

from typing import Annotated

import typer

from aloha_bringup import profiles
from predimem.core.errors import InputError
from predimem.runtime import registry
from predimem_cli import options
from predimem_cli.commands.bench_eval import SEED


def chunk_time(
    *,
    policy: Annotated[str, typer.Option(help="builtin, a model's folder, or an openpi server.")] = "builtin",
    task: Annotated[str, typer.Option(help="The episode's task.")] = "arena/04",
    seed: options.Seed = SEED,
    profile: options.Profile = profiles.DEFAULT,
    as_json: options.Json = False,
) -> None:
    """How long a policy takes from the cameras' pictures to a chunk. A learned one runs on one core."""
    (name,), robot = options.chosen_tasks([task], None), profiles.find_profile(profile)
    info = registry.find_policy(policy, robot).describe()
    if info.reads_state:
        raise InputError(f"{info.name} is a script that reads the simulator; give a learned policy")

    from predimem_arena.sim import rendering
    from predimem_bench.policy import measure

    rendering.check_opengl()
    bench = measure(policy, info, robot, (name, seed))
    took = f"{bench.chunks} chunks took {bench.median_ms:g} ms at the median, and {bench.max_ms:g} at most"
    typer.echo(bench.model_dump_json() if as_json else f"policy {info}: {took}")
