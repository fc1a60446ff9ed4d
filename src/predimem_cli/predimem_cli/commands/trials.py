"""`predimem trials`."""

import contextlib
import io
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from aloha_bringup import profiles, robot
from aloha_bringup.graph_plan import LOGS
from predimem.core.config import MAX_FILE_BYTES, validate
from predimem.core.errors import InputError
from predimem.core.files import resumable
from predimem.core.seeds import FIRST_EVALUATION_SEED
from predimem.data.robot_task import TrialTask, find_task, shipped
from predimem.evaluation.results import RESULT_FILE
from predimem.evaluation.trials.log import TrialLog
from predimem.evaluation.trials.plan import STUDY_FILE, NamedMethod, TrialStudy, interleave
from predimem.evaluation.trials.scoring import METHODS
from predimem_cli import options
from predimem_cli.commands.console import Host, Port, Token, announce
from predimem_cli.graph_run.outcome import importing_ros
from predimem_cli.tables import console
from predimem_cli.trials import views
from predimem_cli.trials.dialogue import Dialogue
from predimem_cli.trials.methods import MethodOptions, parse_methods
from predimem_cli.trials.session import TrialSession
from predimem_console.access import LOOPBACK, Access, choose_port
from predimem_console.launcher import ConsoleSpec
from predimem_ros.domain import MAX_DOMAIN, choose_domain

MAX_TRIALS = 1000

Methods = Annotated[
    list[str] | None,
    typer.Option("--method", help="NAME[,planner=...][,policy=...][,memory=...]: one to compare. May be repeated."),
]
Tasks = Annotated[
    list[str] | None, typer.Option("--task", help="A shipped task or a YAML file. May be repeated. The default is all.")
]
Profile = Annotated[str | None, typer.Option(help="A robot profile. The default is that of `predimem robot`.")]
Domain = Annotated[int | None, typer.Option(min=0, max=MAX_DOMAIN, help="The ROS domain, as for `predimem robot`.")]


def trials(  # noqa: PLR0913
    *,
    method: Methods = None,
    planner: Annotated[str | None, typer.Option(help="For each method that names no planner.")] = None,
    policy: Annotated[str | None, typer.Option(help="For each method that names no policy.")] = None,
    memory: options.Memory = None,
    task: Tasks = None,
    trials: Annotated[int, typer.Option(min=1, max=MAX_TRIALS, help="Set-ups for each task.")] = 10,
    seed: options.Seed = FIRST_EVALUATION_SEED,
    time_limit: Annotated[
        float | None, typer.Option(help="Seconds, up to 3600, in place of each task's own limit.")
    ] = None,
    profile: Profile = None,
    domain: Domain = None,
    namespace: options.Namespace = "",
    emulate: Annotated[bool, typer.Option("--emulate", help="Rehearse on emulated arms.")] = False,
    list_tasks: Annotated[bool, typer.Option("--list", help="Only list the tasks.")] = False,
    plan: Annotated[bool, typer.Option("--plan", help="Only show the order and set-ups of the trials left.")] = False,
    scores: Annotated[bool, typer.Option("--scores", help="Only print the scores so far in --out.")] = False,
    on_console: Annotated[bool, typer.Option("--console", help="Brief and mark on the console's page.")] = False,
    host: Host = LOOPBACK,
    port: Port = None,
    token: Token = "",
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Compare methods on the real robot, with you as the referee. Run again with the same --out, it resumes."""
    if list_tasks + plan + scores > 1:
        raise InputError("give only one of --list, --plan and --scores")
    if not on_console and (host != LOOPBACK or port is not None):
        raise InputError("--host and --port are the console's; add --console")
    if scores:
        if out is None:
            raise InputError("--scores needs --out, the folder of the trials")
        views.show_scores(TrialLog(out), as_json=as_json)
        return
    tasks = _chosen_tasks(task, time_limit)
    methods = parse_methods(method or (), {"planner": planner, "policy": policy, "memory": memory and memory.value})
    if list_tasks:
        views.show_tasks(tasks, as_json=as_json)
    elif plan and out and (out / STUDY_FILE).exists():
        log = TrialLog(out)
        views.show_plan(log.left(), log.study.tasks, as_json=as_json)
    elif plan:
        views.show_plan(interleave(list(methods), [task.name for task in tasks], trials, seed), tasks, as_json=as_json)
    else:
        page = (
            ConsoleSpec(access=(access := Access(host, token)), port=choose_port(access, port)) if on_console else None
        )
        _run(
            methods,
            tasks,
            trials,
            seed,
            page,
            profile=profile,
            domain=domain,
            namespace=namespace,
            emulate=emulate,
            out=out,
            as_json=as_json,
        )


def _chosen_tasks(names: list[str] | None, time_limit: float | None) -> tuple[TrialTask, ...]:
    """By name, so that the order of the options does not matter to a resumed run."""
    chosen: dict[str, TrialTask] = {}
    for task in map(find_task, names or shipped()):
        if chosen.setdefault(task.name, task) != task:
            raise InputError(f"two different tasks are named {task.name}; rename one in its file")
    limit = {} if time_limit is None else {"time_limit": time_limit}
    return tuple(validate(TrialTask, dict(chosen[name]) | limit, "the options") for name in sorted(chosen))


def _run(  # noqa: PLR0913
    methods: dict[str, MethodOptions],
    tasks: tuple[TrialTask, ...],
    trials: int,
    seed: int,
    page: ConsoleSpec | None,
    *,
    profile: str | None,
    domain: int | None,
    namespace: str,
    emulate: bool,
    out: Path | None,
    as_json: bool,
) -> None:
    profile = profile or (robot.EMULATED_PROFILE if emulate else robot.DEFAULT_PROFILE)
    plans = {name: method.prepare(profile, emulate=emulate).under(namespace) for name, method in methods.items()}
    study = TrialStudy(
        emulate=emulate,
        methods=tuple(NamedMethod(name=name, method=plan.method) for name, plan in plans.items()),
        tasks=tasks,
        trials=trials,
        seed=seed,
        profile=profiles.find_profile(profile),
    )
    if len(study.model_dump_json(indent=2).encode()) > MAX_FILE_BYTES:
        raise InputError(f"together the tasks are over the limit of {MAX_FILE_BYTES:,} bytes; run fewer at a time")
    with importing_ros():
        from aloha_bringup.console import console_alone, serving_trials
        from predimem_cli.trials.page import PageDialogue
        from predimem_cli.trials.rollouts import GraphRobot
    if isinstance(sys.stdin, io.TextIOWrapper):
        sys.stdin.reconfigure(errors="replace")
    folder, screen = out or options.new_run_folder("trials"), console(stderr=as_json)
    with resumable(folder, STUDY_FILE, study), contextlib.ExitStack() as stack:
        log = TrialLog(folder)
        screen.print(f"To resume, repeat this command with --out {folder}", style="dim", soft_wrap=True)
        dialogue = Dialogue(screen, sys.stdin)
        if page:
            # The console and its domain outlast each trial's graph.
            domain = stack.enter_context(choose_domain(domain, private=emulate))
            served = stack.enter_context(console_alone(page, folder / LOGS, domain, namespace))
            dialogue = on_page = PageDialogue(screen, rehearsal=emulate)
            on_page.waiting = stack.enter_context(serving_trials(served, lambda: on_page.status, on_page.answer))
            announce(page.access.url(page.port), browser=not page.access.token, stderr=as_json)
        try:
            ended_by = TrialSession(log, GraphRobot(study, plans, domain, screen), dialogue).run()
        except KeyboardInterrupt:
            ended_by = signal.SIGINT
        screen.print()
        views.show_scores(log, as_json=as_json)
        screen.print(f"results: {folder / METHODS / '*' / RESULT_FILE}", soft_wrap=True)
        if isinstance(dialogue, PageDialogue):
            dialogue.conclude(log)
    if ended_by:
        raise typer.Exit(128 + ended_by)
