"""`predimem bench eval`."""

from typing import Annotated

import typer

from aloha_bringup import profiles
from predimem.core.jobs.shards import Plan
from predimem_cli import evaluating, options
from predimem_cli.tables import Meter, console, plain_table
from predimem_cli.worker_count import default_workers

SEED = 900_000  # speed is tuned, so it is not measured on evaluation seeds


def evaluation(  # noqa: PLR0913
    *,
    task: options.Tasks = None,
    suite: Annotated[str | None, typer.Option(help="The default is arena, unless --task is given.")] = None,
    planner: options.Planner = "builtin",
    policy: options.Policy = "skills",
    seed: options.Seed = SEED,
    trials: options.Trials = 1,
    workers: options.Workers = None,
    perturb: evaluating.Perturb = False,
    profile: options.Profile = profiles.DEFAULT,
    as_json: options.Json = False,
) -> None:
    """How many times faster than real time `eval` runs on each core, planner included."""
    names = options.chosen_tasks(task, "arena" if suite is None and not task else suite)
    robot = profiles.find_profile(profile)
    method = evaluating.describe(planner, policy, robot).model_copy(update={"perturb": perturb})

    from predimem_arena.workers import Evaluate
    from predimem_bench.evaluation import Speed, measure

    work = Evaluate(planner, policy, method, robot)
    work.suite.check(method)
    with Meter() as meter:
        workers = workers or default_workers(planner, method.planner, meter.say)
        bench = measure(work, Plan(tasks=names, seed=seed, trials=trials).jobs(), workers, meter)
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
