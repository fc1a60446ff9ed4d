"""`predimem swap`."""

import json
from collections.abc import Sequence

import typer

from predimem.core.errors import InputError
from predimem.core.identity import versions
from predimem.core.intervals import percent, wilson
from predimem.core.jobs.pool import run_jobs
from predimem.core.profile import load_profile
from predimem.core.seeds import FIRST_EVALUATION_SEED
from predimem.evaluation.jobs import Swap
from predimem.evaluation.swap import SwapTrial
from predimem.evaluation.worker_count import Footprint, default_workers
from predimem.runtime import registry
from predimem.runtime.registry import PATIENT
from predimem_cli import options
from predimem_cli.tables import Meter, console, plain_table


def swap(  # noqa: PLR0913
    *,
    task: options.Tasks = None,
    suite: options.Suite = None,
    planner: options.Planner = "builtin",
    seed: options.Seed = FIRST_EVALUATION_SEED,
    trials: options.Trials = 25,
    workers: options.Workers = None,
    profile: options.SuiteProfile = None,
    as_json: options.Json = False,
) -> None:
    """Test that a planner uses its memory: at look-alike moments, swapping the banks must swap its answers."""
    chosen, names = registry.find_tasks(task, suite)
    robot, source = load_profile(options.profile_of(chosen, profile)), registry.find_planner(planner, chosen, PATIENT)
    info = source.info
    for name in names:
        chosen.lookalikes(name)
    if not info.cameras:
        raise InputError(f"the planner {info.name} reads no frames, so it has no bank to swap; name a learned one")
    robot.require_cameras(info.cameras, f"the planner {info.name}")
    chosen.check_rendering()
    seeds = range(seed, seed + trials)
    jobs = [(name, number) for number in seeds for name in names]
    found: dict[tuple[str, int], list[SwapTrial]] = {}
    with Meter() as meter:
        workers = workers or default_workers([Footprint.of(source.checkpoint, info.spec.capacity)], meter.say)
        for trial, pairs in run_jobs(Swap(chosen, robot, source.portable(), info), jobs, workers):
            found[trial] = pairs
            meter.update("seeds", len(found), len(jobs))

    rows = {name: [pair for number in seeds for pair in found[name, number]] for name in names}
    every = [pair for pairs in rows.values() for pair in pairs]
    if as_json:
        misses = [
            {"task": name, "seed": number, **pair.model_dump()}
            for name, number in jobs
            for pair in found[name, number]
            if not pair.swapped
        ]
        about = {"planner": info.model_dump(), "seeds": list(seeds), "versions": versions(), "misses": misses}
        typer.echo(json.dumps(_score(every) | {"tasks": {name: _score(pairs) for name, pairs in rows.items()}} | about))
        return
    table = plain_table("task", "pairs", "swapped", "95 %")
    for name, pairs in (rows | {"all": every}).items():
        shares = [float(pair.swapped) for pair in pairs]
        table.add_row(name, str(len(pairs)), f"{percent(shares):.1f}", "{:.0f}-{:.0f}".format(*wilson(shares)))
    console().print(table)
    console().print(f"planner {info}, seeds {seeds[0]} to {seeds[-1]}", soft_wrap=True)


def _score(pairs: Sequence[SwapTrial]) -> dict[str, object]:
    shares = [float(pair.swapped) for pair in pairs]
    return {"swapped": percent(shares), "interval": wilson(shares), "pairs": len(pairs)}
