"""`predimem console`."""

import contextlib
import os
import threading
import time
import webbrowser
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from aloha_bringup import profiles, robot, simulation
from aloha_bringup.graph_plan import claim_folder
from predimem.core.errors import InputError
from predimem_arena.tasks.catalogue import get_task
from predimem_cli import options, tables
from predimem_cli.commands.sim import ClockKind
from predimem_cli.graph_run.outcome import importing_ros
from predimem_console.access import DEFAULT_PORT, LOOPBACK, TOKEN_VARIABLE, Access, choose_port
from predimem_ros.domain import MAX_DOMAIN, usual_domain

_FOR_A_GRAPH = ("task", "planner", "policy", "memory", "memory_name", "clock", "profile", "record", "lossless", "out")

Host = Annotated[
    str, typer.Option(help="The console's address. Any but loopback has TLS and a token: run predimem keygen.")
]
Port = Annotated[
    int | None, typer.Option(min=0, max=65535, help=f"The console's port [default: {DEFAULT_PORT}, or any free one].")
]
Token = Annotated[str, typer.Option(envvar=TOKEN_VARIABLE, help="What a browser must know: 16 to 128 characters.")]
Domain = Annotated[
    int | None,
    typer.Option(min=0, max=MAX_DOMAIN, help="[default: with --attach ROS_DOMAIN_ID, else a private one]"),
]


def console(  # noqa: PLR0913
    context: typer.Context,
    *,
    attach: Annotated[bool, typer.Option("--attach", help="Join a robot or a simulation that runs already.")] = False,
    emulate: Annotated[bool, typer.Option("--emulate", help="Start the robot's graph, on emulated CAN arms.")] = False,
    dataset: Annotated[Path | None, typer.Option(help="Step through a folder of episodes, and label them.")] = None,
    task: Annotated[str, typer.Option(help="The task that the page offers first; or a task's file.")] = "arena/04",
    planner: options.Planner = "builtin",
    policy: options.Policy = "skills",
    memory: options.Memory = None,
    memory_name: options.MemoryName = "",
    clock: Annotated[
        ClockKind, typer.Option(case_sensitive=False, help="lockstep suits a slow machine.")
    ] = ClockKind.realtime,
    profile: Annotated[str, typer.Option(help="A robot profile [default: as for sim or robot].")] = "",
    record: Annotated[Path | None, typer.Option(help="A folder to add each episode to, as a bag.")] = None,
    lossless: options.Lossless = False,
    out: options.Out = None,
    domain: Domain = None,
    namespace: options.Namespace = "",
    host: Host = LOOPBACK,
    port: Port = None,
    token: Token = "",
    browser: Annotated[bool, typer.Option(help="Whether to open the page, if there is a desktop and no token.")] = True,
) -> None:
    """Watch and run the robot from a web page. By itself it starts a simulation."""
    if attach + emulate + (dataset is not None) > 1:
        raise InputError("choose one of --attach, --emulate and --dataset")
    if attach or dataset:
        _refuse_given(
            context, (*_FOR_A_GRAPH, *["domain", "namespace"] * (not attach)), "--attach" if attach else "--dataset"
        )
    if emulate and clock != ClockKind.realtime:
        raise InputError("a driver runs on the wall's clock, emulated arms too; leave out --clock or --emulate")
    access = Access(host, token)
    port = choose_port(access, port)

    def ready(url: str) -> None:
        announce(url, browser=browser and not access.token)

    if dataset:
        _show_dataset(dataset.expanduser(), access, port, ready)
    elif attach:
        with importing_ros():
            from predimem_console import node
        node.run(
            node.ConsoleParameters(host=host, port=port),
            token,
            usual_domain() if domain is None else domain,
            ready,
            namespace,
        )
    else:
        task = get_task(task).name
        prepare = partial(robot.prepare, emulate=True) if emulate else partial(simulation.prepare, clock=clock.value)
        usual = robot.EMULATED_PROFILE if emulate else profiles.DEFAULT
        plan = prepare(
            planner=planner,
            policy=policy,
            memory=memory and memory.value,
            memory_name=memory_name,
            profile=profile or usual,
        ).under(namespace)
        with importing_ros():
            from aloha_bringup.recording import rollout_job
            from predimem_cli.graph_run.runs import run_with_console
            from predimem_console.launcher import ConsoleSpec
        job = rollout_job(record, "", 0, plan.options, lossless=lossless)
        folder = out or options.new_run_folder("console")
        claim_folder(folder)
        page = ConsoleSpec(access=access, port=port, run=str(folder.absolute()), task=task)
        run_with_console(plan, page, job=job, domain=domain, screen=tables.console(), ready=ready)


def announce(url: str, *, browser: bool, stderr: bool = False) -> None:
    tables.console(stderr=stderr).print(f"The console is at {url}  (Ctrl-C ends it)", style="bold", soft_wrap=True)
    # With no desktop, Python would start a text browser on this terminal.
    if browser and (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()


def _refuse_given(context: typer.Context, names: tuple[str, ...], mode: str) -> None:
    for name in names:
        if (source := context.get_parameter_source(name)) and source.name == "COMMANDLINE":
            raise InputError(f"{mode} starts no graph, so it takes no --{name.replace('_', '-')}")


def _show_dataset(folder: Path, access: Access, port: int, ready: Callable[[str], None]) -> None:
    from predimem_console.label_editor import LabelEditor
    from predimem_console.web import serving

    with serving(LabelEditor(folder).site, access, port), contextlib.suppress(KeyboardInterrupt):
        ready(access.url(port))
        while True:
            time.sleep(3600)
