"""The `task_monitor` node's component."""

import math
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field

from predimem.core.component import Component
from predimem.core.errors import AnswerError, PrediMemError, RefusedError
from predimem.core.marks import Mark, SubtaskMark, Takeover
from predimem.core.messages import (
    DONE,
    STILL_WATCHING,
    WATCH,
    Bank,
    Episode,
    Message,
    MotionState,
    Phase,
    PlannerProblem,
    PolicyProblem,
    Problem,
    SimState,
    Subtask,
    clean_subtask,
)
from predimem.core.notes import FAILED
from predimem.core.protocols import Progress, Referee
from predimem.core.units import NEVER, to_ns, to_seconds
from predimem.monitor.recall import RecallJudge
from predimem.monitor.result import Decision, EpisodeResult, Event, EventKind, Outcome, is_help, with_problem
from predimem.monitor.status import Limit
from predimem.monitor.vocabulary import Vocabulary

HEARTBEAT = to_ns(0.1)
HEARD = to_ns(0.5)  # an answer to a frame this long after a new instruction is an answer to that instruction
AFTER_DONE = to_ns(2.0)  # an episode outlasts the operator's `done`, so that a recording shows what that looks like


def new_episode_id() -> str:
    """Random, so that it tells a model nothing of the task or the seed."""
    return uuid.uuid4().hex[:16]


@dataclass(frozen=True)
class Goal:
    episode: str
    task: str
    seed: int
    instruction: str
    time_limit: float  # seconds, pauses and outages aside
    limit_given: bool = False  # and not the task's usual one


@dataclass
class EpisodeRun:
    """An episode so far."""

    goal: Goal
    referee: Referee | None
    started: int
    vocabulary: Vocabulary = field(default_factory=Vocabulary)
    phase: Phase = Phase.RUNNING
    tallied: int = 0  # how much of the episode the next two cover
    uncharged: int = 0  # pauses and outages
    out_for: int = 0  # outages
    problems: dict[EventKind, Problem] = field(default_factory=dict)  # of each model whose last call failed
    progress: Progress = field(default_factory=lambda: Progress((), 0))
    keyframes: tuple[int, ...] = ()
    edits: dict[int, EventKind] = field(default_factory=dict)  # the operator's, to the bank
    noted: Bank = field(default_factory=lambda: Bank("", 0, ()))  # the last word of the notes
    status: str = ""  # the planner's last
    decisions: list[Decision] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    planned: str = ""  # the planner's newest subtask; in teleoperation, the operator's
    correction: str = ""
    led: bool = False
    stopped: bool = False  # by the operator, for as long as they like
    ends: int = NEVER  # after the operator's `done`
    instructed: int = -NEVER  # when the instruction last changed
    advanced: int = 0  # when a stage was last finished or none was due, on the time limit's clock
    recall: RecallJudge = field(default_factory=RecallJudge)

    @property
    def instruction(self) -> str:
        return self.progress.instruction or self.goal.instruction

    @property
    def subtask(self) -> str:
        return self.correction or self.planned

    @property
    def outage(self) -> str:
        """The fault of the set-up that keeps a model from answering now, if there is one."""
        return next((problem.text for problem in self.problems.values() if problem.setup), "")

    def tally(self, now: int) -> None:
        """To be called before the phase or the problems change."""
        span, self.tallied = now - self.started - self.tallied, now - self.started
        self.out_for += span if self.outage and not self.stopped else 0
        self.uncharged += span if self.outage or self.phase == Phase.PAUSED else 0

    def note(self, now: int, kind: EventKind, text: str = "", frame: int = -1) -> None:
        self.events.append(Event(seconds=to_seconds(now - self.started), kind=kind, text=text, frame=frame))

    def result(self, outcome: Outcome, reason: str, now: int) -> EpisodeResult:
        return EpisodeResult(
            episode=self.goal.episode,
            task=self.goal.task,
            seed=self.goal.seed,
            instruction=self.goal.instruction,
            success=outcome == "success",
            outcome=outcome,
            reason=with_problem(reason, self.events),
            goal_reached=not _shortfall(self.progress),
            stages=self.progress.stages,
            finished=self.progress.finished,
            seconds=to_seconds(now - self.started),
            subtasks=tuple(event.text for event in self.events if event.kind == "subtask"),
            keyframes=self.keyframes,
            decisions=tuple(self.decisions),
            events=tuple(self.events),
            assisted=any(map(is_help, self.events)),
        )


class Monitor(Component):
    """Runs one episode at a time. `run` is the episode so far, and `result` is set when it ends.

    Args:
        teleoperated: There is no planner, and subtasks are the operator's marks.
        patience: Seconds of outages that an episode may have in all. None in lockstep, where the world waits for each
            call and a failed one would change the episode.
    """

    inputs = (SimState, Bank, PlannerProblem, PolicyProblem, Subtask, MotionState)

    def __init__(self, *, teleoperated: bool = False, patience: float = 0) -> None:
        super().__init__()
        self._patience = to_ns(patience)
        self.mark: Callable[[Mark], None] = lambda mark: None  # for a recorder
        self.on_state: Callable[[SimState, float], None] = lambda state, seconds: None  # for a report
        self.vocabulary_of: Callable[[str], Vocabulary] = lambda task: Vocabulary()
        self._teleoperated = teleoperated
        self.run: EpisodeRun | None = None
        self.result: EpisodeResult | None = None
        self._next_beat = NEVER

    @property
    def busy(self) -> bool:
        return self.run is not None and self.result is None

    @property
    def wake(self) -> int:
        return self._next_beat

    def start(self, goal: Goal, referee: Referee | None, now: int) -> None:
        """With no referee, as on a real robot, the planner's `done` ends the episode unjudged."""
        if self.busy:
            raise PrediMemError("an episode is running; wait for it or cancel it")
        self.run, self.result, self._next_beat = (
            EpisodeRun(goal, referee, now, self.vocabulary_of(goal.task)),
            None,
            now,
        )

    def pause(self, reason: str, now: int) -> None:
        if self.run and self.run.phase == Phase.RUNNING:
            self.run.tally(now)
            self.run.phase, self._next_beat = Phase.PAUSED, now
            self.run.note(now, "pause", reason)

    def resume(self, now: int) -> None:
        if self.run and self.run.phase == Phase.PAUSED:
            # A model's node may have been restarted, and will say so again if its calls still fail.
            for kind in list(self.run.problems):
                self._trouble(self.run, kind, Problem(self.run.goal.episode, now, ""), now)
            self.run.tally(now)
            self.run.phase, self._next_beat = Phase.RUNNING, now
            self.run.note(now, "resume")

    def set_subtask(self, text: str, now: int) -> str:
        """The operator's word: a mark in teleoperation, and otherwise a correction, which no text releases."""
        run = self.run
        if run is None or not self.busy:
            raise RefusedError("no episode is running")
        try:
            text = run.vocabulary.spell(clean_subtask(text)) if text.strip() or self._teleoperated else ""
        except AnswerError as error:
            raise RefusedError(str(error)) from None
        if self._teleoperated:
            self._plan(run, text, -1, now)
        elif text != run.correction:
            self._correct(run, text, now)
        return text

    def end(self, outcome: Outcome, reason: str, now: int) -> None:
        """Ends the episode, if one runs. The next `step` tells the graph."""
        run = self.run
        if run is None or self.result is not None:
            return
        if run.outage and outcome in ("incomplete", "timeout", "unjudged"):
            outcome, reason = "fault", run.outage
        elif run.noted.question and outcome in ("timeout", "cancelled"):
            reason = "; ".join(filter(None, [reason, f"unanswered: {run.noted.question}"]))
        run.phase, self._next_beat = Phase.ENDED, now
        for verdict in run.recall.end(run.progress):
            run.note(now, *verdict)
        self.result = run.result(outcome, reason, now)

    def restore(self, result: EpisodeResult, started: int) -> None:
        """After a restart, takes an episode that is over, so that `step` tells the graph of its end."""
        goal = Goal(result.episode, result.task, result.seed, result.instruction, result.seconds)
        self.run = EpisodeRun(
            goal,
            None,
            started,
            phase=Phase.ENDED,
            progress=Progress(result.stages, result.finished),
            keyframes=result.keyframes,
            edits={event.frame: event.kind for event in result.events if event.kind in ("pin", "drop")},
            events=list(result.events),
        )
        self.result, self._next_beat = result, started + to_ns(result.seconds)

    def limits(self) -> list[Limit]:
        run = self.run
        if run is None or not self.busy:
            return []
        if run.outage and not run.stopped:
            return [Limit("the episode fails", to_seconds(self._patience - run.out_for), "the model answers again")]
        left = run.goal.time_limit - to_seconds(run.tallied - run.uncharged)
        return [Limit("the time limit runs out", left)] if run.phase == Phase.RUNNING else []

    def receive(self, message: Message, now: int) -> None:
        run = self.run
        if run is None or not self.busy or not isinstance(message, SimState | Bank | Subtask | MotionState | Problem):
            return
        if message.episode != run.goal.episode:
            self.counters["foreign_messages"] += 1
        elif isinstance(message, SimState):
            self._score(run, message, now)
        elif isinstance(message, Subtask):
            self._hear(run, message, now)
        elif isinstance(message, Problem):
            kind: EventKind = "planner_problem" if isinstance(message, PlannerProblem) else "policy_problem"
            self._trouble(run, kind, message, now)
        elif isinstance(message, Bank):
            self._remember(run, message, now)
        else:
            self._watch(run, message, now)

    def step(self, now: int) -> list[Message]:
        run = self.run
        if run is None:
            return []
        run.tally(now)
        if run.outage and run.out_for >= self._patience:
            self.end("fault", run.outage, now)
        if now >= run.ends:
            self._judge(run, "the operator", now)
        if run.phase == Phase.RUNNING and run.tallied - run.uncharged >= to_ns(run.goal.time_limit):
            self.end("timeout", f"the time limit of {run.goal.time_limit:g} s ran out", now)
        stalled = to_seconds(run.tallied - run.uncharged - run.advanced) >= run.progress.patience
        if run.phase == Phase.RUNNING and stalled and not run.goal.limit_given:
            self.end("timeout", f"no stage was finished for {run.progress.patience:g} s", now)
        if now < self._next_beat:
            return []
        self._next_beat = NEVER if run.phase == Phase.ENDED else now + HEARTBEAT
        return [Episode(run.goal.episode, now, run.started, run.instruction, run.phase, run.correction)]

    def _score(self, run: EpisodeRun, state: SimState, now: int) -> None:
        if run.referee is None:
            return
        progress = run.referee.update(state)
        self.on_state(state, to_seconds(state.stamp - run.started))
        for stage in progress.stages[run.progress.finished : progress.finished]:
            run.note(now, "stage", stage)
        for verdict in run.recall.update(progress):
            run.note(now, *verdict)
        if progress.finished > run.progress.finished or math.isinf(run.progress.patience):
            run.advanced = run.tallied - run.uncharged
        before, run.progress = run.instruction, progress
        if run.instruction != before:
            run.instructed, self._next_beat = now, now
            run.note(now, "instruction", run.instruction)
        if progress.violation:
            self.end("violation", progress.violation, now)
        elif progress.over:
            self.end(*(("success", "") if progress.goal_holds else ("timeout", "the benchmark's steps ran out")), now)

    def _trouble(self, run: EpisodeRun, kind: EventKind, problem: Problem, now: int) -> None:
        run.tally(now)
        if problem.setup and not run.outage and run.phase == Phase.RUNNING:
            waited = max(0, now - problem.stamp)  # for the call that failed
            run.uncharged, run.out_for = run.uncharged + waited, run.out_for + waited
        last = run.problems.pop(kind, None)
        if problem.text:
            run.problems[kind] = problem
        if (last.setup if last else None) != (problem.setup if problem.text else None):
            run.note(now, kind, problem.text)

    def _remember(self, run: EpisodeRun, bank: Bank, now: int) -> None:
        edits: dict[int, EventKind] = {**dict.fromkeys(bank.pinned, "pin"), **dict.fromkeys(bank.dropped, "drop")}
        for number, kind in edits.items():
            if run.edits.get(number) != kind:
                run.note(now, kind, frame=number)
        known = {*run.keyframes, *edits}
        for number in bank.keyframes:
            if number not in known:
                run.note(now, "keyframe", frame=number)
        before = run.noted
        gone = {text.partition(":")[0] for text in before.notes} - {text.partition(":")[0] for text in bank.notes}
        for text in (*(f"{key}:" for key in sorted(gone)), *(text for text in bank.notes if text not in before.notes)):
            run.note(now, "note_edit" if bank.note_edits > before.note_edits else "note", text)
        # Leave to go on watching is no help, and a correction has its own event.
        if bank.question != before.question and (bank.question or before.question != STILL_WATCHING):
            run.note(now, "question" if bank.question else "answer", bank.question)
        run.keyframes, run.edits, run.noted = bank.keyframes, edits, bank

    def _hear(self, run: EpisodeRun, subtask: Subtask, now: int) -> None:
        if run.decisions and subtask.frame <= run.decisions[-1].frame:
            self.counters["late_subtasks"] += 1
            return
        run.decisions.append(Decision(frame=subtask.frame, subtask=subtask.text))
        if subtask.status == FAILED != run.status:
            run.note(now, "failed", run.planned, subtask.frame)
        run.status = subtask.status
        self._plan(run, subtask.text, subtask.frame, min(now, subtask.stamp) if self._teleoperated else now)
        last = not run.progress.more and subtask.stamp >= run.instructed + HEARD
        overruled = self._teleoperated or run.correction or run.led or run.progress.own_rules
        if subtask.text == DONE and last and not overruled:
            self._judge(run, "the planner", now)

    def _plan(self, run: EpisodeRun, text: str, frame: int, now: int) -> None:
        if text == run.planned:
            return
        run.planned, run.vocabulary = text, run.vocabulary.including(text)
        run.note(now, "subtask", text, frame)
        run.recall.hear(text, run.progress)
        if self._teleoperated:
            run.ends = now + AFTER_DONE if text == DONE else NEVER
        if not run.correction:
            self.mark(SubtaskMark(stamp=now, subtask=text, by="operator" if self._teleoperated else "planner"))

    def _correct(self, run: EpisodeRun, text: str, now: int) -> None:
        run.correction, run.ends, self._next_beat = text, now + AFTER_DONE if text == DONE else NEVER, now
        run.note(now, "correction" if text else "release", text)
        # `watch` is how an operator gains time to type or to reach for the leaders, and says nothing of what is due.
        if run.subtask and text != WATCH:
            self.mark(SubtaskMark(stamp=now, subtask=run.subtask, by="correction" if text else "planner"))

    def _watch(self, run: EpisodeRun, state: MotionState, now: int) -> None:
        if state.led != run.led:
            run.led = state.led
            run.note(now, "takeover" if state.led else "handback")
            self.mark(Takeover(stamp=state.stamp, active=state.led))
            if state.led and run.correction == WATCH:
                self._correct(run, "", now)
        run.note(now, "hold" if state.hold else "move", state.hold)

    def _judge(self, run: EpisodeRun, speaker: str, now: int) -> None:
        if run.referee is None:
            self.end("unjudged", f"{speaker} said done", now)
        else:
            shortfall = _shortfall(run.progress)
            self.end("incomplete" if shortfall else "success", shortfall and f"{speaker} said done {shortfall}", now)


def _shortfall(progress: Progress) -> str:
    """What keeps this from being a success, or an empty string."""
    if progress.violation:
        return f"after a violation: {progress.violation}"
    if progress.finished < len(progress.stages) and not progress.over:
        return f"before the stage: {progress.stages[progress.finished]}"
    return "" if progress.goal_holds else "while the goal did not hold"
