"""The `memory_bank` node's component."""

import contextlib
import math
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from predimem.errors import InputError, PrediMemError, RefusedError
from predimem.memory.bank import MAX_BACKLOG, MemoryBank
from predimem.memory.journal import Commit, Edit, JournalWriter, Record, journal_path, read_journal, replay
from predimem.memory.status import MemoryStatus, Still
from predimem.messages import Bank, Episode, Frame, Message
from predimem.protocols import Nomination
from predimem.runtime.component import Component, EpisodeTracker
from predimem.settings import Settings
from predimem.units import Image, to_seconds

# A restarted node is sent this many past frames again, which covers the time that it was away.
FRAME_HISTORY = 64
EPISODE_OVER = "a later episode has begun"  # unlike any other refusal, asking again cannot help
_NOTHING: tuple[tuple[int, ...], ...] = ((), (), ())


class MemoryUnavailableError(PrediMemError):
    """The memory service did not answer, or holds another episode."""


@dataclass(frozen=True)
class MemoryView:
    """`recent` is empty when there is nothing new. `frames` has only those that the reader lacks."""

    keyframes: tuple[int, ...] = ()
    recent: tuple[int, ...] = ()
    frames: tuple[Frame, ...] = ()


class Memory(Protocol):
    """The two services. Both raise `MemoryUnavailableError`."""

    def read(self, episode: str, have: Collection[int]) -> MemoryView: ...

    def commit(self, episode: str, seen: int, nominations: Sequence[Nomination]) -> None: ...


class MemoryService(Component):
    """Args:
    recall: How many frames the operator can still pin once they have left the window.
    """

    inputs = (Episode, Frame)

    def __init__(self, settings: Settings, journals: Path | None = None, recall: int = 0) -> None:
        super().__init__()
        self._recall = recall
        self._settings = settings
        self._journals = journals
        self._journal: JournalWriter | None = None
        self._episode = EpisodeTracker()
        self._early: deque[Frame] = deque(maxlen=FRAME_HISTORY)  # frames that overtook their episode
        self._bank = MemoryBank(settings.spec)
        self._announced = _NOTHING
        self._nominated: dict[int, float] = {}  # of the frames in the last window
        self._opened: deque[str] = deque(maxlen=16)

    def receive(self, message: Message, now: int) -> None:
        if isinstance(message, Episode):
            if self._episode.update(message, now):
                self._open(message.episode)
        elif isinstance(message, Frame):
            if self._episode.owns(message.episode):
                self._add(message)
            else:
                self._early.append(message)

    def step(self, now: int) -> list[Message]:
        bank = self._bank
        keyframes, pinned, dropped = content = tuple(bank.keyframes), tuple(bank.pinned), tuple(bank.dropped)
        if self._episode.current is None or content == self._announced:
            return []
        self._announced = content
        # Vote clustering can empty the bank again.
        stamp = bank.frame(keyframes[-1] if keyframes else bank.newest).stamp
        return [Bank(self._episode.current.episode, stamp, keyframes, pinned, dropped)]

    def read(self, episode: str, have: Collection[int]) -> MemoryView:
        self._require(episode)
        window = self._bank.window()
        if window is None:
            return MemoryView(tuple(self._bank.keyframes))
        lacking = sorted({*window.keyframes, *window.recent}.difference(have))
        self.counters["frames_sent"] += len(lacking)
        return MemoryView(window.keyframes, window.recent, tuple(map(self._bank.frame, lacking)))

    def commit(self, episode: str, seen: int, nominations: Sequence[Nomination]) -> None:
        self._require(episode)
        self._bank.commit(seen, nominations)
        self._write(Commit(seen, tuple(nominations)))
        nominated = self._nominated | {nomination.frame: nomination.confidence for nomination in nominations}
        self._nominated = {f.number: nominated[f.number] for f in self._bank.recent if f.number in nominated}
        if self._bank.forgotten:
            self.warning = (
                f"the bank is at its limit of {len(self._bank.keyframes)} keyframes, and has lost "
                f"{self._bank.forgotten} that no other showed"
            )

    def edit(self, episode: str, frame: int, *, pin: bool) -> None:
        """The operator's. The planner sees the change from its next call on. Raises `RefusedError`."""
        if not (self._episode.open and self._episode.owns(episode)):
            raise RefusedError("that episode is not running")
        if self._bank.edit(frame, pin=pin):
            self._write(Edit(frame, pin))

    def picture(self, episode: str, number: int, camera: str) -> Image | None:
        frame = self._bank.find(number) if self._episode.owns(episode) else None
        return frame.images.get(camera) if frame else None

    def status(self) -> MemoryStatus | None:
        bank, episode = self._bank, self._episode.current
        if episode is None:
            return None
        confidences, recent = self._nominated | bank.confidence, bank.recent

        def still(frame: Frame) -> Still:
            number, confidence = frame.number, confidences.get(frame.number, math.nan)
            return Still(
                number,
                round(to_seconds(frame.stamp - episode.started), 2),
                round(confidence, 3) if math.isfinite(confidence) else None,
                "pinned" if number in bank.pinned else "dropped" if number in bank.dropped else "",
            )

        return MemoryStatus(
            episode=episode.episode,
            editable=bank.keeps and self._episode.open is not None,
            cameras=tuple(recent[-1].images) if recent else (),
            capacity=self._settings.spec.capacity if bank.keeps else 0,
            backlog=bank.backlog,
            recent=tuple(map(still, recent)),
            bank=tuple(still(bank.frame(number)) for number in sorted([*bank.keyframes, *bank.dropped])),
        )

    def close(self) -> None:
        if self._journal:
            with contextlib.suppress(OSError):  # a full disk was reported when the write failed
                self._journal.close()
        self._journal = None

    def _require(self, episode: str) -> None:
        if not self._episode.owns(episode):
            self.counters["foreign_requests"] += 1
            unknown = f"memory_bank does not hold the episode {episode}"
            raise MemoryUnavailableError(EPISODE_OVER if episode in self._opened else unknown)

    def _open(self, episode: str) -> None:
        self.close()
        self._opened.append(episode)
        self._bank = MemoryBank(self._settings.spec, self._settings.memory, self._recall)
        self._announced, self._nominated, self.warning = _NOTHING, {}, ""
        if self._journals:
            try:
                self._resume(journal_path(self._journals, episode))
            except (OSError, InputError) as error:
                self._lose_journal(error)
        for frame in self._early:
            if frame.episode == episode:
                self._add(frame)
        self._early.clear()

    def _resume(self, path: Path) -> None:
        if path.exists():
            self.counters["resumed"] += 1
            for record in read_journal(path):
                replay(self._bank, record)
        self._journal = JournalWriter(path)

    def _add(self, frame: Frame) -> None:
        previous = self._bank.newest
        if self._bank.add(frame):
            self.counters["frames"] += 1
            self.counters["frames_missed"] += frame.number - previous - 1
            self._write(frame)
        elif frame.number > previous:
            self.counters["frames_refused"] += 1
            self.warning = f"the planner is {MAX_BACKLOG} frames behind, and new frames are refused"

    def _write(self, record: Record) -> None:
        if self._journal:
            try:
                self._journal.append(record)
            except OSError as error:
                self._lose_journal(error)

    def _lose_journal(self, error: Exception) -> None:
        self.close()
        self.counters["journal_errors"] += 1
        self.warning = f"the journal cannot be written, so this episode would not survive a restart: {error}"
