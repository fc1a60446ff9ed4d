"""`predimem robot`."""

import enum
from pathlib import Path
from typing import Annotated

import typer

from aloha_bringup import robot as bringup
from aloha_bringup.graph_plan import check_time_limit, claim_folder
from predimem.core.config import validate
from predimem.core.errors import InputError
from predimem.core.seeds import FIRST_EVALUATION_SEED
from predimem.core.settings import MAX_KEYFRAMES, MemorySpec
from predimem.evaluation.results import Report
from predimem_arena.tasks.catalogue import get_task
from predimem_cli import options
from predimem_cli.commands.sim import ClockKind, Leader, TakeoverLeader
from predimem_cli.graph_run.outcome import conclude, importing_ros
from predimem_cli.tables import console
from predimem_ros.domain import MAX_DOMAIN
from predimem_ros.options import DEFAULT_LINK_PORT

_SPEC = MemorySpec()


class Role(str, enum.Enum):
    both = "both"
    robot = "robot"
    gpu = "gpu"


Task = Annotated[
    str | None,
    typer.Option(help="An instruction; with none it waits for goals. With --emulate, a task [default: arena/04]."),
]
Playback = Annotated[
    Path | None,
    typer.Option(help="With --emulate, an episode to play as the cameras. Its instruction is the default task."),
]
Profile = Annotated[
    str, typer.Option(help=f"A robot profile [default: {bringup.DEFAULT_PROFILE}, or {bringup.EMULATED_PROFILE}].")
]
Domain = Annotated[
    int | None,
    typer.Option(min=0, max=MAX_DOMAIN, help="[default: ROS_DOMAIN_ID; with --emulate, a private one]"),
]
_FOR_ROBOT = "With --role robot: as the other machine's planner has it."


def robot(  # noqa: PLR0913
    *,
    emulate: Annotated[bool, typer.Option("--emulate", help="Drive emulated CAN arms in MuJoCo.")] = False,
    playback: Playback = None,
    task: Task = None,
    seed: options.Seed = FIRST_EVALUATION_SEED,
    planner: options.Planner = "builtin",
    policy: options.Policy = "skills",
    memory: options.Memory = None,
    memory_name: options.MemoryName = "",
    memory_capacity: options.Capacity = MAX_KEYFRAMES,
    clock: Annotated[ClockKind, typer.Option(case_sensitive=False, help="Only realtime.")] = ClockKind.realtime,
    leader: Leader = TakeoverLeader.arms,
    time_limit: Annotated[float | None, typer.Option(help="Seconds [default: the task's own, or 300].")] = None,
    profile: Profile = "",
    domain: Domain = None,
    namespace: options.Namespace = "",
    role: Annotated[Role, typer.Option(case_sensitive=False, help="This machine's half of the graph.")] = Role.both,
    peer: Annotated[str, typer.Option(help="The address of the machine with the other half.")] = "",
    link_port: Annotated[int, typer.Option(min=1, max=65535, help="The GPU machine's port.")] = DEFAULT_LINK_PORT,
    memory_period: Annotated[float, typer.Option(help=_FOR_ROBOT)] = _SPEC.period,
    memory_window: Annotated[int, typer.Option(help=_FOR_ROBOT)] = _SPEC.window,
    memory_merge: Annotated[float, typer.Option(help=_FOR_ROBOT)] = _SPEC.merge,
    memory_vote_gap: Annotated[int, typer.Option(help=_FOR_ROBOT)] = _SPEC.vote_gap,
    video: Annotated[bool, typer.Option(help="Whether to make the run's video.")] = True,
    record: options.Record = None,
    lossless: options.Lossless = False,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Run the graph on the robot, or on emulated CAN arms. The robot starts disarmed."""
    if clock != ClockKind.realtime:
        raise InputError("a driver runs on the wall's clock, emulated arms too; for lockstep use `predimem sim`")
    if role == Role.gpu and task is not None:
        raise InputError("the GPU's half takes no task; give it on the robot's machine")
    if emulate and role != Role.gpu and not playback:
        task = get_task("arena/04" if task is None else task).name
    if as_json and task is None and not playback:
        raise InputError("--json prints an episode's result, so it needs a task")
    check_time_limit(time_limit)
    spec = {"period": memory_period, "window": memory_window, "merge": memory_merge, "vote_gap": memory_vote_gap}
    plan = bringup.prepare(
        planner=planner,
        policy=policy,
        memory=memory and memory.value,
        memory_name=memory_name,
        profile=profile,
        emulate=emulate,
        role=role.value,
        peer=peer,
        link_port=link_port,
        spec=validate(MemorySpec, spec, "memory").capped(memory_capacity),
        playback=playback,
    ).under(namespace)
    if isinstance(plan, bringup.PlaybackPlan):
        task, time_limit = plan.instruction if task is None else task, time_limit or plan.time_limit
    if task is not None:
        plan, task = bringup.offering_task(plan, task), bringup.check_instruction(task)
    with importing_ros():
        from aloha_bringup.recording import rollout_job
        from predimem_cli.graph_run.runs import run_rollout, stand_by, with_keyboard_leader
    if leader == TakeoverLeader.keyboard:
        plan = with_keyboard_leader(plan)
    job = rollout_job(record, task or "", seed, plan.options, lossless=lossless)
    folder = out or options.new_run_folder("robot")
    claim_folder(folder)
    screen = console(stderr=as_json)
    if task is None:
        signal = stand_by(plan, folder=folder, domain=domain, screen=screen, record=job)
        raise typer.Exit(signal and 128 + signal)
    result, signal = run_rollout(
        plan, task=task, seed=seed, time_limit=time_limit, folder=folder, domain=domain, screen=screen, record=job
    )
    conclude(Report.build([result], plan.method), folder, screen, signal=signal, video=video, as_json=as_json)
