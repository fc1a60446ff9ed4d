"""How an episode is run: the memory's shape and the models' pace."""

from typing import Literal

from pydantic import Field

from predimem.core.config import Config, validate
from predimem.core.units import to_ns

MAX_KEYFRAMES = 512
MAX_KEYFRAMES_WITH_NOTES = 64
# Our bank; notes and the newest keyframes; no bank; vote clustering, as the released PrediMem checkpoint and as MemER
# have it; our bank with oldest-first eviction; and evenly spaced frames.
MemoryKind = Literal["keyframes", "notes", "recent", "votes", "memer", "fifo", "even"]


class MemorySpec(Config):
    """What a planner was trained to read. A checkpoint names it."""

    period: float = Field(default=0.2, ge=0.01, le=10)  # seconds between frames
    window: int = Field(default=5, ge=1, le=9)  # frames in Mrec
    merge: float = Field(default=0.4, ge=0, le=60)  # a nomination this many seconds after a keyframe is the same event
    vote_gap: int = Field(default=6, ge=0, le=1000)  # with vote clustering, votes this many frames apart are one event
    capacity: int = Field(default=MAX_KEYFRAMES, ge=1, le=MAX_KEYFRAMES)  # frames in Mkey

    def capped(self, capacity: int | None) -> "MemorySpec":
        return self.model_copy(update={"capacity": min(self.capacity, capacity or MAX_KEYFRAMES)})

    def under(self, kind: MemoryKind) -> "MemorySpec":
        return self.capped(MAX_KEYFRAMES_WITH_NOTES if kind == "notes" else None)

    @property
    def merge_frames(self) -> int:
        return to_ns(self.merge) // to_ns(self.period)


class Settings(Config):
    memory: MemoryKind = "keyframes"
    spec: MemorySpec = MemorySpec()
    # Lockstep charges each call this many seconds; in real time it is the least time between calls.
    planner_latency: float = Field(default=0.94, ge=0.01, le=60)
    policy_latency: float = Field(default=0.29, ge=0.01, le=60)


def memory_kind(asked: str | None, name: str = "") -> MemoryKind | None:
    """As the user gave it; None leaves it to the planner. A named memory is one of notes."""
    asked = asked or ("notes" if name else None)
    return validate(Settings, {"memory": asked}, "the options").memory if asked else None
