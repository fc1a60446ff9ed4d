"""The operator's requests: which are let through to the graph, and the stop, which always is."""

import math
import time
from collections import deque
from collections.abc import Callable
from concurrent import futures
from concurrent.futures import Future
from typing import Protocol

from pydantic import Field

from predimem.core.config import Config, validate
from predimem.core.errors import InputError, RefusedError, unknown
from predimem.core.messages import WATCH, same_words
from predimem.core.seeds import FIRST_EVALUATION_SEED, MAX_SEED
from predimem_console.state import ConsoleState
from predimem_console.trial_messages import TrialAnswer
from predimem_ros.graph import MAX_INSTRUCTION, MAX_TIME_LIMIT

DEADLINE = 3.0  # seconds for a node to answer
STOP_DEADLINE = 1.0  # the page asks again
MAX_AGE = 2.0  # seconds, of the page on which the operator asked for motion
MAX_RATE = 10  # requests in a second, stops aside

_MOVING = ("start", "arm", "home")
_USE_HARDWARE = "use the hardware stop"


class OperatorRequest(Config):
    do: str
    ticket: float = 0.0  # the console's time in the newest state that the page has shown
    text: str = Field(default="", max_length=MAX_INSTRUCTION)  # a task, an instruction, a subtask or a note
    seed: int = Field(default=0, ge=0, le=MAX_SEED)
    time_limit: float = Field(default=0.0, ge=0, le=MAX_TIME_LIMIT)
    episode: str = Field(default="", max_length=64, pattern=r"^[A-Za-z0-9]*$")
    frame: int = Field(default=0, ge=0, lt=2**32)
    answer: TrialAnswer | None = None
    anyway: bool = False  # the operator has been asked about this correction


class GraphServices(Protocol):
    """Neither blocks."""

    def stop(self) -> None:
        """Publishes on the stop's topic."""

    def ask(self, request: OperatorRequest) -> Future[str]:
        """Its result is what the node said, or a `RefusedError`. Cancel it to give up."""


class OperatorRequests:
    """Called from many threads. A stop takes no lock."""

    def __init__(self, state: ConsoleState, graph: GraphServices, clock: Callable[[], float] = time.monotonic) -> None:
        self._state = state
        self._graph = graph
        self._clock = clock
        self._stopped = -math.inf
        self._asked: deque[float] = deque(maxlen=MAX_RATE)

    @property
    def _simulated(self) -> bool:
        setup = self._state.setup
        return setup is not None and setup.world == "simulation" and not self._state.safety.fresh(self._clock())

    def halt(self) -> Future[str]:
        """A robot is disarmed. A simulation has no such state, so its episode is cancelled."""
        self._stopped = self._clock()
        self._graph.stop()
        return self._graph.ask(OperatorRequest(do="cancel" if self._simulated else "stop"))

    def stop(self, _: object = None) -> dict[str, str]:
        """Returns only if the graph has confirmed it."""
        simulated, setup = self._simulated, self._state.setup
        try:
            state = _wait(self.halt(), STOP_DEADLINE)
        except (RefusedError, futures.TimeoutError):
            node, remedy = ("task_monitor", "") if simulated else ("motion", f"; {_USE_HARDWARE}")
            raise RefusedError(f"{node} has not confirmed the stop{remedy}") from None
        if setup and setup.direct:
            raise RefusedError(f"the leaders command the arms themselves; let go of them, or {_USE_HARDWARE}")
        return {"message": "Stopped." if simulated else f"Stop confirmed: {state}."}

    def serve(self, body: object) -> dict[str, str]:
        request, now = validate(OperatorRequest, body, "the request"), self._clock()
        self._admit(request, now)
        graph = self._state.graph.last
        if request.do == "correct" and not request.anyway and graph and (doubt := graph.doubt(request.text)):
            return {"doubt": doubt}
        moves = request.do in _MOVING
        try:
            return {"message": _wait(self._graph.ask(request), DEADLINE)}
        except futures.TimeoutError:
            self._stopped = self._clock() if moves else self._stopped
            undone = ", so a stop was sent after it" if moves else ""
            raise RefusedError(f"the graph did not answer within {DEADLINE:g} s{undone}") from None
        finally:
            if moves and self._stopped >= request.ticket:  # the stop may have overtaken it
                self.halt()

    def _admit(self, request: OperatorRequest, now: float) -> None:
        if len(self._asked) == MAX_RATE and now - self._asked[0] < 1:
            raise RefusedError(f"more than {MAX_RATE} requests came in a second; try again")
        self._asked.append(now)
        controls = self._state.controls(now)
        if request.do not in controls:
            raise unknown("request", request.do[:40], controls) if controls else RefusedError("there is no graph")
        if reason := controls[request.do]:
            raise RefusedError(reason)
        if "\0" in request.text:
            raise InputError("a text may not hold the character NUL")
        if request.do in (*_MOVING, "go_on") or (request.do == "correct" and not same_words(request.text, WATCH)):
            # A request that lay in a slow network must not start the robot when nobody expects it any more.
            if request.ticket <= self._stopped:
                raise RefusedError("the robot was stopped since; look, and ask again")
            if not 0 <= now - request.ticket <= MAX_AGE:
                raise RefusedError(f"the page was over {MAX_AGE:g} s behind; look, and ask again")
        if request.do == "start":
            self._check_goal(request, now)
        if request.do == "answer" and request.answer is None:
            raise InputError("the request has no answer")

    def _check_goal(self, request: OperatorRequest, now: float) -> None:
        tasks = self._state.tasks()
        if tasks and request.text not in tasks:  # any other name could be a file, which the simulator would read
            raise unknown("task", request.text[:80], tasks)
        if not request.text:
            raise InputError("write the instruction first")
        if request.seed >= FIRST_EVALUATION_SEED and self._state.hides_seed(now):
            raise InputError(f"episodes are being recorded, so choose a seed below {FIRST_EVALUATION_SEED}")


def _wait(call: Future[str], seconds: float) -> str:
    try:
        return call.result(seconds)
    finally:
        call.cancel()
