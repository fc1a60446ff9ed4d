"""The first cause of a failure: the earliest slip, by planner or policy, that the episode did not get over."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise, takewhile
from typing import Literal

from predimem.core.config import Config
from predimem.core.messages import DONE, STILL_WATCHING, WATCH, same_words
from predimem.evaluation.diagnosis.reference import Reference
from predimem.evaluation.results import Method
from predimem.memory.notebook import GIVEN_UP
from predimem.monitor.result import PROBLEMS, EpisodeResult, Event, is_help
from predimem.motion.chunk_follower import STALE_JOINTS
from predimem.runtime.trace import Call, Trace

Cause = Literal[
    "keyframe_missed",
    "memory_misread",
    "window_misread",
    "switched_early",
    "switched_late",
    "planner_asked",
    "policy_failed",
    "fault",
    "unknown",
]
Fate = Literal["sent", "dropped", "malformed", "failed"]

BRIEF = 2  # calls; so much lateness, or so many calls without an answer, is no slip
STALL = 15.0  # seconds in which a policy that is told the right subtask should finish a stage
COSTLY = 0.2  # of an episode that ran out of time
_SYSTEM_HOLDS = {"the subtask has expired", "the episode is paused", "task_monitor is silent", STALE_JOINTS}


class Diagnosis(Config):
    cause: Cause
    explanation: str
    seconds: float | None = None
    call: int | None = None  # counted from 1
    answered: str = ""
    expected: str = ""
    missing: tuple[int, ...] = ()  # the oracle's keyframes that the call lacked


@dataclass(frozen=True)
class _Mistake:
    finding: Diagnosis
    known: float  # when it had become a slip
    stands: bool
    cost: float = 0.0  # seconds


def is_failure(result: EpisodeResult) -> bool:
    return result.outcome == "fault" or result.assisted or (result.scored and not result.success)


def fates(calls: Sequence[Call], result: EpisodeResult) -> list[Fate]:
    """An answer was sent if the monitor heard it."""
    heard = {(decision.frame, decision.subtask) for decision in result.decisions}

    def fate(call: Call) -> Fate:
        if not call.subtask:
            return "malformed" if call.malformed else "failed"
        return "sent" if not call.problem and (call.recent[-1], call.subtask) in heard else "dropped"

    return list(map(fate, calls))


def diagnose(result: EpisodeResult, trace: Trace, method: Method, lack: str = "") -> list[Diagnosis]:
    """The first cause, then the first slip of each other kind that also stood at the end. Empty unless it failed.

    Args:
        lack: Why the trace has no oracle, or cannot be trusted.
    """
    if not is_failure(result):
        return []
    if result.outcome == "fault":
        return [Diagnosis(cause="fault", explanation=_sentence(result.reason), seconds=result.seconds)]
    if not result.decisions and trace.calls and all(call.problem for call in trace.calls):
        return [_outage(1, trace.calls)]
    reference = Reference.of(trace, result, method.settings.spec)
    if reference is None or (lack := lack or _incomparable(result, reference, method)):
        unknown = Diagnosis(cause="unknown", explanation=lack or "There is no oracle to compare the planner with.")
        return [_failed_call(event) for event in _standing(result)] or [unknown]
    return _CauseFinder(result, trace, reference, method).findings()


def _standing(result: EpisodeResult) -> list[Event]:
    """For each model whose calls still failed at the end, or at the operator's first help: when that began."""
    alone = takewhile(lambda event: not is_help(event), result.events)
    last = {event.kind: event for event in alone if event.kind in PROBLEMS}
    return sorted((event for event in last.values() if event.text), key=lambda event: event.seconds)


def _failed_call(event: Event) -> Diagnosis:
    planner = event.kind == "planner_problem"
    what = "the planner gave no answer" if planner else "the policy failed"
    why = f"From {event.seconds:.1f} s on {what}: {event.text}"
    return Diagnosis(cause="fault" if planner else "policy_failed", explanation=_sentence(why), seconds=event.seconds)


def _incomparable(result: EpisodeResult, reference: Reference, method: Method) -> str:
    if method.planner.name == "none":
        return "The run had no planner, so there are no answers to compare."
    said = [text for text in result.subtasks if text not in (WATCH, DONE)]
    # `skills` takes a subtask literally. Another policy may understand other words for the same step.
    if said and not method.policy.reads_state:
        known = any(same_words(text, subtask) for text in said for subtask in reference.script.subtasks)
        return "" if known else "The planner's words are not the oracle's, so its answers cannot be judged."
    return ""


class _CauseFinder:
    """Looks at an episode up to its end, or up to the operator's first help."""

    def __init__(self, result: EpisodeResult, trace: Trace, reference: Reference, method: Method) -> None:
        self._result, self._reference, self._settings = result, reference, method.settings
        self._end = next((event.seconds for event in result.events if is_help(event)), result.seconds)
        self._timed_out = result.outcome == "timeout" and not result.assisted
        self._progress = max(
            (e.seconds for e in result.events if e.kind == "stage" and e.seconds <= self._end), default=0
        )
        numbered = enumerate(zip(trace.calls, fates(trace.calls, result), strict=True), 1)
        self._calls = [
            (n, call) for n, (call, fate) in numbered if call.seconds < self._end and (call.problem or fate == "sent")
        ]
        self._answers = [(number, call) for number, call in self._calls if not call.problem]
        self._right = [call.seconds for _, call in self._answers if reference.agrees(call)]

    def findings(self) -> list[Diagnosis]:
        stalls = list(self._stalls())
        planner = [*self._wrong_answers(stalls), *self._outages(stalls)]
        # What comes undone after a planner's slip may be what the policy was told to do.
        erred = min((slip.known for slip in planner if slip.stands), default=math.inf)
        undone = [slip for slip in self._undone() if slip.known <= erred]
        slips = (*undone, *planner, *self._refusals(erred), *stalls, *self._holds())
        standing = sorted((slip for slip in slips if slip.stands), key=lambda slip: slip.known)
        firsts: dict[Cause, Diagnosis] = {}
        for slip in standing:
            firsts.setdefault(slip.finding.cause, slip.finding)
        return list(firsts.values()) or [self._last_resort(planner, undone)]

    def _got_over(self, seconds: float) -> bool:
        """The planner was right again, and a stage was finished after that."""
        return any(seconds < right < self._progress for right in self._right)

    def _runs(self) -> Iterator[tuple[int, int, bool]]:
        """Each run of one answer that is all right or all wrong: its start and end among the answers, and which."""
        start = 0
        for (_, right), run in groupby((call.subtask, self._reference.agrees(call)) for _, call in self._answers):
            end = start + len(list(run))
            yield start, end, right
            start = end

    def _in_force(self, index: int) -> float:
        """When that answer reached the policy, at the soonest."""
        if index >= len(self._answers):
            return self._end
        return min(self._end, self._answers[index][1].seconds + self._settings.planner_latency)

    def _wrong_answers(self, stalls: Sequence[_Mistake]) -> Iterator[_Mistake]:
        for start, end, right in self._runs():
            (number, call), until = self._answers[start], self._in_force(end)
            # An answer that the oracle came to give while it was still in force did no harm.
            if right or self._reference.says(call.subtask, call.seconds, until):
                continue
            before, last = self._answers[start - 1][1].subtask if start else "", self._answers[end - 1][1].seconds
            finding, late = self._classify(number, call, before), before == call.subtask  # which was right then
            if (late and end - start <= BRIEF) or (self._timed_out and len(self._answers) - start <= BRIEF):
                continue
            over = self._got_over(last) or (late and any(stall.known > last for stall in stalls))
            yield _Mistake(finding, call.seconds, not over, until - self._in_force(start))

    def _classify(self, number: int, call: Call, before: str) -> Diagnosis:
        reference = self._reference
        due = reference.at(call.seen)
        missing = reference.lacked_by(call)
        said = f"At call {number} the planner answered “{call.subtask}”"
        cause: Cause
        # A planner that had named the due subtask knew where it was, whatever its bank lacked.
        if same_words(before, due.subtask) and same_words(call.subtask, reference.after(due)):
            cause, why = "switched_early", f"{said}, the next step, before “{due.subtask}” was finished."
        elif missing:
            cause, why = "keyframe_missed", f"{said} where “{due.subtask}” was due. {self._why_missing(missing, call)}"
        elif before == call.subtask:
            cause, why = "switched_late", f"{said} again, though “{due.subtask}” was due since {due.seconds:.1f} s."
        elif not call.notes and all(frame >= call.recent[0] for frame in call.keyframes):
            cause = "window_misread"
            why = f"{said} where “{due.subtask}” was due, before there was anything to remember beyond its window."
        else:
            cause = "memory_misread"
            why = f"{said} where “{due.subtask}” was due, though its bank lacked none of the oracle's keyframes."
        if call.notes is not None:
            why += (
                f" Its notes were: {'; '.join(text for text, _, _ in call.notes)}."
                if call.notes
                else " It had no notes."
            )
        if call.held:
            asked = (event.text for event in self._result.events if event.kind == "question")
            question = next((text for text in asked if text != STILL_WATCHING), "")
            cause = "policy_failed" if GIVEN_UP in question else "planner_asked"
            why = _sentence(f"From call {number} the robot waited for the operator: {question}")
        return Diagnosis(
            cause=cause,
            explanation=why,
            seconds=call.seconds,
            call=number,
            answered=call.subtask,
            expected=due.subtask,
            missing=tuple(missing),
        )

    def _why_missing(self, missing: Sequence[int], call: Call) -> str:
        capacity = self._settings.spec.capacity
        if self._settings.memory == "recent":
            return f"The run has no bank, and the oracle keeps {_frames(missing)}."
        if self._settings.memory == "even":
            return f"The run keeps up to {capacity} evenly spaced frames, and the oracle keeps {_frames(missing)}."
        nominated = {
            n for _, earlier in self._answers if earlier.seconds < call.seconds for n, _ in earlier.nominations
        }
        lost = [frame for frame in missing if self._reference.is_near(frame, nominated - set(call.keyframes))]
        never = [frame for frame in missing if frame not in lost]
        full = any(len(earlier.keyframes) >= capacity for _, earlier in self._calls if earlier.seconds <= call.seconds)
        room = f": it was full, at its capacity of {capacity}" if full else ""
        parts = [f"It never nominated {_frames(never)}, which the oracle keeps."] if never else []
        parts += [f"The bank did not hold what it nominated near {_frames(lost)}{room}."] if lost else []
        return " ".join(parts)

    def _outages(self, stalls: Sequence[_Mistake]) -> Iterator[_Mistake]:
        for failed, group in groupby(self._calls, lambda numbered: bool(numbered[1].problem)):
            numbers, calls = zip(*group, strict=True)
            if failed and len(calls) > BRIEF:
                first, last = calls[0].seconds, calls[-1].seconds
                over = self._got_over(last) or any(stall.known - STALL > last for stall in stalls)
                yield _Mistake(_outage(numbers[0], calls), first, not over, last - first)

    def _refusals(self, erred: float) -> Iterator[_Mistake]:
        """A policy is not to blame for what it makes of a wrong subtask."""
        for event in _standing(self._result):
            if event.kind == "policy_problem":
                yield _Mistake(_failed_call(event), event.seconds, stands=event.seconds < erred)

    def _undone(self) -> Iterator[_Mistake]:
        reference = self._reference
        seen = [due for due in reference.due if due.seconds <= self._end]
        for index, (before, due) in enumerate(pairwise(seen), 2):
            if reference.is_repair(due) and not reference.is_repair(before):
                what = "the item left the hand" if due.subtask.startswith("pick up") else "a finished step came undone"
                why = f"During “{before.subtask}” {what}: the oracle asks for “{due.subtask}” again."
                finding = Diagnosis(cause="policy_failed", explanation=why, seconds=due.seconds, expected=due.subtask)
                yield _Mistake(finding, due.seconds, all(map(reference.is_repair, seen[index:])))

    def _stalls(self) -> Iterator[_Mistake]:
        for start, end, right in self._runs():
            subtask = self._answers[start][1].subtask
            since, until = max(self._in_force(start), self._progress), self._in_force(end)
            held = [text for text, first, last in self._held() if min(last, until) - max(first, since) >= STALL / 2]
            if right and subtask not in (WATCH, DONE) and until - since >= STALL and not _SYSTEM_HOLDS & set(held):
                why = f"Rightly told “{subtask}”, the policy finished no stage in {until - since:.0f} s."
                why += f" The robot held: {held[0]}." if held else ""
                finding = Diagnosis(cause="policy_failed", explanation=why, seconds=since, expected=subtask)
                yield _Mistake(finding, since + STALL, stands=True)

    def _held(self) -> Iterator[tuple[str, float, float]]:
        events = [event for event in self._result.events if event.kind in ("hold", "move")]
        for event, until in zip(events, [*(event.seconds for event in events[1:]), self._end], strict=False):
            if event.kind == "hold":
                yield event.text, event.seconds, min(until, self._end)

    def _holds(self) -> Iterator[_Mistake]:
        holds = [hold for hold in self._held() if hold[0] in _SYSTEM_HOLDS and hold[2] > max(hold[1], self._progress)]
        if (seconds := sum(last - first for _, first, last in holds)) >= STALL / 2:
            reason, first, _ = holds[0]
            why = f"The robot held for {seconds:.0f} s after its last stage: {reason}."
            yield _Mistake(Diagnosis(cause="fault", explanation=why, seconds=first), first, stands=True)

    def _last_resort(self, planner: Sequence[_Mistake], undone: Sequence[_Mistake]) -> Diagnosis:
        result = self._result
        if result.assisted:
            why = "The operator stepped in before anything had gone wrong by these rules."
            return Diagnosis(cause="unknown", explanation=why, seconds=self._end)
        if not self._answers:
            return Diagnosis(cause="fault", explanation="No answer came from the planner.", seconds=self._end)
        if self._timed_out and (cost := sum(slip.cost for slip in planner)) >= COSTLY * self._end > 0:
            worst = max(planner, key=lambda slip: slip.cost).finding
            why = f"{worst.explanation} It got over its slips, but they cost {cost:.0f} s and the time ran out."
            return worst.model_copy(update={"explanation": why})
        if self._timed_out and undone:
            first = undone[0].finding
            return first.model_copy(update={"explanation": f"{first.explanation} It was redone, and the time ran out."})
        last = self._answers[-1][1].subtask
        why = f"The planner kept to the oracle, and last said “{last}”. Then: {result.reason}."
        return Diagnosis(cause="policy_failed", explanation=why, seconds=self._end)


def _outage(number: int, calls: Sequence[Call]) -> Diagnosis:
    why = f"From call {number} on, {len(calls)} in a row gave no answer: {calls[0].problem:.300}"
    return Diagnosis(cause="fault", explanation=_sentence(why), seconds=calls[0].seconds, call=number)


def _frames(numbers: Sequence[int], most: int = 6) -> str:
    more = f" and {len(numbers) - most} more" if len(numbers) > most else ""
    return f"frame{'s' * (len(numbers) > 1)} {', '.join(map(str, numbers[:most]))}{more}"


def _sentence(text: str) -> str:
    return text.rstrip(".") + "."
