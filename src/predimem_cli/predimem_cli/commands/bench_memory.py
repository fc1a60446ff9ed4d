"""`predimem bench memory`."""

import tempfile
from pathlib import Path
from typing import Annotated

import typer

from aloha_bringup import profiles
from predimem.core.errors import InputError
from predimem.core.settings import Settings, memory_kind
from predimem.runtime import registry
from predimem_cli import options
from predimem_cli.tables import Meter, console


def long_episode(
    *,
    planner: options.Planner = "builtin",
    memory: options.Memory = None,
    minutes: Annotated[int, typer.Option(min=2, max=600, help="Of the episode, which is played faster.")] = 60,
    profile: options.Profile = profiles.DEFAULT,
    as_json: options.Json = False,
) -> None:
    """What an hour of noisy cameras does to a planner's call, the journal and a restart. It writes to TMPDIR."""
    robot, source = profiles.find_profile(profile), registry.find_planner(planner)
    info, kind = source.info, source.memory(memory_kind(memory and memory.value))
    if not info.cameras:
        raise InputError(f"the planner {info.name} reads no frames, so no memory slows it; name a learned one")
    robot.require_cameras(info.cameras, f"the planner {info.name}")

    from predimem_arena.sim import rendering
    from predimem_bench.memory import measure

    rendering.check_opengl()
    settings = Settings(memory=kind, spec=info.spec.under(kind))
    with tempfile.TemporaryDirectory() as folder, Meter() as meter:
        bench = measure(
            source.load(), info, robot, settings, minutes=minutes, folder=Path(folder), progress=meter.update
        )
    if as_json:
        typer.echo(bench.model_dump_json())
        return
    console().print(
        f"planner {info}, memory {kind}\n"
        f"a call takes {bench.first_ms:g} ms after a minute, with up to {bench.keyframes[0]} keyframes, and "
        f"{bench.last_ms:g} after {minutes}, with {bench.keyframes[1]}: {bench.growth:g} times as long\n"
        f"the journal grows by {bench.journal_gb_per_hour:g} GB an hour, and a restart takes {bench.restart_s:g} s",
        soft_wrap=True,
    )
