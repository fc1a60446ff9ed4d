"""What a recording says beside its signals. Each mark is JSON in a `std_msgs/String`, which any bag tool can show."""

from typing import Any, Literal

from pydantic import RootModel

from predimem.core.config import Config
from predimem.core.firmware import Firmware

TOPIC = "/predimem/marks"


class Mark(Config):
    version: Literal[1] = 1
    stamp: int  # nanoseconds, on the clock that stamps the images


class Begin(Mark):
    """The first mark of a bag. Its stamp is where the memory grid starts."""

    kind: Literal["begin"] = "begin"
    task: str
    instruction: str
    profile: dict[str, Any]  # all of it, so that the bag needs no other file
    rollout: bool = False
    seed: int | None = None
    follow: str = ""  # how the arms followed their targets: smoothed or high; empty in simulation
    firmware: tuple[Firmware, ...] = ()  # each arm's, as it told the driver or else as the profile has it


class SubtaskMark(Mark):
    """The subtask that is due from now on. A `correction` lasts until the next mark by the planner."""

    kind: Literal["subtask"] = "subtask"
    subtask: str
    by: Literal["operator", "planner", "correction"] = "operator"


class Takeover(Mark):
    kind: Literal["takeover"] = "takeover"
    active: bool


class Failure(Mark):
    """The operator says that the attempt at the subtask has just failed."""

    kind: Literal["failure"] = "failure"


class End(Mark):
    """A bag without it was cut short."""

    kind: Literal["end"] = "end"


class AnyMark(RootModel[Begin | SubtaskMark | Takeover | Failure | End]):
    """Reads a mark of any kind."""
