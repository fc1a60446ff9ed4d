"""`predimem sim`."""

import enum
from typing import Annotated

import typer

from aloha_bringup import simulation
from predimem.core.settings import MAX_KEYFRAMES
from predimem.evaluation.results import Report
from predimem_arena.tasks.catalogue import get_task
from predimem_cli import options
from predimem_cli.evaluating import Perturb, warn_of_strange_words
from predimem_cli.graph_run.outcome import conclude, importing_ros
from predimem_cli.official import options as official
from predimem_cli.tables import console, describe_method
from predimem_ros.domain import MAX_DOMAIN


class ClockKind(str, enum.Enum):
    lockstep = "lockstep"
    realtime = "realtime"


class LeaderKind(str, enum.Enum):
    arms = "arms"
    keyboard = "keyboard"


Leader = Annotated[LeaderKind, typer.Option(case_sensitive=False, help="keyboard lets you take the arms over by keys.")]
Clock = Annotated[
    ClockKind, typer.Option(case_sensitive=False, help="lockstep repeats exactly; realtime follows the wall.")
]
Domain = Annotated[
    int | None, typer.Option(min=0, max=MAX_DOMAIN, help="The ROS domain. The default is a private one.")
]
TimeLimit = Annotated[float | None, typer.Option(help="Simulated seconds, in place of the task's own limit.")]


def sim(  # noqa: PLR0913
    *,
    task: Annotated[str, typer.Option(help="A task; `predimem tasks` lists them. Or a file.")] = "arena/04",
    seed: official.Seed = None,
    planner: official.Planner = None,
    policy: official.Policy = None,
    memory: options.Memory = options.MemoryKind.keyframes,
    memory_capacity: options.Capacity = MAX_KEYFRAMES,
    clock: Clock = ClockKind.lockstep,
    leader: Leader = LeaderKind.arms,
    time_limit: TimeLimit = None,
    perturb: Perturb = False,
    profile: official.Profile = None,
    domain: Domain = None,
    video: Annotated[bool, typer.Option(help="Whether to make the run's video.")] = True,
    record: options.Record = None,
    lossless: options.Lossless = False,
    protocol: official.Protocol = None,
    root: official.Root = None,
    python: official.Python = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Run one episode on the ROS 2 graph, with MuJoCo as the robot."""
    simulation.check_time_limit(time_limit)
    setting = None
    if names := official.official_tasks([task], None):
        from predimem_cli.official.setting import prepare
        from predimem_official.benchmark import Benchmark

        keys, wall = leader == LeaderKind.keyboard, clock == ClockKind.realtime
        official.refuse(
            "is not for the official suite", clock=wall, leader=keys, record=record, lossless=lossless, perturb=perturb
        )
        setting = prepare(
            Benchmark.find(root, python, protocol, time_limit),
            planner=planner,
            policy=policy,
            seed=seed,
            trials=1,
            memory=memory.value,
            capacity=memory_capacity,
            profile=profile,
        )
        task, seed, plan, time_limit = names[0], setting.suite.seeds[0], setting.graph(), None
    else:
        official.refuse_official(protocol=protocol, official_root=root, official_python=python)
        task = get_task(task).name
        planner, policy, profile, seed = official.arena_defaults(planner, policy, profile, seed)
        plan = simulation.prepare(
            planner=planner,
            policy=policy,
            memory=memory.value,
            clock=clock.value,
            profile=profile,
            capacity=memory_capacity,
            perturb=perturb,
        )
        warn_of_strange_words(policy, plan.method, [task])
    with importing_ros():
        from aloha_bringup.recording import rollout_job
        from predimem_cli.graph_run.runs import run_rollout, with_keyboard_leader

    if leader == LeaderKind.keyboard:
        plan = with_keyboard_leader(plan)
    job = rollout_job(record, task, seed, plan.options, lossless=lossless)
    folder = out or options.new_run_folder("sim")
    simulation.claim_folder(folder)

    screen = console(stderr=as_json)
    result, signal = run_rollout(
        plan, task=task, seed=seed, time_limit=time_limit, folder=folder, domain=domain, screen=screen, record=job
    )
    report = setting.report(result) if setting else Report.build([result], plan.method)
    if setting:
        for line in filter(None, (describe_method(report), report.task_info[task].note)):
            screen.print(line, soft_wrap=True)
    conclude(report, folder, screen, signal=signal, video=video, as_json=as_json)
