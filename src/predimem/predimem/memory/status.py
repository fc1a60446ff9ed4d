"""What the memory says of itself, for a person to look at."""

from dataclasses import dataclass
from typing import Literal

from predimem.core.config import Config

TOPIC = "predimem/memory/status"  # `MemoryStatus` as JSON in a std_msgs/String
MAX_PICTURES = 8  # in one request
NOTE_PICTURE = "note:"  # before a note's key, in place of a camera's name


@dataclass(frozen=True)
class Still:
    number: int
    seconds: float  # since the episode's start
    confidence: float | None = None  # the planner's, if it nominated this frame
    edit: Literal["", "pinned", "dropped"] = ""


@dataclass(frozen=True)
class NoteStatus:
    key: str
    value: str
    by: Literal["planner", "operator"]
    written: str  # in ISO 8601, if known
    picture: int | None  # changes with its picture, if it has one


class MemoryStatus(Config):
    version: Literal[1] = 1
    episode: str
    editable: bool  # the episode is under way, and this kind of memory has a bank
    cameras: tuple[str, ...]
    capacity: int
    backlog: int  # frames that the planner has yet to read
    recent: tuple[Still, ...]  # the last window that it did read
    bank: tuple[Still, ...]  # the keyframes, and among them those that were dropped
    notes: tuple[NoteStatus, ...] | None = None  # oldest first; None if this kind of memory has none
    name: str = ""  # of the named memory, whose notes can also be edited between episodes
    question: str = ""  # why the robot holds until the operator answers, if it does
