"""An episode's progress and result, as the RunTask action carries them."""

from collections.abc import Iterable

from predimem.core.errors import InputError
from predimem.core.units import to_seconds
from predimem.monitor.monitor import EpisodeRun
from predimem.monitor.result import Decision, EpisodeResult, Event, is_help
from predimem_interfaces import msg as ros
from predimem_interfaces.action import RunTask

REFUSED = "refused"  # the outcome of a goal that cannot be run

_COPIED = ("outcome", "reason", "success", "goal_reached", "episode", "instruction", "seconds", "finished")


def _events_to_ros(events: Iterable[Event]) -> list[ros.Event]:
    return [ros.Event(**event.model_dump()) for event in events]


def events_from_ros(events: Iterable[ros.Event]) -> tuple[Event, ...]:
    return tuple(Event(seconds=e.seconds, kind=e.kind, text=e.text, frame=e.frame) for e in events)


def feedback_to_ros(run: EpisodeRun, now: int, first_event: int) -> RunTask.Feedback:
    return RunTask.Feedback(
        episode=run.goal.episode,
        instruction=run.instruction,
        seconds=to_seconds(now - run.started),
        subtask=run.subtask,
        stages=list(run.progress.stages),
        finished=run.progress.finished,
        keyframes=run.keyframes,
        first_event=first_event,
        events=_events_to_ros(run.events[first_event:]),
    )


def result_to_ros(result: EpisodeResult) -> RunTask.Result:
    return RunTask.Result(
        **{key: getattr(result, key) for key in _COPIED},
        stages=list(result.stages),
        subtasks=list(result.subtasks),
        keyframes=result.keyframes,
        decisions=[ros.Decision(**decision.model_dump()) for decision in result.decisions],
        events=_events_to_ros(result.events),
    )


def result_from_ros(goal: RunTask.Goal, result: RunTask.Result) -> EpisodeResult:
    """Raises `InputError` for a refused goal, which has no episode."""
    if result.outcome == REFUSED:
        raise InputError(result.reason)
    return EpisodeResult(
        task=goal.task,
        seed=goal.seed,
        **{key: getattr(result, key) for key in _COPIED},
        stages=tuple(result.stages),
        subtasks=tuple(result.subtasks),
        keyframes=tuple(result.keyframes),
        decisions=tuple(Decision(frame=decision.frame, subtask=decision.subtask) for decision in result.decisions),
        events=(events := events_from_ros(result.events)),
        assisted=any(map(is_help, events)),
    )
