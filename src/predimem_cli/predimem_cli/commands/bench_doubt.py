"""`predimem bench doubt`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from predimem.core.errors import InputError
from predimem.core.identity import versions
from predimem.core.intervals import percent, wilson
from predimem.core.jobs.pool import run_jobs
from predimem.core.profile import load_profile
from predimem.core.seeds import FIRST_EVALUATION_SEED
from predimem.evaluation.jobs import Evaluate
from predimem.evaluation.worker_count import default_workers
from predimem.runtime import registry
from predimem_cli import options
from predimem_cli.tables import Meter, console, plain_table


def doubt(  # noqa: PLR0913
    *,
    task: options.Tasks = None,
    suite: options.Suite = None,
    planner: options.Planner = "builtin",
    policy: options.SuitePolicy = None,
    footage: Annotated[Path | None, typer.Option(help="A video of a real robot's camera, or a folder of them.")] = None,
    seed: options.Seed = FIRST_EVALUATION_SEED,
    trials: options.Trials = 5,
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Count how often the robot holds when its planner is lost, and how often an ordinary episode stops for nothing."""
    from predimem_bench.doubt import FAULTS, ORDINARY, Case, Try, Verdict, read_footage

    chosen, tasks = registry.find_tasks(task, suite)
    profile = load_profile(options.profile_of(chosen, None))
    work = Evaluate.prepare(chosen, profile, planner, policy)
    if not work.method.planner.cameras:
        raise InputError(f"the planner {work.method.planner.name} reads no frames; name a learned one")
    if not all(chosen.solutions(name, seed) for name in tasks):
        raise InputError(f"the {chosen.name} suite has no oracle to make these cases with")
    work.check_rendering()
    if footage:
        read_footage(footage := footage.absolute(), profile.image.width, profile.image.height)
    names = [name for name in (*FAULTS, *ORDINARY) if footage or name != "real footage"]
    seeds = range(seed, seed + trials)
    cases = [Case(name, each, number) for number in seeds for each in tasks for name in names]
    verdicts = list[Verdict]()
    with Meter() as meter:
        workers = workers or default_workers([work.footprint], meter.say)
        for done, verdict in enumerate(run_jobs(Try(work, tuple(tasks), footage), cases, workers), 1):
            verdicts += [verdict] if verdict else []
            meter.update("cases", done, len(cases))

    def score(of: Sequence[str]) -> dict[str, Any]:
        found = [verdict for verdict in verdicts if verdict.case.name in of]
        held = [float(verdict.doubt is not None) for verdict in found]
        named = sum(v.doubt is not None and v.doubt.kind == FAULTS.get(v.case.name) for v in found)
        return {"cases": len(found), "held": percent(held), "interval": wilson(held), "named": named}

    groups = {name: [name] for name in names} | {"all faults": list(FAULTS), "all ordinary": list(ORDINARY)}
    rows = {name: row for name, of in groups.items() if (row := score(of))["cases"]}
    if as_json:
        wrong = sorted((v for v in verdicts if bool(v.doubt) == (v.case.name in ORDINARY)), key=lambda v: v.case)
        misses = [v.case._asdict() | {"question": v.doubt.text if v.doubt else ""} for v in wrong]
        about = {"method": work.method.model_dump(), "seeds": list(seeds), "versions": versions()}
        typer.echo(json.dumps({"cases": rows, "misses": misses} | about))
        return
    table = plain_table("case", "episodes", "held", "95 %", "named rightly")
    for name, row in rows.items():
        named = str(row["named"]) if groups[name][0] in FAULTS else ""
        table.add_row(name, str(row["cases"]), f"{row['held']:.1f}", "{:.0f}-{:.0f}".format(*row["interval"]), named)
    console().print(table)
    console().print(f"planner {work.method.planner}, seeds {seeds[0]} to {seeds[-1]}", soft_wrap=True)
