"""What the planner's loop and the policy's loop share."""

import abc
from collections import deque
from collections.abc import Callable
from typing import ClassVar, Generic, TypeVar

from predimem.core.component import Component, EpisodeTracker
from predimem.core.errors import InputError, ModelError, PrediMemError
from predimem.core.messages import Episode, Message, PlannerProblem, PolicyProblem, SimState
from predimem.core.protocols import Planner, Policy, StateReader
from predimem.runtime.callers import Caller

M = TypeVar("M", bound=Message)

MAX_WAITING_STATES = 4096
MAX_PROBLEM_LENGTH = 1000


class ModelLoop(Component, Generic[M]):
    """Calls a model again and again. The model is touched only inside a call, so only by one thread at a time."""

    problem: ClassVar[type[PlannerProblem | PolicyProblem]]  # tells the monitor of each call that failed

    def __init__(self, model: Planner | Policy, caller: Caller[M | None]) -> None:
        super().__init__()
        self._model = model
        self._caller = caller
        self._episode = EpisodeTracker()
        self._states: deque[SimState] = deque(maxlen=MAX_WAITING_STATES)
        self._model_episode = ""
        self._call_episode = ""
        self._call_began = self._now = 0
        self._failure: PrediMemError | None = None  # of the last call
        # A learned model's node must not even subscribe to the simulator's state.
        self.reads_state = isinstance(model, StateReader)

    @property
    def wake(self) -> int:
        return self._caller.wake(self._now)

    def receive(self, message: Message, now: int) -> None:
        if isinstance(message, Episode):
            if self._episode.update(message, now):
                self._caller.reset()
                self._failure = None
        elif isinstance(message, SimState) and self.reads_state:
            self._states.append(message)

    def step(self, now: int) -> list[Message]:
        self._now = now
        sent = self._collect(now)
        episode = self._episode.open
        if episode and self._caller.idle(now) and (work := self._next_call(episode, now)):
            states = [state for state in self._states if state.episode == episode.episode]
            if self.reads_state and not states:
                return sent
            self._states.clear()
            self._call_episode, self._call_began = episode.episode, now
            self._caller.start(lambda: self._call(episode, states, work), now)
        return sent

    def raise_bad_input(self) -> None:
        """Raises what the last call did, if no other episode could do better with these options."""
        if isinstance(self._failure, InputError):
            raise self._failure

    @abc.abstractmethod
    def _next_call(self, episode: Episode, now: int) -> Callable[[], M | None] | None:
        """The work to do now, if any."""

    def _begin(self, episode: Episode) -> None:
        self._model.reset()

    def _call(self, episode: Episode, states: list[SimState], work: Callable[[], M | None]) -> M | None:
        if episode.episode != self._model_episode:
            self._begin(episode)
            self._model_episode = episode.episode
        if isinstance(self._model, StateReader):
            for state in states:
                self._model.observe(state)
        return work()

    def _collect(self, now: int) -> list[Message]:
        call = self._caller.finished(now)
        if call is None:
            return []
        if not (self._episode.open and self._episode.owns(self._call_episode)):
            self.counters["late_answers"] += 1
            return []
        last = self._failure
        try:
            message = call.result()
            self._check_age(message, now)
        except PrediMemError as error:
            return self._failed(error)
        self._succeeded(message)
        sent: list[Message] = [] if message is None else [message]
        if last and not self._failure:
            sent.append(self.problem(self._call_episode, self._call_began, ""))
        return sent

    def _check_age(self, message: M | None, now: int) -> None:
        """Raises if the answer has come too late to be used."""

    def _failed(self, error: PrediMemError) -> list[Message]:
        self.counters["failed_calls"] += 1
        # It may quote a model or a server, and goes to terminals and files.
        text = "".join(c if c.isprintable() else " " for c in str(error)[:MAX_PROBLEM_LENGTH])
        self._failure, self.warning = error, text.strip() or type(error).__name__
        return [self.problem(self._call_episode, self._call_began, self.warning, not isinstance(error, ModelError))]

    def _succeeded(self, message: M | None) -> None:
        self.counters["calls"] += 1
        self._failure, self.warning = None, ""
