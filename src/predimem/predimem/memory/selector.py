"""What every kind of memory does with nominations, and which one a kind uses."""

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from predimem.core.messages import Frame
from predimem.core.protocols import Nomination
from predimem.core.settings import MemoryKind, MemorySpec
from predimem.memory.even import EvenSelector
from predimem.memory.events import EventSelector
from predimem.memory.notebook import NewestSelector
from predimem.memory.votes import VoteSelector


class KeyframeSelector(Protocol):
    """Turns nominations into keyframes. It knows frames by its keys, which skip pauses, and not by their numbers."""

    kept: dict[int, Frame]  # oldest first
    confidence: dict[int, float]
    forgotten: int  # keyframes that were evicted although no neighbour showed the same

    def update(self, shown: Mapping[int, Frame], nominations: Sequence[Nomination]) -> None:
        """`shown` ends with the window that the planner has just read. Both are oldest first."""

    def save(self) -> list[Any]:
        """A copy of all that `update` changes."""

    def load(self, state: list[Any]) -> None: ...


def selector_of(spec: MemorySpec, kind: MemoryKind) -> KeyframeSelector:
    if kind == "notes":
        return NewestSelector(spec)
    if kind in ("votes", "memer"):
        return VoteSelector(spec, upper=kind == "votes")
    return EvenSelector(spec) if kind == "even" else EventSelector(spec, oldest_first=kind == "fifo")
