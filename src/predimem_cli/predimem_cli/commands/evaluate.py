"""`predimem eval`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from aloha_bringup.graph_plan import check_time_limit
from predimem.core.errors import InputError, PrediMemError
from predimem.core.jobs.shards import Plan
from predimem.core.profile import load_profile
from predimem.core.settings import MAX_KEYFRAMES, memory_kind
from predimem.evaluation import run
from predimem.evaluation.jobs import Evaluate
from predimem.evaluation.results import RESULT_FILE, Report
from predimem.runtime import registry
from predimem_cli import options
from predimem_cli.tables import Meter, console, print_report

TimeLimit = Annotated[
    float | None, typer.Option(help="For the official suite: simulated seconds, in place of the protocol's steps.")
]


def evaluate(  # noqa: PLR0913
    *,
    task: options.Tasks = None,
    suite: options.Suite = None,
    planner: options.SuitePlanner = None,
    policy: options.SuitePolicy = None,
    memory: options.Memory = None,
    memory_capacity: options.Capacity = MAX_KEYFRAMES,
    seed: options.SuiteSeed = None,
    trials: options.SuiteTrials = None,
    workers: options.Workers = None,
    ray: options.Ray = None,
    shard: options.Shard = None,
    early_done: Annotated[bool, typer.Option(help="Whether the planner may say done before the goal holds.")] = True,
    perturb: options.Perturb = False,
    slip: options.Slip = False,
    reword: Annotated[bool, typer.Option("--reword", help="Give instructions in words that no training saw.")] = False,
    profile: options.SuiteProfile = None,
    protocol: options.Protocol = None,
    time_limit: TimeLimit = None,
    root: options.OfficialRoot = None,
    python: options.OfficialPython = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Score many episodes, in lockstep and without ROS. Run again with the same --out, it resumes."""
    part = options.parse_shard(shard, ray)
    check_time_limit(time_limit)
    found, names = registry.find_tasks(
        task,
        suite,
        perturb=perturb,
        slip=slip,
        reword=reword,
        protocol=protocol,
        official_root=root,
        official_python=python,
    )
    found, unenforced = found.limit(time_limit)
    if unenforced:
        raise InputError(f"--time-limit is not for the {found.name} suite; leave it out")
    robot, kind = load_profile(options.profile_of(found, profile)), memory_kind(memory and memory.value)
    work = Evaluate.prepare(found, robot, planner, policy, memory=kind, capacity=memory_capacity, early_done=early_done)
    warn(work, names)
    if ray is None:
        work.check_rendering()
    seeds, folder = found.seeds(seed, trials), out or options.new_run_folder("eval")
    with Meter() as meter:
        plan = Plan(tasks=names, seed=seeds[0], trials=len(seeds))
        report = run.evaluate(work, plan, part, folder, meter, workers=workers, ray=ray)
    announce(report, folder, as_json=as_json)


def warn(work: Evaluate, tasks: Sequence[str]) -> None:
    for line in work.warnings(tasks):
        console(stderr=True).print(f"warning: {line}", soft_wrap=True)


def announce(report: Report, folder: Path, *, as_json: bool) -> None:
    """Raises if there are errors, so that the exit status tells."""
    if as_json:
        typer.echo(report.model_dump_json())
    else:
        print_report(report)
        console().print(f"result: {folder / RESULT_FILE}", soft_wrap=True)
        if any(episode.scored and not episode.success for episode in report.episodes):
            console().print(f"see why with: predimem report {folder}", soft_wrap=True)
    if first := next((episode for episode in report.episodes if not episode.scored), None):
        raise PrediMemError(
            f"{report.errors} of {len(report.episodes)} episodes are errors, such as {first.task} seed {first.seed} "
            f"({first.reason}); to try them again, run the same eval with --out {folder}"
        )
