"""`predimem bench official` and `official-data`."""

import json
from dataclasses import asdict
from typing import Annotated

import typer

from aloha_bringup import profiles
from predimem.core.errors import PrediMemError
from predimem_cli import options
from predimem_cli.tables import console, plain_table
from predimem_official.protocols import EVALUATION_SEEDS, RATE
from predimem_official.tasks import name_of, number_of


def official_loop(  # noqa: PLR0913
    *,
    task: Annotated[str, typer.Option(help="A task of the official suite.")] = "official/01",
    steps: Annotated[int, typer.Option(min=10, max=2500, help="For each loop.")] = 100,
    seed: options.SuiteSeed = None,
    protocol: options.Protocol = None,
    root: options.OfficialRoot = None,
    python: options.OfficialPython = None,
    as_json: options.Json = False,
) -> None:
    """Run one policy on the official suite under our evaluation, and under upstream's own loop."""
    from predimem_bench.official import Jittery, compare
    from predimem_official.suite import OfficialSuite

    suite, _ = (
        OfficialSuite().with_options(protocol=protocol, official_root=root, official_python=python).limit(steps / RATE)
    )
    task, facts, seed = name_of(task), suite.facts(), suite.seeds(seed, 1)[0]
    ours, theirs = compare(suite, profiles.find_profile(suite.profile), (task, seed), Jittery())
    if (ours.shown, ours.steps, ours.finished) != (theirs.shown, theirs.steps, theirs.finished):
        raise PrediMemError(
            "the two loops showed the policy different pixels or gave different scores, so their speeds say nothing; "
            "if this graphics driver does not draw a scene twice alike, set MUJOCO_GL=osmesa"
        )
    sides = {
        name: {"steps_per_second": side.steps / side.seconds, "seconds": side.seconds, "cpu_seconds": side.cpu_seconds}
        for name, side in (("predimem", ours), ("upstream", theirs))
    }
    ratios = {"speed_ratio": theirs.seconds / ours.seconds, "cpu_ratio": theirs.cpu_seconds / ours.cpu_seconds}
    if as_json:
        setup = {"version": 1, "task": task, "seed": seed, "steps": ours.steps, **facts}
        typer.echo(json.dumps(setup | ratios | {"same_pixels": True, "policy_calls": len(ours.shown)} | sides))
        return
    table = plain_table("loop", "steps/s", "seconds", "CPU seconds")
    for name, figures in sides.items():
        table.add_row(name, *(f"{value:.1f}" for value in figures.values()))
    screen = console()
    screen.print(table)
    screen.print(f"{ratios['speed_ratio']:.1f} times as fast, with the same pixels in all {len(ours.shown)} calls")
    screen.print(", ".join([task, f"{ours.steps} steps", *map(" ".join, facts.items())]), soft_wrap=True)


def official_data(
    *,
    task: Annotated[str, typer.Option(help="A task of the official suite.")] = "official/01",
    seed: options.Seed = EVALUATION_SEEDS.stop,
    as_json: options.Json = False,
) -> None:
    """Time one generated episode of the official suite and its pictures, and compare both with upstream's own."""
    from predimem_bench.official_data import measure
    from predimem_official.generation.source import find_benchmark

    found = measure(find_benchmark(), number_of(task), seed)
    if as_json:
        typer.echo(json.dumps({"version": 1, "task": name_of(task), "seed": seed, **asdict(found)}))
        return
    table = plain_table("camera", "CPU ms", "upstream's", "difference, of 255")
    for each in found.pictures:
        figures = each.cpu_ms, each.upstream_cpu_ms, each.difference
        table.add_row(each.camera, *(f"{value:.1f}" for value in figures))
    console().print(table)
    console().print(
        f"{found.steps} steps ({found.failure or 'a success'}) in {found.cpu_seconds:.1f} CPU seconds, and "
        f"upstream's in {found.upstream_cpu_seconds:.1f}; the hands were at most {found.drift_mm:.1f} mm apart, "
        f"and finished {'the same' if found.same_stages else 'different'} stages",
        soft_wrap=True,
    )
