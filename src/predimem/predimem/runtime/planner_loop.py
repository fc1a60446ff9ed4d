"""The `predimem_s2` node's component."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from predimem.core.messages import Episode, Message, PlannerProblem, SimState, Subtask
from predimem.core.protocols import HasLeastLatency, Planner, Preparer, Query
from predimem.core.settings import MemorySpec
from predimem.core.units import NEVER, to_ns
from predimem.memory.service import Memory
from predimem.runtime.callers import Caller, ChargedCaller
from predimem.runtime.model_loop import ModelLoop
from predimem.runtime.planner_session import PlannerCall, PlannerSession, build_query
from predimem.runtime.trace import Call

PATIENCE = 2  # grid periods that a call waits, past its time, for a frame that may never come


class Lookahead:
    """A call is made when a fixed number of new frames has come, so the window is known before its last one lands."""

    def __init__(self, spec: MemorySpec) -> None:
        self._window, self._period = spec.window, to_ns(spec.period)
        self.next_look = -NEVER
        self._due = -NEVER  # the earliest time for the next call
        self._latest = -NEVER
        self._stride = 1  # new frames for each call
        self._seen: Sequence[int] = ()  # the last call's window

    def coming(self, recent: Sequence[int], now: int) -> Sequence[int] | None:
        """The frames of the next call's window that are here; or None if that call is to be made now."""
        missing = self._missing(recent)
        if recent and now >= self._due and (not missing or now >= self._latest):
            return None
        known = recent or self._seen
        return known[max(0, len(known) + missing - self._window) :]

    def wait(self, recent: Sequence[int], newest_stamp: int, now: int) -> None:
        """Sets the next look for when the next frame should be there. Only the last frame is worth haste."""
        missing = self._missing(recent)
        if not missing:
            self.next_look = self._due
            return
        soonest = now + self._period // (20 if missing == 1 and now < self._latest else 4)
        self.next_look = min(max(newest_stamp + self._period, soonest), now + self._period)

    def called(self, recent: Sequence[int], now: int, pace: int) -> None:
        self._seen = recent
        self._stride = min(self._window, -(-pace // self._period))
        self._due = now + pace
        self._latest = now + max(pace, self._stride * self._period) + PATIENCE * self._period
        self.next_look = now

    def hurry(self) -> None:
        self._due = -NEVER

    def _missing(self, recent: Sequence[int]) -> int:
        new = sum(not self._seen or number > self._seen[-1] for number in recent)
        return max(0, self._stride - new)


class PlannerLoop(ModelLoop[Subtask]):
    """Paces a `PlannerSession` for each episode, and sends its subtasks.

    In real time it also looks between calls, and gives a planner that can use them the coming window's frames.

    Args:
        log: Is given each call with its episode's id, whatever became of it.
    """

    inputs = (Episode, SimState)
    problem = PlannerProblem

    def __init__(
        self,
        planner: Planner,
        memory: Memory,
        caller: Caller[Subtask | None],
        log: Callable[[str, Call], None] | None = None,
    ) -> None:
        super().__init__(planner, caller)
        self._log = log
        self._planner = planner
        self._memory = memory
        self._session: PlannerSession  # from the episode's first call on
        live = not isinstance(caller, ChargedCaller)
        self._preparer = planner if live and isinstance(planner, Preparer) else None
        self._ahead: Lookahead | None = None
        self._pace = caller.period
        self._began = 0  # the last call or look
        # A quicker change of subtask would cut the arm's movement short in ways that the planner never saw in training.
        self._least = to_ns(planner.least_latency) if live and isinstance(planner, HasLeastLatency) else 0
        self._early: list[Subtask] = []  # answers that wait for `_least` to pass

    @property
    def wake(self) -> int:
        look = super().wake if self._ahead is None else self._ahead.next_look
        return min(look if look > self._now else NEVER, self._early[0].stamp + self._least if self._early else NEVER)

    def step(self, now: int) -> list[Message]:
        if self._preparer:
            self._caller.reset()  # the lookahead keeps the pace
        sent = super().step(now)
        if not self._least:
            return sent
        answers = [*self._early, *(answer for answer in sent if isinstance(answer, Subtask))]
        answers = [answer for answer in answers if self._episode.open and self._episode.owns(answer.episode)]
        self._early = [answer for answer in answers if now < answer.stamp + self._least]
        due = [answer for answer in answers if now >= answer.stamp + self._least]
        return [*due, *(message for message in sent if not isinstance(message, Subtask))]

    def _next_call(self, episode: Episode, now: int) -> Callable[[], Subtask | None] | None:
        self._began = now
        if episode.episode == self._model_episode:
            self._session.instruction = episode.instruction  # no call is under way
        if self._preparer is None:
            return self._plan_now
        if self._ahead is None or episode.episode != self._call_episode:
            self._ahead = Lookahead(self._preparer.spec)
        if now < self._ahead.next_look:
            return None
        self._ahead.next_look = now + self._pace  # it stands if the look fails
        return partial(self._look, now, self._preparer, self._ahead)

    def _succeeded(self, message: Subtask | None) -> None:
        if self._preparer and message is None:
            self.counters["looks_ahead"] += 1  # it says nothing of whether the last call's trouble is over
        else:
            super()._succeeded(message)

    def _collect(self, now: int) -> list[Message]:
        sent = super()._collect(now)
        behind = any(isinstance(answer, Subtask) and self._began - answer.stamp > self._pace for answer in sent)
        if behind and not isinstance(self._caller, ChargedCaller):
            # At its usual pace the planner reads frames hardly faster than they come, and a backlog would last.
            self._caller.reset()
            if self._ahead:
                self._ahead.hurry()
        return sent

    def _begin(self, episode: Episode) -> None:
        super()._begin(episode)
        log = partial(self._trace, episode)
        self._session = PlannerSession(self._planner, self._memory, episode.episode, episode.instruction, log)

    def _plan_now(self) -> Subtask | None:
        query = self._session.read()
        return self._plan(query) if query else None

    def _look(self, now: int, planner: Preparer, ahead: Lookahead) -> Subtask | None:
        session = self._session
        query, view, frames = session.read(), session.view, session.frames
        coming = ahead.coming(view.recent, now)
        if query and coming is None:
            ahead.called(view.recent, now, self._pace)
            return self._plan(query)
        if coming is not None and frames.keys() >= {*view.keyframes, *coming}:
            planner.prepare(build_query(session.instruction, replace(view, recent=tuple(coming)), frames))
        ahead.wait(view.recent, frames[max(frames)].stamp if frames else -NEVER, now)
        return None

    def _plan(self, query: Query) -> Subtask:
        call = self._session.plan(query)
        if call.error:
            raise call.error
        return call.message()

    def _trace(self, episode: Episode, call: PlannerCall) -> None:
        if self._log:
            self._log(episode.episode, call.trace_record(self._began, episode.started))
