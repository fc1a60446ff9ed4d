"""An operator who is a script, and watches a rollout: it corrects the planner, and takes over from the policy."""

import copy
from collections.abc import Callable
from dataclasses import dataclass

from predimem.core.component import Component, EpisodeTracker
from predimem.core.messages import DONE, WATCH, Command, Episode, LeaderReading, Message, MotionState, SimState, Subtask
from predimem.core.profile import Profile
from predimem.core.units import NEVER, Array, to_ns
from predimem_arena.experts.oracle import OraclePlanner
from predimem_arena.experts.scripted_leader import ScriptedOperator, pose_in
from predimem_arena.experts.supervision import SubtaskSupervisor
from predimem_arena.snapshot import Snapshot
from predimem_arena.tasks.catalogue import get_task

WRONG = to_ns(0.6)  # for which the planner may name a wrong subtask
LATE = to_ns(3.0)  # or still the last one
LINGER = to_ns(1.5)  # before a handback, so that no chunk that is learned from reaches into the policy's own
RELEASE = to_ns(0.2)  # from a handback to the end of its correction, so that no frame of it has the planner's label
PATIENCE = to_ns(25)  # for a takeover, after which the episode is past saving


@dataclass(frozen=True)
class Controls:
    """The requests that a person makes with the keys S, T and R."""

    set_subtask: Callable[[str], None]
    take_over: Callable[[bool], None]
    say: Callable[[str], None]  # why it steps in, for the log


class ScriptedTakeover(Component):
    """Each `step` is one command period. It reads the simulator's state, so it is a teacher and never a result."""

    inputs = (Episode, SimState, Subtask, MotionState, Command)

    def __init__(self, profile: Profile, controls: Controls) -> None:
        super().__init__()
        self._profile, self._controls = profile, controls
        self._episode = EpisodeTracker()
        self._rollout = _WatchedRollout(profile, controls)
        self._states: list[SimState] = []

    @property
    def wake(self) -> int:
        return 0 if self._episode.open and self._rollout.holds_leaders else NEVER

    def receive(self, message: Message, now: int) -> None:
        if isinstance(message, Episode) and self._episode.update(message, now):
            self._rollout = _WatchedRollout(self._profile, self._controls)
        elif isinstance(message, SimState):
            self._states.append(message)
        elif isinstance(message, Command):
            self._rollout.command = message.targets
        elif isinstance(message, Subtask) and self._episode.owns(message.episode):
            self._rollout.planned = message.text
        elif isinstance(message, MotionState) and self._episode.owns(message.episode):
            self._rollout.led = message.led

    def step(self, now: int) -> list[Message]:
        # An episode's first state may overtake the word that it has begun.
        states = [state for state in self._states if self._episode.owns(state.episode)]
        self._states = [state for state in self._states if not self._episode.owns(state.episode)][-1:]
        return self._rollout.step(states, now) if self._episode.open else []


class _WatchedRollout:
    """A takeover backs the hand off to where the skill's approach begins, and then does that one subtask."""

    def __init__(self, profile: Profile, controls: Controls) -> None:
        self.planned, self.led = "", False
        self.command: Array | None = None
        self._profile, self._controls = profile, controls
        self._oracle = OraclePlanner()
        self._state: SimState | None = None
        self._due = self._last_due = self._correction = ""
        self._agreed = 0  # when the planner last named what is due, or that changed
        self._supervisor: SubtaskSupervisor | None = None
        self._reaching = self._matched = False  # for the leaders; and they have been brought to the followers
        self._operator: ScriptedOperator | None = None
        self._taken_step = 0
        self._give_up_at = self._hand_back_at = self._release_at = NEVER

    @property
    def holds_leaders(self) -> bool:
        return self._reaching or self._operator is not None

    def step(self, states: list[SimState], now: int) -> list[Message]:
        if self._state is None:
            self.command = None  # the last episode's
        for state in states:
            self._oracle.observe(state)
            self._state = state
        if self._state is None:
            return []
        if self._oracle.subtask != self._due:
            self._last_due, self._due, self._agreed, self._supervisor = self._due, self._oracle.subtask, now, None
            if not self.holds_leaders:
                self._correct("")
        if self._operator:
            return self._lead(self._operator, states, now)
        if now >= self._release_at:
            self._release_at = NEVER
            self._correct("")
        if not self._reaching and self._release_at == NEVER:
            self._watch_planner(now)
            self._watch_policy(states)
        return self._reach(self._state, now) if self._reaching else []

    def _correct(self, text: str) -> None:
        if text != self._correction:
            self._correction = text
            self._controls.set_subtask(text)

    def _watch_planner(self, now: int) -> None:
        if self.planned == self._due or self._correction:
            self._agreed = now
            return
        # A wrong `done` would end the episode.
        patience = 0 if self.planned == DONE else LATE if self.planned in ("", WATCH, self._last_due) else WRONG
        if now - self._agreed >= patience:
            self._controls.say(f"correcting {self.planned!r} to {self._due!r}")
            self._correct(self._due)

    def _watch_policy(self, states: list[SimState]) -> None:
        if self._due in (WATCH, DONE) or not (self._supervisor or self._due in (self._correction, self.planned)):
            return
        for state in states:
            seen = Snapshot(get_task(state.task).scene, state.values)
            self._supervisor = self._supervisor or SubtaskSupervisor(self._due, seen)
            if trouble := self._supervisor.trouble(seen):
                self._controls.say(f"taking over to {self._due}: {trouble}")
                self._reaching, self._matched = True, False
                return

    def _reach(self, state: SimState, now: int) -> list[Message]:
        """`motion` refuses a takeover until it has heard the leaders where the followers are."""
        pose = pose_in(state, self._profile) if self.command is None else self.command
        if self.led:
            self._reaching, self._taken_step = False, self._oracle.index
            self._give_up_at, self._hand_back_at = now + PATIENCE, NEVER
            self._operator = ScriptedOperator(self._profile, state, now, copy.deepcopy(self._oracle), pose)
        elif self._matched:
            self._correct(self._due)  # the takeover's label must not be the planner's guess
            self._controls.take_over(True)
        self._matched = True
        return [LeaderReading(now, pose)]

    def _lead(self, operator: ScriptedOperator, states: list[SimState], now: int) -> list[Message]:
        *marks, reading = operator.act(states, now, paused=False)
        for mark in marks:
            if isinstance(mark, Subtask) and self._correction != DONE:
                self._correct(mark.text)
                if self._oracle.index > self._taken_step and mark.text != DONE:
                    operator.rest()
                    self._hand_back_at = now + (0 if mark.text == WATCH else LINGER)
        if now >= self._hand_back_at:
            self._operator, self._supervisor, self._agreed = None, None, now
            self._controls.take_over(False)
            self._release_at = now + RELEASE
        elif now >= self._give_up_at:
            self._correct(DONE)
        return [reading]
