"""What the monitor says of the graph and its episode, for a person to look at. No model's node listens."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from predimem.core.config import Config
from predimem.core.messages import same_words
from predimem.monitor.result import Event
from predimem.monitor.vocabulary import suggest

TOPIC = "predimem/status"  # `GraphStatus` as JSON in a std_msgs/String
MAX_HISTORY = 200  # events
MAX_SUBTASKS = 200
WARN_AT = (120, 30, 10)  # seconds left
SETTLE = 2  # seconds


@dataclass(frozen=True)
class Limit:
    """A deadline that is running."""

    what: str
    seconds: float
    unless: str = ""

    def __str__(self) -> str:
        return f"{self.what} in {max(0, math.ceil(self.seconds))} s" + (self.unless and f" unless {self.unless}")


class GraphSetup(Config):
    """All that a console must know of a graph that it did not start."""

    world: Literal["simulation", "emulated", "robot"]
    playback: str = ""  # the episode that the emulated cameras play
    clock: str
    profile: str
    planner: str
    policy: str
    memory: str
    memory_period: float = 0.0
    recorded: bool = False  # a recorder belongs to the graph
    teleoperate: bool
    direct: bool  # leaders command their followers themselves, so nothing here can stop the arms
    cameras: dict[str, str]  # each one's topic


class EpisodeStatus(Config):
    episode: str
    task: str
    seed: int
    instruction: str
    time_limit: float | None = None  # if the goal gave one
    phase: Literal["running", "paused", "ended"]
    seconds: float
    planned: str  # the planner's newest subtask
    correction: str
    hold: str  # why the robot holds, or the episode is paused
    routine: bool  # that is no sign of trouble
    stages: tuple[str, ...]
    finished: int
    assisted: bool
    outcome: str  # once it has ended
    reason: str
    keyframes: tuple[int, ...] = ()  # the result's bank, once it has ended
    edits: dict[int, str] = Field(default_factory=dict)  # and in it, each frame's `pin` or `drop`


class GraphStatus(Config):
    version: Literal[1] = 1
    setup: GraphSetup
    waiting: str = ""  # what a goal that has not begun waits for
    limits: tuple[Limit, ...] = ()  # of those that run, the soonest of each kind
    episode: EpisodeStatus | None = None  # the one under way, or the last
    history: tuple[Event, ...] = ()  # its newest events, without keyframes and routine holds
    subtasks: tuple[str, ...] = ()  # those to offer for a correction
    checks_subtasks: bool = True  # one that the policy cannot read is refused

    def doubt(self, correction: str) -> str:
        """What to ask the operator about before a correction is sent, if it may be a slip that nothing would refuse."""
        text = " ".join(correction.split())
        if self.checks_subtasks or not text or any(same_words(text, subtask) for subtask in self.subtasks):
            return ""
        return f"“{text}” is not a known subtask; {suggest(text, self.subtasks) or 'the policy may not understand it.'}"


class LimitWarnings:
    """For a terminal, which cannot count down. A limit that ends within a moment is only the graph settling."""

    def __init__(self) -> None:
        self._running: dict[str, tuple[float, float]] = {}  # what was left when each was first seen, and last told

    def due(self, limits: Sequence[Limit]) -> list[Limit]:
        before, self._running, due = self._running, {}, []
        for limit in limits:
            first, told = before.get(limit.what, (limit.seconds, math.inf))
            if limit.seconds > told + SETTLE:  # it has begun anew
                first, told = limit.seconds, math.inf
            if first - limit.seconds >= SETTLE and any(limit.seconds <= mark < told for mark in WARN_AT):
                told = limit.seconds
                due.append(limit)
            self._running[limit.what] = max(first, limit.seconds), told
        return due
