"""`predimem sim`."""

import enum
from typing import Annotated

import typer

from aloha_bringup import simulation
from aloha_bringup.graph_plan import check_time_limit, claim_folder
from aloha_bringup.robot import offering_task
from predimem.core.settings import MAX_KEYFRAMES
from predimem.runtime import registry
from predimem_cli import options
from predimem_cli.commands.evaluate import warn
from predimem_cli.graph_run.outcome import conclude, importing_ros
from predimem_cli.tables import console, describe_method
from predimem_ros.domain import MAX_DOMAIN


class ClockKind(str, enum.Enum):
    lockstep = "lockstep"
    realtime = "realtime"


class TakeoverLeader(str, enum.Enum):
    arms = "arms"
    keyboard = "keyboard"


Leader = Annotated[
    TakeoverLeader, typer.Option(case_sensitive=False, help="keyboard lets you take the arms over by keys.")
]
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
    seed: options.SuiteSeed = None,
    planner: options.SuitePlanner = None,
    policy: options.SuitePolicy = None,
    memory: options.Memory = None,
    memory_name: options.MemoryName = "",
    memory_capacity: options.Capacity = MAX_KEYFRAMES,
    clock: Clock = ClockKind.lockstep,
    leader: Leader = TakeoverLeader.arms,
    time_limit: TimeLimit = None,
    perturb: options.Perturb = False,
    slip: options.Slip = False,
    profile: options.SuiteProfile = None,
    domain: Domain = None,
    namespace: options.Namespace = "",
    video: Annotated[bool, typer.Option(help="Whether to make the run's video.")] = True,
    record: options.Record = None,
    lossless: options.Lossless = False,
    protocol: options.Protocol = None,
    root: options.OfficialRoot = None,
    python: options.OfficialPython = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Run one episode on the ROS 2 graph, with MuJoCo as the robot."""
    check_time_limit(time_limit)
    suite, (task,) = registry.find_tasks(
        [task], None, perturb=perturb, slip=slip, protocol=protocol, official_root=root, official_python=python
    )
    suite.refuse_unsupported(leader=leader == TakeoverLeader.keyboard, record=record, lossless=lossless)
    suite, time_limit = suite.limit(time_limit)
    plan = simulation.prepare(
        suite,
        planner=planner,
        policy=policy,
        memory=memory and memory.value,
        memory_name=memory_name,
        clock=clock.value,
        profile=profile,
        capacity=memory_capacity,
    ).under(namespace)
    plan = offering_task(plan, task)
    warn(plan.work, [task])
    (seed,) = suite.seeds(seed, 1)
    with importing_ros():
        from aloha_bringup.recording import rollout_job
        from predimem_cli.graph_run.runs import run_rollout, with_keyboard_leader

    graph = with_keyboard_leader(plan) if leader == TakeoverLeader.keyboard else plan
    job = rollout_job(record, task, seed, graph.options, lossless=lossless)
    folder = out or options.new_run_folder("sim")
    claim_folder(folder)

    screen = console(stderr=as_json)
    result, signal = run_rollout(
        graph, task=task, seed=seed, time_limit=time_limit, folder=folder, domain=domain, screen=screen, record=job
    )
    report = plan.report(result)
    for line in filter(None, (describe_method(report) if report.suite else "", report.task_info[task].note)):
        screen.print(line, soft_wrap=True)
    conclude(report, folder, screen, signal=signal, video=video, as_json=as_json)
