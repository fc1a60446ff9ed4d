"""The `predimem_s2` node's component."""

import math
from collections.abc import Callable, Sequence
from functools import partial

from predimem.core.errors import PrediMemError
from predimem.core.messages import Episode, Frame, Message, PlannerProblem, SimState, Subtask
from predimem.core.protocols import Answer, Planner, Preparer, Query, Unhurried
from predimem.core.units import NEVER, to_ns, to_seconds
from predimem.memory.service import Memory, MemoryView
from predimem.planner.answer import AnswerError, clean_subtask
from predimem.planner.lookahead import Lookahead
from predimem.runtime.callers import Caller, ChargedCaller
from predimem.runtime.model_loop import ModelLoop
from predimem.runtime.trace import Call, printable


class PlannerLoop(ModelLoop[Subtask]):
    """Reads the memory, asks the planner, and tells the memory what to keep.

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
        self._frames: dict[int, Frame] = {}
        live = not isinstance(caller, ChargedCaller)
        self._preparer = planner if live and isinstance(planner, Preparer) else None
        self._ahead: Lookahead | None = None
        self._pace = caller.period
        self._began = 0  # the last call or look
        self._least = to_ns(planner.least_latency) if live and isinstance(planner, Unhurried) else 0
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
        if self._preparer is None:
            return partial(self._plan_now, episode)
        if self._ahead is None or episode.episode != self._call_episode:
            self._ahead = Lookahead(self._preparer.spec)
        if now < self._ahead.next_look:
            return None
        self._ahead.next_look = now + self._pace  # it stands if the look fails
        return partial(self._look, episode, now, self._preparer, self._ahead)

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

    def _forget(self) -> None:
        super()._forget()
        self._frames = {}

    def _plan_now(self, episode: Episode) -> Subtask | None:
        view = self._read(episode)
        return self._plan(episode, view) if view.recent else None

    def _look(self, episode: Episode, now: int, planner: Preparer, ahead: Lookahead) -> Subtask | None:
        view = self._read(episode)
        coming = ahead.coming(view.recent, now)
        if coming is None:
            ahead.called(view.recent, now, self._pace)
            return self._plan(episode, view)
        if self._frames.keys() >= {*view.keyframes, *coming}:
            planner.prepare(self._query(episode, view.keyframes, coming))
        ahead.wait(view.recent, self._frames[max(self._frames)].stamp if self._frames else -NEVER, now)
        return None

    def _read(self, episode: Episode) -> MemoryView:
        view = self._memory.read(episode.episode, self._frames.keys())
        if view.recent:
            known = self._frames | {frame.number: frame for frame in view.frames}
            self._frames = {number: known[number] for number in (*view.keyframes, *view.recent)}
        return view

    def _query(self, episode: Episode, keyframes: Sequence[int], recent: Sequence[int]) -> Query:
        return Query(episode.instruction, [self._frames[n] for n in keyframes], [self._frames[n] for n in recent])

    def _plan(self, episode: Episode, view: MemoryView) -> Subtask:
        query = self._query(episode, view.keyframes, view.recent)
        newest, answer, text = query.recent[-1], None, ""
        try:
            try:
                answer = self._planner.plan(query)
                text = clean_subtask(answer.subtask)
            except AnswerError:
                # Move on, or a model that fails on one window would fail on it for ever.
                self._memory.commit(episode.episode, newest.number, ())
                raise
            # If this fails the window stays unseen, and the next call reads it again.
            self._memory.commit(episode.episode, newest.number, answer.nominations)
        except PrediMemError as error:
            self._note(episode, view, text, answer, error)
            raise
        self._note(episode, view, text, answer, None)
        return Subtask(episode.episode, newest.stamp, newest.number, text)

    def _note(
        self, episode: Episode, view: MemoryView, text: str, answer: Answer | None, error: PrediMemError | None
    ) -> None:
        if self._log is None:
            return
        kept = answer.nominations if answer and text else ()
        call = Call(
            seconds=to_seconds(self._began - episode.started),
            seen=to_seconds(self._frames[view.recent[-1]].stamp - episode.started),
            keyframes=view.keyframes,
            recent=view.recent,
            subtask=text,
            nominations=tuple((n.frame, round(n.confidence, 3) if math.isfinite(n.confidence) else 0) for n in kept),
            problem=printable(error or ""),
            malformed=isinstance(error, AnswerError),
            output="" if text else printable(answer.subtask if answer else getattr(error, "output", "")),
        )
        self._log(episode.episode, call)
