"""What a recorder is to do, and what it says of itself."""

from typing import Literal

from predimem.core.config import Config
from predimem.data.robot_task import TeachingTask

STATUS_TOPIC = "predimem/record/status"  # `RecorderStatus` as JSON in a std_msgs/String
# Each is a std_srvs/Trigger. `advance` is for one pedal: it starts, marks each subtask, and stops after the last.
REQUESTS = ("start", "stop", "next", "advance", "failed", "discard", "restore")
READY = "ready to record"


def service(request: str) -> str:
    return f"predimem/record/{request}"


class RecorderJob(Config):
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


class StreamStatus(Config):
    name: str
    rate: float  # messages in the last second, on the graph's clock
    expected: float | None = None
    missing: int = 0  # frames, in this episode


class RecordingSummary(Config):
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


class RecorderStatus(Config):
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
    streams: tuple[StreamStatus, ...]
    free: int  # bytes
    minutes_left: float | None  # until the disk is full
    writer: str
    last: RecordingSummary | None


def describe_size(size: float) -> str:
    return f"{size / 2**30:.1f} GiB" if size >= 2**30 else f"{size / 2**20:.1f} MiB"


def describe_summary(summary: RecordingSummary) -> list[str]:
    frames = ", ".join(map(str, summary.frames.values()))
    lines = [f"{summary.name}: {summary.seconds:.1f} s, frames {frames}, {describe_size(summary.size)}"]
    lines += [f"  cut short: {summary.cut_short}"] if summary.cut_short else []
    return lines + [f"  warning: {warning}" for warning in summary.warnings]


def describe_status(status: RecorderStatus) -> list[str]:
    if status.recording:
        state = f"RECORDING {status.episode}, {status.seconds:.0f} s"
        state += f": {status.subtask}" if status.subtask else ""
        state += f" (next: {status.upcoming})" if status.upcoming else ""
        state += "; it will be discarded when it ends" if status.discarding else ""
    else:
        state = f"not ready to record: {status.blocker}" if status.blocker else f"{READY} {status.episode}"
    rates = ", ".join(_stream(stream) for stream in status.streams if stream.expected or stream.rate)
    disk = f"{describe_size(status.free)} free"
    disk += "" if status.minutes_left is None else f", enough for {status.minutes_left:.0f} min"
    return [state, f"{rates}; {disk}", *filter(None, [status.warning])]


def _stream(stream: StreamStatus) -> str:
    return f"{stream.name} {stream.rate:.0f} Hz" + (f" ({stream.missing} missing)" if stream.missing else "")
