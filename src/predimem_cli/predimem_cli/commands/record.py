"""`predimem record`."""

import contextlib
import enum
import json
from pathlib import Path
from typing import Annotated

import typer

from aloha_bringup import simulation, teleoperation
from predimem.core.errors import InputError
from predimem.core.seeds import FIRST_EVALUATION_SEED
from predimem_cli import options
from predimem_cli.graph_run.outcome import importing_ros
from predimem_cli.tables import console
from predimem_ros import graph
from predimem_ros.domain import private_domain
from predimem_ros.options import GraphOptions
from predimem_ros.supervisor import Supervisor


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
    typer.Option(min=0, max=simulation.MAX_DOMAIN, help="[default: on the robot ROS_DOMAIN_ID, else a private one]"),
]
Out = Annotated[Path | None, typer.Option(help="A folder to add the episodes to [default: a new one under ./runs].")]


def record(  # noqa: PLR0913
    *,
    task: Task = "",
    sim: Annotated[bool, typer.Option("--sim", help="In MuJoCo.")] = False,
    emulate: Annotated[bool, typer.Option("--emulate", help="On emulated CAN arms.")] = False,
    attach: Annotated[bool, typer.Option("--attach", help="Only be the keys of a launched recorder.")] = False,
    leader: Leader = None,
    episodes: Episodes = None,
    seed: Seed = None,
    pedal: Pedal = "",
    lossless: options.Lossless = False,
    writer: Writer = WriterKind.builtin,
    profile: Annotated[str, typer.Option(help="A robot profile [default: as for sim or robot].")] = "",
    domain: Domain = None,
    out: Out = None,
    as_json: options.Json = False,
) -> None:
    """Record demonstrations by teleoperation, as one rosbag2 folder each."""
    if sim + emulate + attach > 1:
        raise InputError("choose one of --sim, --emulate and --attach")
    with importing_ros():
        from predimem.data.recording.keys import with_pedal
        from predimem_arena.experts.leaders import jog
        from predimem_cli.graph_run.rollout import usual_domain
        from predimem_cli.record.session import open_session
        from predimem_robot.recorder import demonstrations, spec
        from task_monitor.keys import KEYS, Keyboard
    world = "simulation" if sim else "emulated" if emulate else "robot"
    leader = leader or (LeaderKind.arms if world == "robot" else LeaderKind.keyboard)
    key, device = (pedal, "") if len(pedal) == 1 else ("", pedal)
    keys = with_pedal(key, [*KEYS, *(each.encode() for each in jog.KEYS if leader == LeaderKind.keyboard)])
    if (attach or leader == LeaderKind.keyboard) and not Keyboard.present():
        raise InputError("keys need a terminal; a script can use --leader scripted, or /predimem/record's services")

    nodes: tuple[graph.NodeSpec, ...] = ()
    job, settings, folder = None, GraphOptions(profile=""), Path()
    if attach:
        if task or device or lossless or profile or out or seed is not None or writer != WriterKind.builtin:
            raise InputError("with --attach the launch file's arguments say what is recorded, how and where")
    else:
        settings = teleoperation.prepare(world=world, leader=leader.value, profile=profile)
        job = demonstrations.teaching_job(task, settings, lossless=lossless, writer=writer.value, pedal=device)
        folder = (out or options.new_run_folder("record")).expanduser()
        job = spec.checked(job.model_copy(update={"out": str(folder.absolute())}), seed)
        nodes = (*graph.nodes(settings), spec.recorder_spec(job, settings, folder / simulation.LOGS))

    screen = console(stderr=as_json)
    with contextlib.ExitStack() as stack:
        if domain is None:
            domain = usual_domain() if world == "robot" else stack.enter_context(private_domain())
        what = f"{job.name}, leader {leader.value}, into {folder}" if job else "attached"
        screen.print(f"{what}, ROS domain {domain}", style="dim", soft_wrap=True)
        supervisor = Supervisor(nodes, settings, folder / simulation.LOGS, domain)
        session = stack.enter_context(open_session(supervisor, domain, screen, options=settings, job=job, keys=keys))
        session.run(episodes or (1 if leader == LeaderKind.scripted else None))
    told = session.desk.episodes
    if as_json:
        listed = [each.model_dump() | {"outcome": session.outcomes.get(name)} for name, each in told.items()]
        typer.echo(json.dumps({"out": job and job.out, "episodes": listed}))
    screen.print(f"{len(session.kept)} kept, {len(told) - len(session.kept)} discarded")
    if job and session.kept:
        screen.print(f"next: predimem dataset import {folder} --out DATASET", soft_wrap=True)
    if session.signal:
        raise typer.Exit(128 + session.signal)
