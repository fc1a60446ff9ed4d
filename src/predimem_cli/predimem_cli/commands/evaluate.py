"""`predimem eval`."""

from typing import Annotated

import typer

from aloha_bringup import profiles, simulation
from predimem.core.jobs.shards import Plan
from predimem.core.settings import MAX_KEYFRAMES
from predimem_cli import evaluating, options, running
from predimem_cli.official import options as official

TimeLimit = Annotated[
    float | None, typer.Option(help="For the official suite: simulated seconds, in place of the protocol's steps.")
]


def evaluate(  # noqa: PLR0913
    *,
    task: options.Tasks = None,
    suite: options.Suite = None,
    planner: official.Planner = None,
    policy: official.Policy = None,
    memory: options.Memory = options.MemoryKind.keyframes,
    memory_capacity: options.Capacity = MAX_KEYFRAMES,
    seed: official.Seed = None,
    trials: official.Trials = None,
    workers: options.Workers = None,
    ray: running.Ray = None,
    shard: running.Shard = None,
    early_done: Annotated[bool, typer.Option(help="Whether the planner may say done before the goal holds.")] = True,
    perturb: evaluating.Perturb = False,
    profile: official.Profile = None,
    protocol: official.Protocol = None,
    time_limit: TimeLimit = None,
    root: official.Root = None,
    python: official.Python = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Score many episodes, in lockstep and without ROS. Run again with the same --out, it resumes."""
    part = running.parse(shard, ray)
    if names := official.official_tasks(task, suite):
        from predimem_cli.official.setting import prepare
        from predimem_official.benchmark import Benchmark

        official.refuse("is not for the official suite", no_early_done=not early_done, perturb=perturb)
        simulation.check_time_limit(time_limit)
        setting = prepare(
            Benchmark.find(root, python, protocol, time_limit),
            planner=planner,
            policy=policy,
            seed=seed,
            trials=trials,
            memory=memory.value,
            capacity=memory_capacity,
            profile=profile,
        )
        seeds = setting.suite.seeds
        plan, work = Plan(tasks=names, seed=seeds[0], trials=len(seeds)), setting.work()
    else:
        official.refuse_official(protocol=protocol, time_limit=time_limit, official_root=root, official_python=python)
        planner, policy, profile, seed = official.arena_defaults(planner, policy, profile, seed)
        plan = Plan(tasks=options.chosen_tasks(task, suite), seed=seed, trials=trials or 25)
        robot = profiles.find_profile(profile)
        method = evaluating.describe(planner, policy, robot, memory, memory_capacity)
        method = method.model_copy(update={"early_done": early_done, "perturb": perturb})
        evaluating.warn_of_strange_words(policy, method, plan.tasks)

        from predimem_arena.workers import ArenaSuite, Evaluate, portable, portable_policy

        work = Evaluate(portable(planner), portable_policy(policy), method, robot, ArenaSuite())
    report, folder = evaluating.run(work, plan, part, out, workers=workers, ray=ray)
    evaluating.announce(report, folder, as_json=as_json)
