"""The console as a process of its own, beside whatever a command runs."""

import contextlib
import socket
import time
from collections.abc import Callable
from pathlib import Path

from aloha_bringup import simulation
from predimem.core.errors import PrediMemError
from predimem.data.recording.job import Job
from predimem.evaluation.results import RESULT_FILE
from predimem_cli.graph_run.episode import Terminal
from predimem_cli.record.rollouts import recorder_nodes
from predimem_cli.tables import console
from predimem_console.results import Results
from predimem_console.spec import PARTING, ConsoleSpec
from predimem_ros import graph
from predimem_ros.domain import private_domain
from predimem_ros.supervisor import Supervisor

POLL = 0.2  # seconds
SETTLED = 20.0  # a node that dies sooner, and before any episode, has most likely failed to start, and would again


def wait_for_page(page: ConsoleSpec, waiting: Callable[[], object]) -> None:
    """`waiting` raises if the console has died, and returns something true to give up."""
    end = time.monotonic() + graph.STARTUP
    while not waiting():
        with contextlib.suppress(OSError), socket.create_connection((page.access.host, page.port), POLL):
            return
        if time.monotonic() > end:
            raise PrediMemError(f"the console did not start within {graph.STARTUP:g} s; see its log")
        time.sleep(POLL)


def run_with_console(
    plan: simulation.Plan, page: ConsoleSpec, job: Job | None, domain: int | None, ready: Callable[[str], None]
) -> None:
    """Keeps a graph and its console running until a signal. The console's folder must have been claimed."""
    screen, folder = console(), Path(page.run)
    options = plan.recorded_in(folder, bags=bool(job))
    results, told = Results(folder, Path(options.journals), plan.method), set()

    def gather(*, last: bool = False) -> None:
        try:
            results.gather(last=last)
        except (OSError, PrediMemError) as error:
            if (line := f"{RESULT_FILE} is behind: {error}") not in told:
                told.add(line)
                screen.print(line, style="red", soft_wrap=True)

    with contextlib.ExitStack() as stack:
        domain = stack.enter_context(private_domain()) if domain is None else domain
        models = f"planner {plan.method.planner}, policy {plan.method.policy}"
        screen.print(f"{plan.method.profile}, {models}, ROS domain {domain}", style="dim", soft_wrap=True)
        nodes = (page, *graph.nodes(options), *recorder_nodes(job, options, folder))
        terminal = Terminal(screen, supervisor := Supervisor(nodes, options, folder / simulation.LOGS, domain))
        stack.enter_context(terminal.catching_signals())
        stack.callback(gather, last=True)
        stack.enter_context(supervisor)
        began = time.monotonic()

        def tend() -> bool:
            terminal.restarts = results.begun or time.monotonic() - began > SETTLED
            terminal.waiting()
            return terminal.wants_cancel()

        wait_for_page(page, tend)
        ready(page.access.url(page.port))
        while not tend():
            gather()
            time.sleep(POLL)
        supervisor.end_first(page.name, PARTING)
    for name, path in {"result": folder / RESULT_FILE, "logs": folder / simulation.LOGS}.items():
        if path.exists():
            screen.print(f"{name + ':':<8}{path}", soft_wrap=True)
