"""What the monitor says of the graph and its episode, for a person to look at. No model's node listens."""

import math
from dataclasses import dataclass
from typing import Literal

from pydantic import Field

from predimem.core.config import Config
from predimem.monitor.result import Event

TOPIC = "/predimem/status"  # `GraphStatus` as JSON in a std_msgs/String
MAX_HISTORY = 200  # events
MAX_SUBTASKS = 200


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
    limits: tuple[str, ...] = ()  # of the `Limit`s that run, the soonest of each kind
    episode: EpisodeStatus | None = None  # the one under way, or the last
    history: tuple[Event, ...] = ()  # its newest events, without keyframes and routine holds
    subtasks: tuple[str, ...] = ()  # those to offer for a correction
