"""What a recorder is to do, and what it says of itself."""

from typing import Literal

from predimem.core.config import Config
from predimem.data.robot_task import TeachingTask

STATUS_TOPIC = "/predimem/record/status"  # `Status` as JSON in a std_msgs/String
# Each is a std_srvs/Trigger. `advance` is for one pedal: it starts, marks each subtask, and stops after the last.
REQUESTS = ("start", "stop", "next", "advance", "discard", "restore")


def service(request: str) -> str:
    return f"/predimem/record/{request}"


class Job(Config):
    version: Literal[1] = 1
    out: str
    name: str  # the task's
    task: TeachingTask | None = None  # for the operator's set-up and subtasks
    seed_offset: int | None = None  # an episode's seed is its number plus this
    follows: bool = False  # a bag for each of the graph's episodes, and not from `start` to `stop`
    rollout: bool = False
    follow: str = ""  # the arms' follow mode
    lossless: bool = False
    writer: Literal["builtin", "ros2"] = "builtin"
    pedal: str = ""  # an input device


class Stream(Config):
    name: str
    rate: float  # messages in the last second, on the graph's clock
    expected: float | None = None
    missing: int = 0  # frames, in this episode


class Summary(Config):
    """An episode that has ended."""

    name: str
    seed: int | None
    seconds: float
    frames: dict[str, int]  # by camera
    missing: dict[str, int]
    subtasks: tuple[str, ...]
    size: int  # bytes
    warnings: tuple[str, ...]
    cut_short: str = ""  # why, if nobody stopped it
    discarded: bool = False


class Status(Config):
    version: Literal[1] = 1
    recording: bool
    discarding: bool = False  # the rollout under way will be discarded at its end
    wanted: bool  # the operator has asked for an episode, and whoever sends the graph its goals should send one
    blocker: str  # why no episode can start
    warning: str
    episode: str  # the one under way, or the next
    seed: int | None
    briefing: tuple[str, ...]  # between episodes: how to lay the table for the next
    seconds: float
    subtask: str
    upcoming: str  # the subtask that `next` would mark
    streams: tuple[Stream, ...]
    free: int  # bytes
    minutes_left: float | None  # until the disk is full
    writer: str
    last: Summary | None
