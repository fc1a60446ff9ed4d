"""Starts a console for `predimem trials`, and joins it to the dialogue. Both outlast each trial's graph."""

import contextlib
import threading
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pydantic

from predimem.core.errors import RefusedError
from predimem_cli.console_run import wait_for_page
from predimem_cli.graph_run.episode import join_graph
from predimem_cli.trials.page import PageDialogue
from predimem_console import trial
from predimem_console.spec import ConsoleSpec
from predimem_interfaces.srv import AnswerTrial
from predimem_ros.options import GraphOptions
from predimem_ros.spin import Spinner
from predimem_ros.status_publisher import tell
from predimem_ros.supervisor import Supervisor


@contextlib.contextmanager
def on_page(dialogue: PageDialogue, page: ConsoleSpec, logs: Path, domain: int) -> Iterator[None]:
    logs.mkdir(exist_ok=True)
    with (
        Supervisor([page], GraphOptions(profile=""), logs, domain) as supervisor,
        join_graph(domain, "trials", controls=True) as node,
    ):
        node.create_service(AnswerTrial, trial.SERVICE, partial(_serve, dialogue))
        tell(node, trial.TOPIC, lambda: dialogue.status)
        over = threading.Event()
        spinning = threading.Thread(target=Spinner(node).spin, args=(over.is_set,), daemon=True)
        spinning.start()
        try:
            wait_for_page(page, partial(supervisor.tend, restart=False))
            dialogue.waiting = supervisor.tend
            yield
        finally:
            over.set()
            spinning.join()


def _serve(dialogue: PageDialogue, request: AnswerTrial.Request, _: AnswerTrial.Response) -> AnswerTrial.Response:
    try:
        dialogue.answer(trial.Answer.model_validate_json(request.answer))
    except pydantic.ValidationError:
        return AnswerTrial.Response(success=False, message="that is not an answer")
    except RefusedError as error:
        return AnswerTrial.Response(success=False, message=str(error))
    return AnswerTrial.Response(success=True)
