"""An episode in words, a line at a time."""

from predimem.core.messages import DONE, WATCH
from predimem.monitor.result import PROBLEMS, EpisodeResult, Event
from predimem.motion.chunk_follower import NO_CHUNK, PAUSED
from predimem.motion.command_source import STILL_LEADERS

SETTLING = 0.1  # seconds; in real time an episode may begin before its first joint state
_ROUTINE_HOLDS = (NO_CHUNK, f"the subtask is {WATCH}", f"the subtask is {DONE}", PAUSED, STILL_LEADERS)


def is_routine(hold: str) -> bool:
    return hold in _ROUTINE_HOLDS


def describe_event(event: Event) -> str:
    """Empty for the stops and starts that every episode has."""
    if event.kind == "move" or (event.kind == "hold" and (is_routine(event.text) or event.seconds < SETTLING)):
        return ""
    if event.kind in PROBLEMS:
        return f"{event.seconds:6.1f} s  {event.kind.removesuffix('_problem'):<8}  {event.text or 'works again'}"
    text = f"frame {event.frame}" if event.kind in ("keyframe", "pin", "drop") else event.text
    return f"{event.seconds:6.1f} s  {event.kind:<8}  {text}".rstrip()


def describe_result(result: EpisodeResult) -> str:
    stages = f"{result.finished} of {len(result.stages)} stages" if result.stages else ""
    keyframes = f"{len(result.keyframes)} keyframes" if result.keyframes or not stages else ""
    counts = ", ".join(filter(None, (stages, keyframes, "with the operator's help" if result.assisted else "")))
    return f"{result.outcome} after {result.seconds:.1f} s: {counts}" + (f"; {result.reason}" if result.reason else "")
