"""The `memory_bank` node's component."""

import math
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from predimem.core.component import Component, EpisodeTracker
from predimem.core.errors import PrediMemError, RefusedError
from predimem.core.messages import WATCH, Bank, Episode, Frame, Message, Phase, Subtask
from predimem.core.protocols import Nomination
from predimem.core.settings import Settings
from predimem.core.units import Image, to_seconds
from predimem.memory.bank import MAX_BACKLOG, MemoryBank
from predimem.memory.bank_journal import BankJournal
from predimem.memory.journal import Commit, DamagedJournalError, Decided, Edit, Record, Stop, replay
from predimem.memory.status import MemoryStatus, Still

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
    pauses: False for a benchmark's world, which never pauses, and whose own code shows the planner every frame.
    """

    inputs = (Episode, Frame, Subtask)

    def __init__(
        self, settings: Settings, journals: Path | None = None, recall: int = 0, *, pauses: bool = True
    ) -> None:
        super().__init__()
        self._recall, self._pauses = recall, pauses
        self._settings = settings
        self._journals = journals
        self._journal: BankJournal | None = None
        self._episode = EpisodeTracker()
        self._early: deque[Frame] = deque(maxlen=FRAME_HISTORY)  # frames that overtook their episode
        self.bank = MemoryBank(settings.spec)
        self._announced = _NOTHING
        self._nominated: dict[int, float] = {}  # of the frames in the last window
        self._opened: deque[str] = deque(maxlen=16)
        self._rejoining = self._unread = False  # since a restart, no frame has come; the planner has not read
        self._lost = ""  # why the bank cannot be rebuilt
        self._full = ""

    @property
    def fault(self) -> str:
        """Why the episode cannot go on, if it cannot."""
        return f"memory_bank cannot rebuild its bank: {self._lost}" if self._lost and self._episode.open else ""

    def receive(self, message: Message, now: int) -> None:
        if isinstance(message, Episode):
            if self._episode.update(message, now):
                self._open(message)
            self._hear(message)
            for frame in [frame for frame in self._early if frame.episode == message.episode]:
                self._early.remove(frame)
                self._add(frame)
        elif isinstance(message, Subtask):
            if self._pauses and self._episode.owns(message.episode):
                self._apply(Decided(message.frame, message.text))
        elif isinstance(message, Frame):
            if self._episode.owns(message.episode):
                self._add(message)
            else:
                self._early.append(message)

    def step(self, now: int) -> list[Message]:
        bank = self.bank
        keyframes, pinned, dropped = content = tuple(bank.keyframes), tuple(bank.pinned), tuple(bank.dropped)
        if self._episode.current is None or self._lost or content == self._announced:
            return []
        self._announced = content
        # Vote clustering can empty the bank again.
        stamp = bank.frame(keyframes[-1]).stamp if keyframes else now
        return [Bank(self._episode.current.episode, stamp, keyframes, pinned, dropped)]

    def read(self, episode: str, have: Collection[int]) -> MemoryView:
        self._require(episode)
        window, self._unread = self.bank.window(), False
        if window is None:
            return MemoryView(tuple(self.bank.keyframes))
        lacking = sorted({*window.keyframes, *window.recent}.difference(have))
        self.counters["frames_sent"] += len(lacking)
        return MemoryView(window.keyframes, window.recent, tuple(map(self.bank.frame, lacking)))

    def commit(self, episode: str, seen: int, nominations: Sequence[Nomination]) -> None:
        self._require(episode)
        if self._unread and seen > (window.recent[-1] if (window := self.bank.window()) else self.bank.seen):
            return  # the journal lacks the calls before this one, so the planner must make them again
        self._apply(Commit(seen, tuple(nominations)))
        nominated = self._nominated | {nomination.frame: nomination.confidence for nomination in nominations}
        self._nominated = {f.number: nominated[f.number] for f in self.bank.recent if f.number in nominated}
        if self.bank.forgotten:
            self._full = (
                f"the bank is at its limit of {len(self.bank.keyframes)} keyframes, and has lost "
                f"{self.bank.forgotten} that no other showed"
            )
            self._report()

    def edit(self, episode: str, frame: int, *, pin: bool) -> None:
        """The operator's. The planner sees the change from its next call on. Raises `RefusedError`."""
        if not (self._episode.open and self._episode.owns(episode)):
            raise RefusedError("that episode is not running")
        if self.bank.edit(frame, pin=pin):
            self._write(Edit(frame, pin))

    def picture(self, episode: str, number: int, camera: str) -> Image | None:
        frame = self.bank.find(number) if self._episode.owns(episode) else None
        return frame.images.get(camera) if frame else None

    def status(self) -> MemoryStatus | None:
        bank, episode = self.bank, self._episode.current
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
            self._journal.close()
        self._journal = None

    def _require(self, episode: str) -> None:
        if not self._episode.owns(episode):
            self.counters["foreign_requests"] += 1
            unknown = f"memory_bank does not hold the episode {episode}"
            raise MemoryUnavailableError(EPISODE_OVER if episode in self._opened else unknown)
        if self.fault:
            raise MemoryUnavailableError(self.fault)

    def _open(self, episode: Episode) -> None:
        self.close()
        self._opened.append(episode.episode)
        self.bank = MemoryBank(self._settings.spec, self._settings.memory, self._recall)
        self._announced, self._nominated, self._lost, self._full = _NOTHING, {}, "", ""
        self._rejoining = self._unread = False
        if self._journals:
            try:
                self._journal = BankJournal(self._journals, episode.episode, self.bank)
            except DamagedJournalError as error:
                self._lost = str(error)
            resumed = self._journal is not None and self._journal.resumed
            if resumed:
                self.counters["resumed"] += 1
            # With nothing in the journal, only the episode's age tells a restart from a camera that was late.
            age = to_seconds(episode.stamp - episode.started)
            self._rejoining = resumed or age > FRAME_HISTORY * self._settings.spec.period / 2
            self._unread = self._rejoining or age > 0
        self._report()

    def _hear(self, episode: Episode) -> None:
        stopped = self._pauses and (episode.phase == Phase.PAUSED or episode.correction == WATCH)
        if stopped != self.bank.stopped:
            self._apply(Stop(stopped))
        if self._journal and episode.phase == Phase.ENDED:
            self._journal.retry()

    def _add(self, frame: Frame) -> None:
        previous = self.bank.newest
        if self._rejoining and frame.number > previous + 1:
            self._lost = self._lost or (
                f"frames {previous + 1} to {frame.number - 1} are neither in its journal nor were sent again; "
                "the disk was full, or the node was away for too long"
            )
        self._rejoining = False
        if self._lost:
            return
        if self.bank.add(frame):
            self.counters["frames"] += 1
            self.counters["frames_missed"] += frame.number - previous - 1
            self._write(frame)
        elif frame.number > previous:
            self.counters["frames_refused"] += 1
            self._full = f"the planner is {MAX_BACKLOG} frames behind, and new frames are refused"
            self._report()

    def _apply(self, record: Record) -> None:
        replay(self.bank, record)
        self._write(record)

    def _write(self, record: Record) -> None:
        if self._journal and not self._lost:
            errors = self._journal.errors
            self._journal.write(record)
            if self._journal.errors > errors:
                self.counters["journal_errors"] += 1
        self._report()

    def _report(self) -> None:
        self.warning = "; ".join(filter(None, [self._full, self._journal.warning if self._journal else ""]))
