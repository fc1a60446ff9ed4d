"""What the memory says of itself, for a person to look at."""

from dataclasses import dataclass
from typing import Literal

from predimem.core.config import Config

TOPIC = "/predimem/memory/status"  # `MemoryStatus` as JSON in a std_msgs/String
MAX_PICTURES = 8  # in one request


@dataclass(frozen=True)
class Still:
    number: int
    seconds: float  # since the episode's start
    confidence: float | None = None  # the planner's, if it nominated this frame
    edit: Literal["", "pinned", "dropped"] = ""


class MemoryStatus(Config):
    version: Literal[1] = 1
    episode: str
    editable: bool  # the episode is under way, and this kind of memory has a bank
    cameras: tuple[str, ...]
    capacity: int
    backlog: int  # frames that the planner has yet to read
    recent: tuple[Still, ...]  # the last window that it did read
    bank: tuple[Still, ...]  # the keyframes, and among them those that were dropped
