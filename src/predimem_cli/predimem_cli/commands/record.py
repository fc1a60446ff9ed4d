"""`predimem record`."""

import enum
import json
from pathlib import Path
from typing import Annotated

import typer

from aloha_bringup import teleoperation
from predimem.core.errors import InputError
from predimem.core.seeds import FIRST_EVALUATION_SEED
from predimem_cli import options
from predimem_cli.graph_run.outcome import importing_ros
from predimem_cli.tables import console
from predimem_ros.domain import MAX_DOMAIN
from predimem_ros.options import GraphOptions


class LeaderKind(str, enum.Enum):
    arms = "arms"
    keyboard = "keyboard"
    scripted = "scripted"


class WriterKind(str, enum.Enum):
    builtin = "builtin"
    ros2 = "ros2"


Task = Annotated[
    str, typer.Option(help="A task's file or name, or on the robot an instruction [simulated default: arena/04].")
]
Leader = Annotated[
    LeaderKind | None, typer.Option(case_sensitive=False, help="[default: arms on the robot, and otherwise keyboard]")
]
Episodes = Annotated[
    int | None, typer.Option(min=1, max=options.MAX_TRIALS, help="End when this many are kept [scripted default: 1].")
]
Seed = Annotated[
    int | None,
    typer.Option(min=0, max=FIRST_EVALUATION_SEED - options.MAX_TRIALS, help="The first [default: its number]."),
]
Pedal = Annotated[str, typer.Option(help="The key that a foot pedal types, or its device under /dev/input.")]
Writer = Annotated[WriterKind, typer.Option(case_sensitive=False, help="ros2 writes through `ros2 bag record`.")]
Domain = Annotated[
    int | None,
    typer.Option(min=0, max=MAX_DOMAIN, help="[default: on the robot ROS_DOMAIN_ID, else a private one]"),
]
Out = Annotated[Path | None, typer.Option(help="A folder to add the episodes to [default: a new one under ./runs].")]


def record(  # noqa: PLR0913
    *,
    task: Task = "",
    sim: Annotated[bool, typer.Option("--sim", help="In MuJoCo.")] = False,
    emulate: Annotated[bool, typer.Option("--emulate", help="On emulated CAN arms.")] = False,
    attach: Annotated[bool, typer.Option("--attach", help="Only be the keys of a launched recorder.")] = False,
    leader: Leader = None,
    planner: Annotated[str, typer.Option(help="With --policy: roll these out, for the script to step in.")] = "",
    policy: Annotated[str, typer.Option(help="With --planner, --sim and --leader scripted.")] = "",
    episodes: Episodes = None,
    seed: Seed = None,
    pedal: Pedal = "",
    lossless: options.Lossless = False,
    writer: Writer = WriterKind.builtin,
    profile: Annotated[str, typer.Option(help="A robot profile [default: as for sim or robot].")] = "",
    domain: Domain = None,
    namespace: options.Namespace = "",
    out: Out = None,
    as_json: options.Json = False,
) -> None:
    """Record demonstrations by teleoperation, or scripted takeovers, as one rosbag2 folder each."""
    if sim + emulate + attach > 1:
        raise InputError("choose one of --sim, --emulate and --attach")
    if (planner or policy) and not (planner and policy and sim and leader == LeaderKind.scripted):
        raise InputError(
            "scripted takeovers need --planner, --policy, --sim and --leader scripted; "
            "to step in yourself, give --record to `predimem sim` or `predimem robot`"
        )
    with importing_ros():
        from aloha_bringup import recording
        from predimem.data.recording.controls import with_pedal
        from predimem.motion import jog
        from predimem_cli.graph_run.runs import record_demonstrations
        from task_monitor.keys import KEYS, Keyboard
    world = "simulation" if sim else "emulated" if emulate else "robot"
    leader = leader or (LeaderKind.arms if world == "robot" else LeaderKind.keyboard)
    key, device = (pedal, "") if len(pedal) == 1 else ("", pedal)
    keys = with_pedal(key, [*KEYS, *(each.encode() for each in jog.KEYS if leader == LeaderKind.keyboard)])
    if (attach or leader == LeaderKind.keyboard) and not Keyboard.present():
        raise InputError("keys need a terminal; a script can use --leader scripted, or /predimem/record's services")

    job, settings, folder = None, GraphOptions(profile=""), Path()
    if attach:
        if task or device or lossless or profile or out or seed is not None or writer != WriterKind.builtin:
            raise InputError("with --attach the launch file's arguments say what is recorded, how and where")
    else:
        if policy:
            settings = teleoperation.prepare_takeovers(planner=planner, policy=policy, profile=profile)
        else:
            settings = teleoperation.prepare(world=world, leader=leader.value, profile=profile)
        task = task if task or settings.world == "robot" else "arena/04"
        job = recording.teaching_job(task, settings, lossless=lossless, writer=writer.value, pedal=device)
        folder = (out or options.new_run_folder("record")).expanduser()
        job = recording.checked(job.model_copy(update={"out": str(folder.absolute())}), seed)

    screen = console(stderr=as_json)
    runner, signal = record_demonstrations(
        settings.model_copy(update={"namespace": namespace}),
        job,
        heading=f"{job.name}, leader {leader.value}, into {folder}" if job else "attached",
        episodes=episodes or (1 if leader == LeaderKind.scripted else None),
        keys=keys,
        domain=domain,
        screen=screen,
    )
    told = runner.recorder.episodes
    if as_json:
        listed = [each.model_dump() | {"outcome": runner.outcomes.get(name)} for name, each in told.items()]
        typer.echo(json.dumps({"out": job and job.out, "episodes": listed}))
    screen.print(f"{len(runner.kept)} kept, {len(told) - len(runner.kept)} discarded")
    if policy:
        screen.print(f"the script helped in {runner.assisted} of {len(runner.outcomes)} rollouts")
    if job and runner.kept:
        screen.print(f"next: predimem dataset import {folder} --out DATASET", soft_wrap=True)
    if signal:
        raise typer.Exit(128 + signal)
