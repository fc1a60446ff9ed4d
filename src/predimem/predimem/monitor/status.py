"""What the monitor says of the graph and its episode, for a person to look at. No model's node listens."""

from typing import Literal

from predimem.config import Config
from predimem.monitor.result import Event

TOPIC = "/predimem/status"  # `GraphStatus` as JSON in a std_msgs/String
MAX_HISTORY = 200  # events
MAX_SUBTASKS = 200


class Setup(Config):
    """All that a console must know of a graph that it did not start."""

    world: Literal["simulation", "emulated", "robot"]
    playback: str = ""  # the episode that the emulated cameras play
    clock: str
    profile: str
    planner: str
    policy: str
    memory: str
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


class GraphStatus(Config):
    version: Literal[1] = 1
    setup: Setup
    waiting: str = ""  # what a goal that has not begun waits for
    episode: EpisodeStatus | None = None  # the one under way, or the last
    history: tuple[Event, ...] = ()  # its newest events, without keyframes and routine holds
    subtasks: tuple[str, ...] = ()  # those to offer for a correction
