"""The graph's episode in a bag of a plain `ros2 bag record`, which was started before it and stopped after it."""

import contextlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from predimem.core import marks
from predimem.core.messages import Phase
from predimem.core.units import NEVER, SECOND
from predimem.data.importers.bags import decoding
from predimem.data.importers.bags.storage import Record

TOPIC = "/predimem/episode"


@dataclass
class GraphEpisode:
    """Its times are on the graph's clock, as the marks' own stamps are."""

    name: str
    instruction: str
    started: int
    ended: int = NEVER

    def during(self, records: Iterable[Record]) -> Iterator[Record]:
        """A mark may overtake the word that the episode has begun, so those before it come too: see `owns`."""
        begun = False
        for record in records:
            if word := _word(record):
                if begun and (word.episode != self.name or word.phase == Phase.ENDED):
                    return
                begun = word.episode == self.name
            elif begun or record.topic == marks.TOPIC:
                yield record

    def owns(self, mark: marks.Mark) -> bool:
        """Their topic is latched, so a recorder is first sent those of earlier episodes."""
        return self.started <= mark.stamp <= self.ended


def find_episode(records: Iterable[Record], warn: Callable[[str], None]) -> GraphEpisode | None:
    found = None
    for word in filter(None, map(_word, records)):
        if found is None and word.phase != Phase.ENDED:
            found = GraphEpisode(word.episode, word.instruction, _time(word.started))
        elif found and word.episode != found.name:
            warn("it holds several episodes, and only the first is imported; record a bag for each")
            break
        elif found and word.phase == Phase.ENDED:
            found.ended = min(found.ended, _time(word.stamp))
    return found


def _word(record: Record) -> Any:
    if (record.topic, record.type) == (TOPIC, decoding.EPISODE):
        with contextlib.suppress(decoding.BagMessageError):
            return decoding.decode(record)
    return None


def _time(stamp: Any) -> int:
    return int(stamp.sec * SECOND + stamp.nanosec)
