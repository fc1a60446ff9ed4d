"""`predimem bench eval`."""

from typing import Annotated

import typer

from predimem.core.jobs.shards import Plan
from predimem.core.profile import load_profile
from predimem.evaluation.jobs import Evaluate
from predimem.evaluation.worker_count import default_workers
from predimem.runtime import registry
from predimem_cli import options
from predimem_cli.tables import Meter, console, plain_table

SEED = 900_000  # speed is tuned, so it is not measured on evaluation seeds


def evaluation(  # noqa: PLR0913
    *,
    task: options.Tasks = None,
    suite: Annotated[str | None, typer.Option(help="The default is arena, unless --task is given.")] = None,
    planner: options.SuitePlanner = None,
    policy: options.SuitePolicy = None,
    seed: options.Seed = SEED,
    trials: options.Trials = 1,
    workers: options.Workers = None,
    perturb: options.Perturb = False,
    profile: options.SuiteProfile = None,
    as_json: options.Json = False,
) -> None:
    """How many times faster than real time `eval` runs on each core, planner included."""
    found, names = registry.find_tasks(task, "arena" if suite is None and not task else suite, perturb=perturb)
    work = Evaluate.prepare(found, load_profile(options.profile_of(found, profile)), planner, policy)
    work.check_rendering()
    method = work.method

    from predimem_bench.evaluation import Speed, measure

    with Meter() as meter:
        workers = workers or default_workers([work.footprint], meter.say)
        bench = measure(work, Plan(tasks=names, seed=seed, trials=trials).jobs(), workers, meter.update, meter.say)
    if as_json:
        typer.echo(bench.model_dump_json())
        return
    table = plain_table("task", "episodes", "TSR", "simulated, s", "times real time", "by CPU time")
    for column in table.columns[1:]:
        column.justify = "right"
    rows: dict[str, Speed] = bench.tasks | {"all": bench}
    for name, row in rows.items():
        figures = row.tsr, row.simulated_seconds, row.realtime_factor, row.cpu_factor
        table.add_row(name, str(row.episodes), *(f"{figure:,.1f}" for figure in figures))
    console().print(table)
    console().print(
        f"planner {method.planner}, policy {method.policy}\n"
        f"{bench.realtime_factor:.1f} times real time on each of {bench.workers} cores; "
        f"{bench.overall_factor:.1f} with the start, of which {bench.loading_seconds:.1f} s loaded the models",
        soft_wrap=True,
    )
