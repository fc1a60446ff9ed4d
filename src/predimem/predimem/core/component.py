"""The base of everything that a node hosts."""

import abc
from collections import Counter
from typing import ClassVar

from predimem.core.messages import Episode, Message, Phase
from predimem.core.units import NEVER


class Component(abc.ABC):
    """Takes messages and the time, and gives messages. It owns no clock, thread or socket.

    A host calls `receive` for each input, and `step` after new inputs and whenever `wake` has come.
    """

    inputs: ClassVar[tuple[type, ...]] = ()

    def __init__(self) -> None:
        self.counters: Counter[str] = Counter()  # for /diagnostics
        self.warning = ""  # what is wrong now, if anything

    @abc.abstractmethod
    def receive(self, message: Message, now: int) -> None: ...

    @abc.abstractmethod
    def step(self, now: int) -> list[Message]: ...

    @property
    def wake(self) -> int:
        """When `step` is next needed even if nothing arrives."""
        return NEVER


class EpisodeTracker:
    """The newest word from the monitor."""

    def __init__(self) -> None:
        self.current: Episode | None = None
        self.heard = -NEVER

    def update(self, message: Episode, now: int) -> bool:
        """Returns whether the message opens a new episode."""
        new = not self.owns(message.episode)
        self.current, self.heard = message, now
        return new

    def owns(self, episode: str) -> bool:
        return self.current is not None and self.current.episode == episode

    @property
    def open(self) -> Episode | None:
        """The episode, unless it has ended."""
        return self.current if self.current and self.current.phase != Phase.ENDED else None
