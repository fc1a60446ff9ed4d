"""The console as a process of its own: beside a graph that is started for it, or beside whatever else runs."""

import contextlib
import socket
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from pathlib import Path

import pydantic

from aloha_bringup.rollout import FrontEnd
from predimem.core.errors import PrediMemError, RefusedError
from predimem.evaluation.results import RESULT_FILE, Method
from predimem.memory.journal import JOURNALS
from predimem_console import trial_messages
from predimem_console.launcher import EXIT_GRACE, NAME, ConsoleSpec, ResultCollector
from predimem_interfaces.srv import AnswerTrial
from predimem_ros import graph
from predimem_ros.heartbeat import publish_status
from predimem_ros.session import GraphSession
from predimem_ros.spin import Spinner

POLL = 0.2  # seconds
SETTLED = 20.0  # a node that dies sooner, and before any episode, has most likely failed to start, and would again


@contextlib.contextmanager
def console_alone(page: ConsoleSpec, logs: Path, domain: int, namespace: str = "") -> Iterator[GraphSession]:
    """The block begins when the page is served."""
    logs.mkdir(exist_ok=True)
    with GraphSession([page.node()], logs, domain, namespace) as session:
        _wait_for_page(page, lambda: session.tend(restart=False))
        yield session


@contextlib.contextmanager
def serving_trials(
    session: GraphSession,
    status: Callable[[], trial_messages.TrialStatus],
    answer: Callable[[trial_messages.TrialAnswer], None],
) -> Iterator[Callable[[], None]]:
    """Joins the trials' dialogue to a console, and restarts that, from another thread: this one runs the rollouts.

    `answer` may raise `RefusedError`. Gives a function that raises once the console cannot be restarted.
    """
    failure: Future[None] = Future()

    def tend() -> None:
        try:
            session.tend()
        except PrediMemError as error:
            timer.cancel()
            failure.set_exception(error)

    def serve(request: AnswerTrial.Request, _: AnswerTrial.Response) -> AnswerTrial.Response:
        try:
            answer(trial_messages.TrialAnswer.model_validate_json(request.answer))
        except pydantic.ValidationError:
            return AnswerTrial.Response(success=False, message="that is not an answer")
        except RefusedError as error:
            return AnswerTrial.Response(success=False, message=str(error))
        return AnswerTrial.Response(success=True)

    node, over = session.join("trials", controls=True), threading.Event()
    node.create_service(AnswerTrial, trial_messages.SERVICE, serve)
    publish_status(node, trial_messages.TOPIC, status)
    timer = node.create_timer(POLL, tend)
    spinning = threading.Thread(target=Spinner(node).spin, args=(over.is_set,), daemon=True)
    spinning.start()
    try:
        yield lambda: failure.result() if failure.done() else None
    finally:
        over.set()
        spinning.join()


def keep_with_console(  # noqa: PLR0913
    session: GraphSession,
    page: ConsoleSpec,
    method: Method,
    front: FrontEnd,
    *,
    started: Callable[[GraphSession], None],
    ready: Callable[[str], None],
) -> None:
    """Enters a session that has the page among its nodes, and keeps the run's results until the front end cancels.

    Args:
        ready: Is given the page's address.
    """
    folder, began = Path(page.run), time.monotonic()
    results, told = ResultCollector(folder, (folder / JOURNALS).absolute(), method), set()

    def gather(*, last: bool = False) -> None:
        try:
            results.gather(last=last)
        except (OSError, PrediMemError) as error:
            if (line := f"{RESULT_FILE} is behind: {error}") not in told:
                told.add(line)
                front.tell("problem", line)

    def tend() -> bool:
        for note in session.tend(restart=results.begun or time.monotonic() - began > SETTLED):
            front.tell("problem", note)
        return front.wants_cancel()

    try:
        with session:
            started(session)
            _wait_for_page(page, tend)
            ready(page.access.url(page.port))
            while not tend():
                gather()
                time.sleep(POLL)
            session.end_first(NAME, EXIT_GRACE)
    finally:
        gather(last=True)


def _wait_for_page(page: ConsoleSpec, waiting: Callable[[], object]) -> None:
    """`waiting` raises if the console has died, and returns something true to give up."""
    end = time.monotonic() + graph.STARTUP
    while not waiting():
        with contextlib.suppress(OSError), socket.create_connection((page.access.host, page.port), POLL):
            return
        if time.monotonic() > end:
            raise PrediMemError(f"the console did not start within {graph.STARTUP:g} s; see its log")
        time.sleep(POLL)
