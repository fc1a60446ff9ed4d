"""`predimem bench chunks`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer
from rich import box
from rich.table import Table

from aloha_bringup import profiles
from predimem.core.errors import InputError
from predimem_cli import options
from predimem_cli.tables import console


def chunks(
    *,
    delay: Annotated[float, typer.Option(help="Seconds that the policy takes, from 0.02 to 2.")] = 0.3,
    seconds: Annotated[int, typer.Option(min=5, max=3600, help="Simulated time for each loop.")] = 60,
    seed: options.Seed = 0,
    profile: options.Profile = profiles.DEFAULT,
    as_json: options.Json = False,
) -> None:
    """Execute a slow policy's chunks with our loop, and with openpi's blocking one."""
    from predimem_bench.chunks import LOOPS, measure

    if not 0.02 <= delay <= 2:
        raise InputError(f"--delay is in seconds, from 0.02 to 2, and is {delay:g}")
    robot = profiles.find_profile(profile)
    figures = {name: measure(name, robot, delay, seconds, seed) for name in LOOPS}
    if as_json:
        loops = {name: asdict(found) for name, found in figures.items()}
        setup = {"version": 1, "delay": delay, "seconds": seconds, "seed": seed, "profile": robot.name}
        typer.echo(json.dumps(setup | loops.pop("predimem") | loops))
        return
    table = Table("", *LOOPS, box=box.SIMPLE, title=f"{delay * 1000:g} ms of policy delay, {robot.name}")
    table.add_row("ticks without an action", *(f"{f.starved_ticks} of {f.ticks}" for f in figures.values()))
    for label, key, scale in (
        ("largest step at a border, mrad", "border_step", 1000),
        ("largest step just after one, mrad", "fade_step", 1000),
        ("largest step inside chunks, mrad", "inside_step", 1000),
        ("largest acceleration, rad/s²", "acceleration", 1),
        ("share of the policy's speed, %", "progress", 100),
    ):
        table.add_row(label, *(f"{getattr(found, key) * scale:.1f}" for found in figures.values()))
    console().print(table)
