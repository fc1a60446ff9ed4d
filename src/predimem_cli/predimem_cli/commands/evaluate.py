"""`predimem eval`."""

from typing import Annotated

import typer

from aloha_bringup import profiles
from predimem.evaluation.report import FIRST_EVALUATION_SEED
from predimem.jobs.shards import Plan
from predimem.settings import MAX_KEYFRAMES
from predimem_cli import evaluating, options, running


def evaluate(  # noqa: PLR0913
    *,
    task: options.Tasks = None,
    suite: options.Suite = None,
    planner: options.Planner = "builtin",
    policy: options.Policy = "skills",
    memory: options.Memory = options.MemoryKind.keyframes,
    memory_capacity: options.Capacity = MAX_KEYFRAMES,
    seed: options.Seed = FIRST_EVALUATION_SEED,
    trials: options.Trials = 25,
    workers: options.Workers = None,
    ray: running.Ray = None,
    shard: running.Shard = None,
    early_done: Annotated[bool, typer.Option(help="Whether the planner may say done before the goal holds.")] = True,
    perturb: evaluating.Perturb = False,
    profile: options.Profile = profiles.DEFAULT,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Score many episodes, in lockstep and without ROS. Run again with the same --out, it resumes."""
    plan = Plan(tasks=options.chosen_tasks(task, suite), seed=seed, trials=trials)
    part, robot = running.parse(shard, ray), profiles.find_profile(profile)
    method = evaluating.describe(planner, policy, robot, memory, memory_capacity)
    method = method.model_copy(update={"early_done": early_done, "perturb": perturb})

    from predimem_arena.workers import ArenaSuite, Evaluate, portable

    work = Evaluate(portable(planner), policy, method, robot, ArenaSuite())
    report, folder = evaluating.run(work, plan, part, out, workers=workers, ray=ray)
    evaluating.announce(report, folder, as_json=as_json)
