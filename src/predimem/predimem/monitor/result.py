"""What is known of a finished episode."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Literal

from predimem.core.config import Config

MAX_REPORT_BYTES = 1 << 30

# `cancelled` and `fault` say nothing of the method, and are left out of its score. So is `unjudged`: the planner
# said `done` on a real robot, and nobody has marked the stages.
Outcome = Literal["success", "incomplete", "violation", "timeout", "cancelled", "fault", "unjudged"]
EventKind = Literal[
    "subtask",
    "keyframe",
    "stage",
    "hold",
    "move",
    "pause",
    "resume",
    "correction",
    "release",
    "takeover",
    "handback",
    "pin",
    "drop",
    "planner_problem",
    "policy_problem",
    "instruction",
    "note",
    "note_edit",
    "failed",
    "question",
    "answer",
    "recalled",
    "forgotten",
    "unasked",
]
PROBLEMS = ("planner_problem", "policy_problem")  # a run of failed calls begins; or, with no text, is over
RECALLS = ("recalled", "forgotten", "unasked")  # how a decision that needs an old fact turned out


class Event(Config):
    seconds: float  # since the episode's start
    kind: EventKind
    text: str = ""
    frame: int = -1  # the keyframe, or the newest frame behind a subtask


def is_help(event: Event) -> bool:
    return event.kind in ("correction", "takeover", "pin", "drop", "note_edit", "answer")


def first_problem(events: Iterable[Event]) -> Event | None:
    return next((event for event in events if event.kind in PROBLEMS and event.text), None)


def with_problem(reason: str, events: Sequence[Event]) -> str:
    """An ending's reason, and why a model's call first failed, unless that is the reason."""
    first = first_problem(events)
    if first is None or not reason or reason == first.text:
        return reason
    return f"{reason}; the first failed call, at {first.seconds:.1f} s: {first.text}"


class Decision(Config):
    """One planner call: the newest frame that it saw, and its answer."""

    frame: int
    subtask: str


class EpisodeResult(Config):
    episode: str
    task: str
    seed: int
    instruction: str
    success: bool
    outcome: Outcome
    reason: str
    goal_reached: bool  # success, but for the planner's `done`
    stages: tuple[str, ...]
    finished: int
    seconds: float
    subtasks: tuple[str, ...]  # each change of answer
    keyframes: tuple[int, ...]
    decisions: tuple[Decision, ...]
    events: tuple[Event, ...]
    assisted: bool = False  # the operator corrected the subtask or the bank, or took the arms over
    unaided: int | None = None  # in a trial, the stages that the operator marked as finished before that

    @property
    def scored(self) -> bool:
        return self.outcome not in ("cancelled", "fault", "unjudged")

    @property
    def reached_alone(self) -> bool:
        return self.goal_reached and not self.assisted

    @property
    def recalls(self) -> tuple[bool | None, ...]:
        """Whether each decision that needs an old fact was right. None if the robot did not come to it unaided."""
        helped, found = False, list[bool | None]()
        for event in self.events:
            helped = helped or is_help(event)
            if event.kind in RECALLS:
                found.append(None if helped or event.kind == "unasked" else event.kind == "recalled")
        return tuple(found)

    @property
    def stage_share(self) -> float:
        """Of the stages, those that are known to have been finished before any help."""
        before = takewhile(lambda event: not is_help(event), self.events)
        unaided = sum(event.kind == "stage" for event in before) if self.unaided is None else self.unaided
        alone = min(self.finished, unaided) if self.assisted else self.finished
        return alone / len(self.stages) if self.stages else 0.0

    def abridged(self) -> "EpisodeResult":
        """Without the calls, and with only the events that a score rests on."""
        events = tuple(event for event in self.events if event.kind in ("stage", *RECALLS) or is_help(event))
        return self.model_copy(update={"decisions": (), "events": events})
