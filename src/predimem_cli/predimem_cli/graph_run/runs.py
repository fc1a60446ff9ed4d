"""A graph under the terminal, for `sim`, `robot`, `trials`, `record` and `console`. Folders must have been claimed."""

import contextlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from rich.console import Console

from aloha_bringup.console import keep_with_console
from aloha_bringup.demonstrations import DemonstrationRunner
from aloha_bringup.graph_plan import LOGS, GraphPlan
from aloha_bringup.nodes import bring_up
from aloha_bringup.rollout import GraphRunner, storing_faults
from aloha_bringup.teleoperation import check_leader
from predimem.core.errors import InputError
from predimem.data.recording.controls import describe_keys
from predimem.data.recording.job import RecorderJob
from predimem.evaluation.results import RESULT_FILE
from predimem.monitor.result import EpisodeResult
from predimem_cli.graph_run.terminal import Terminal
from predimem_console.launcher import ConsoleSpec
from predimem_ros.domain import describe_place, usual_domain
from predimem_ros.options import GraphOptions
from predimem_ros.session import GraphSession
from task_monitor import jogging
from task_monitor.keys import HELP, STEP_IN, Keyboard

_STEP_IN_KEYS = (b"S", b"T", b"R", b"G")


def with_keyboard_leader(plan: GraphPlan) -> GraphPlan:
    options = plan.options.model_copy(update={"leader": "keyboard"})
    check_leader(options)
    if options.role != "both" or not Keyboard.present():
        raise InputError("the keyboard leader needs a terminal, and the whole graph on this machine")
    return replace(plan, options=options)


def run_rollout(  # noqa: PLR0913
    plan: GraphPlan,
    *,
    task: str,
    seed: int,
    time_limit: float | None,
    folder: Path,
    domain: int | None,
    screen: Console,
    record: RecorderJob | None = None,
) -> tuple[EpisodeResult, int]:
    """Starts the graph, runs one episode, and shuts down. Also returns the signal that ended it, or 0."""
    options = plan.options
    heading = _describe(plan) if options.hardware else f"{task}, seed {seed}, {_models(plan)}, {options.clock}"
    with (
        storing_faults((task, seed), plan.method, folder),
        _running(plan, heading, folder, domain, screen, record=record) as (runner, terminal),
    ):
        if options.world == "robot" and not terminal.attended:
            _tell_how_to_arm(terminal, plan.options)
        result = runner.run(task, seed, time_limit)
    return result, terminal.signal


def stand_by(
    plan: GraphPlan, *, folder: Path, domain: int | None, screen: Console, record: RecorderJob | None = None
) -> int:
    """Keeps this machine's nodes running for goals from elsewhere. Returns the signal that ended it, or 0."""
    with _running(plan, _describe(plan), folder, domain, screen, record=record) as (runner, terminal):
        if plan.options.role != "gpu" and not terminal.attended:
            _tell_how_to_arm(terminal, plan.options)
        runner.stand_by()
    return terminal.signal


def record_demonstrations(  # noqa: PLR0913
    options: GraphOptions,
    job: RecorderJob | None,
    *,
    heading: str,
    episodes: int | None,
    keys: Mapping[bytes, str],
    domain: int | None,
    screen: Console,
) -> tuple[DemonstrationRunner, int]:
    """Also returns the signal that ended it, or 0.

    Args:
        job: None to be only the keys of a recorder that runs already.
        keys: The request of each key that works the recorder.
    """

    def press(typed: bytes) -> bool:
        if typed in keys:
            runner.requests.put(keys[typed])
        elif typed in _STEP_IN_KEYS:
            runner.operator.stop()  # as any unlisted key does
        else:
            return bool(leader and leader.press(typed))
        return True

    if job:
        session = bring_up(options, Path(job.out) / LOGS, domain, job)
    else:
        session = GraphSession([], Path(), usual_domain() if domain is None else domain, options.namespace)
    with Terminal(screen) as terminal, session:
        _announce(screen, heading, session)
        runner = DemonstrationRunner(session, options, terminal)
        leader = _leader(runner, options)
        with terminal.keys(runner.operator, leader, press):
            for line in _recording_help(options, keys, attached=job is None, direct=runner.direct):
                terminal.tell("news", line)
            runner.record(job, episodes)
    return runner, terminal.signal


def run_with_console(  # noqa: PLR0913
    plan: GraphPlan,
    page: ConsoleSpec,
    *,
    job: RecorderJob | None,
    domain: int | None,
    screen: Console,
    ready: Callable[[str], None],
) -> None:
    """Until a signal."""
    folder = Path(page.run)
    options = plan.recorded_in(folder, bags=bool(job))
    with Terminal(screen) as terminal:
        keep_with_console(
            bring_up(options, folder / LOGS, domain, job, beside=[page.node()]),
            page,
            plan.method,
            terminal,
            started=lambda session: _announce(screen, _describe(plan), session),
            ready=ready,
        )
    for name, path in {"result": folder / RESULT_FILE, "logs": folder / LOGS}.items():
        if path.exists():
            terminal.tell("news", f"{name + ':':<8}{path}")


@contextlib.contextmanager
def _running(  # noqa: PLR0913
    plan: GraphPlan, heading: str, folder: Path, domain: int | None, screen: Console, *, record: RecorderJob | None
) -> Iterator[tuple[GraphRunner, Terminal]]:
    options = plan.recorded_in(folder, bags=bool(record))
    with Terminal(screen) as terminal, bring_up(options, folder / LOGS, domain, record) as session:
        _announce(screen, heading, session)
        runner = GraphRunner(session, options, terminal)
        leader = _leader(runner, options)
        if leader or (options.hardware and options.role != "gpu"):
            session.enter_context(terminal.keys(runner.operator, leader))
            if terminal.attended:
                terminal.tell("news", HELP if options.hardware else f"Keys, as capitals: Q quits. {STEP_IN}")
        if leader:
            screen.print(f"After T: {jogging.HELP}.", soft_wrap=True, markup=False)
        yield runner, terminal
    if record:
        for name in runner.recorder.episodes:
            terminal.tell("news", f"{'bag:':<8}{Path(record.out) / name}")
        if not runner.recorder.episodes:
            reason = runner.recorder.status and runner.recorder.status.warning
            terminal.tell("problem", f"nothing was recorded: {reason or 'no episode began'}")


def _leader(runner: GraphRunner, options: GraphOptions) -> jogging.KeyboardLeader | None:
    return jogging.KeyboardLeader(runner.node, options) if options.leader == "keyboard" else None


def _models(plan: GraphPlan) -> str:
    return f"planner {plan.method.planner}, policy {plan.method.policy}"


def _describe(plan: GraphPlan) -> str:
    return f"{plan.method.profile}, {_models(plan)}"


def _announce(screen: Console, heading: str, session: GraphSession) -> None:
    screen.print(f"{heading}, {describe_place(session.domain, session.namespace)}", style="dim", soft_wrap=True)


def _tell_how_to_arm(terminal: Terminal, options: GraphOptions) -> None:
    terminal.tell("news", f"There is no terminal for keys: arm with the service {options.namespace}/predimem/arm.")


def _recording_help(options: GraphOptions, keys: Mapping[bytes, str], *, attached: bool, direct: bool) -> Iterator[str]:
    if present := Keyboard.present():
        yield f"Keys, as capitals: {describe_keys(keys)}, Q quits."
    if direct:
        yield "The leaders command the followers directly: no key stops them, and no limit applies."
    elif present and (options.hardware or attached):
        yield "A arms, H homes, C clears a fault. Space, or any other key, stops the robot."
    if attached:
        yield "No key stops leaders that command their followers directly."
    if options.leader == "keyboard":
        yield f"{jogging.HELP}."
    if not (present or options.leader == "scripted"):
        yield f"There is no terminal for keys: use a pedal, or the services under {options.namespace}/predimem/record."
