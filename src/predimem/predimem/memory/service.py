"""The `memory_bank` node's component."""

import math
import zlib
from collections import deque
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol

from predimem.core.component import Component, EpisodeTracker
from predimem.core.errors import InputError, PrediMemError, RefusedError, explain
from predimem.core.images import encode_preview
from predimem.core.messages import STILL_WATCHING, WATCH, Bank, Episode, Frame, Message, Phase, Subtask
from predimem.core.notes import MAX_NOTES, NotesView, NoteUpdate
from predimem.core.protocols import Doubt, Nomination
from predimem.core.settings import MemoryKind, Settings
from predimem.core.units import to_seconds
from predimem.memory.bank import MemoryBank
from predimem.memory.bank_journal import BankJournal
from predimem.memory.journal import (
    Commit,
    DamagedJournalError,
    Decided,
    Edit,
    GoOn,
    Instructed,
    NoteEdit,
    Record,
    Stop,
    replay,
)
from predimem.memory.named import NamedMemory, StoredNote
from predimem.memory.note_store import NoteStore
from predimem.memory.status import NOTE_PICTURE, MemoryStatus, NoteStatus, Still
from predimem.memory.stream import MAX_BACKLOG

# A restarted node is sent this many past frames again, which covers the time that it was away.
FRAME_HISTORY = 64
EPISODE_OVER = "a later episode has begun"  # unlike any other refusal, asking again cannot help
_NOTHING: tuple[object, ...] = ((), (), (), (), 0, "")


class MemoryUnavailableError(PrediMemError):
    """The memory service did not answer, or holds another episode."""


@dataclass(frozen=True)
class MemoryView:
    """`recent` is empty when there is nothing new. `frames` has only those that the reader lacks."""

    keyframes: tuple[int, ...] = ()
    recent: tuple[int, ...] = ()
    frames: tuple[Frame, ...] = ()
    notes: NotesView | None = None
    # As in a `Query`.
    question: str = ""
    waived: tuple[str, ...] = ()
    answered: int = -1


class Memory(Protocol):
    """The two services. Both raise `MemoryUnavailableError`."""

    def read(self, episode: str, have: Collection[int]) -> MemoryView: ...

    def commit(
        self,
        episode: str,
        seen: int,
        nominations: Sequence[Nomination],
        update: NoteUpdate | None = None,
        doubt: Doubt | None = None,
    ) -> None: ...


def named_memory(name: str, kind: MemoryKind) -> NamedMemory | None:
    """Raises `InputError` for one that cannot be used."""
    if not name:
        return None
    if kind != "notes":
        raise InputError(f"a named memory keeps notes, and the memory {kind} has none; run with --memory notes")
    (named := NamedMemory(name)).read()
    return named


class MemoryService(Component):
    """Args:
    recall: How many frames the operator can still pin once they have left the window.
    pauses: False for a benchmark's world, which never pauses, and whose own code shows the planner every frame.
    name: Of a memory that carries the notes from one episode to the next.
    """

    inputs = (Episode, Frame, Subtask)

    def __init__(
        self, settings: Settings, journals: Path | None = None, recall: int = 0, *, pauses: bool = True, name: str = ""
    ) -> None:
        super().__init__()
        self._recall, self._pauses = recall, pauses
        self._settings = settings
        self._journals = journals
        self._store = NoteStore(named_memory(name, settings.memory))
        self._journal: BankJournal | None = None
        self._episode = EpisodeTracker()
        self._early: deque[Frame] = deque(maxlen=FRAME_HISTORY)  # frames that overtook their episode
        self.bank = MemoryBank(settings.spec, settings.memory)
        self._announced = _NOTHING
        self._nominated: dict[int, float] = {}  # of the frames in the last window
        self._opened: deque[str] = deque(maxlen=16)
        self._rejoining = self._unread = False  # since a restart, no frame has come; the planner has not read
        self._lost = ""  # why the bank cannot be rebuilt
        self._full = ""
        self._held = False  # the `watch` that stands is a doubt's

    @property
    def fault(self) -> str:
        """Why the episode cannot go on, if it cannot."""
        return f"memory_bank cannot rebuild its bank: {self._lost}" if self._lost and self._episode.open else ""

    @property
    def notes(self) -> tuple[StoredNote, ...]:
        self._fetch_notes()
        return tuple(self._store.notes.values())

    @property
    def question(self) -> str:
        episode = self._episode.open
        unattended = episode is not None and episode.phase == Phase.RUNNING and not episode.correction
        return self._holding or (STILL_WATCHING if unattended and self.bank.stuck else "")

    @property
    def _holding(self) -> str:
        return self.bank.question if self._episode.open else ""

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
                self._decide(message)
        elif isinstance(message, Frame):
            if self._episode.owns(message.episode):
                self._add(message)
            else:
                self._early.append(message)

    def step(self, now: int) -> list[Message]:
        bank, book = self.bank, self.bank.notebook
        keyframes = tuple(bank.keyframes)
        notes = tuple(f"{key}: {entry.value}" for key, entry in book.entries.items()) if book else ()
        content = keyframes, tuple(bank.pinned), tuple(bank.dropped), notes, book.edits if book else 0, self.question
        if self._episode.current is None or self._lost or content == self._announced:
            return []
        self._announced = content
        # Vote clustering can empty the bank again.
        stamp = bank.frame(keyframes[-1]).stamp if keyframes else now
        return [Bank(self._episode.current.episode, stamp, *content)]

    def read(self, episode: str, have: Collection[int]) -> MemoryView:
        self._require(episode)
        self._fetch_notes()
        window, self._unread = self.bank.window(), False
        # The other memories are baselines. They lose cues by design, and are scored on what the planner then does.
        baseline = () if self._settings.memory in ("keyframes", "notes") else ("cue",)
        asked = self.bank.questions
        view = MemoryView(question=self._holding, waived=(*baseline, *asked.waived), answered=asked.answered)
        if window is None:
            keyframes = tuple(self.bank.keyframes)
            return replace(view, keyframes=keyframes, notes=self.bank.notes_beside(keyframes))
        lacking = sorted({*window.keyframes, *window.recent}.difference(have))
        self.counters["frames_sent"] += len(lacking)
        frames, notes = tuple(map(self.bank.frame, lacking)), self.bank.notes_beside(window.keyframes)
        return replace(view, keyframes=window.keyframes, recent=window.recent, frames=frames, notes=notes)

    def commit(
        self,
        episode: str,
        seen: int,
        nominations: Sequence[Nomination],
        update: NoteUpdate | None = None,
        doubt: Doubt | None = None,
    ) -> None:
        self._require(episode)
        update = update if self._episode.open else None  # a named memory is the operator's again
        if self._unread and seen > (window.recent[-1] if (window := self.bank.window()) else self.bank.seen):
            return  # the journal lacks the calls before this one, so the planner must make them again
        self._fetch_notes()  # a count goes on from what the operator has just made of it
        self._apply(Commit(seen, tuple(nominations), update if self.bank.notebook else None))
        self._keep_notes()
        if doubt and self._may_ask(doubt):
            self._apply(doubt)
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

    def edit_note(self, change: str) -> None:
        """The operator's. Between episodes it changes only a named memory. Raises `RefusedError`."""
        book, named = self.bank.notebook, self._store.named
        if book is None:
            raise RefusedError("this memory has no notes; run with --memory notes")
        self._fetch_notes()
        if self._episode.open and not self._lost:
            book.edit(change, self.bank.tick)
            self._write(NoteEdit(change))
            self._keep_notes()
        elif named:
            try:
                named.edit(change)
            except (InputError, OSError) as error:
                raise RefusedError(str(explain(error))) from None
        else:
            raise RefusedError("no episode is running, and only a named memory has notes between episodes")

    def go_on(self) -> None:
        """The operator lets the robot go on. Raises `RefusedError`."""
        if not self.question:
            raise RefusedError("the robot is not waiting for an answer")
        self._apply(GoOn())

    def picture(self, episode: str, number: int, camera: str) -> bytes:
        """A JPEG, or nothing if the memory no longer has it."""
        if camera.startswith(NOTE_PICTURE):
            note = self._store.notes.get(camera.removeprefix(NOTE_PICTURE))
            return note.jpeg if note else b""
        frame = self.bank.find(number) if self._episode.owns(episode) else None
        return encode_preview(frame.images[camera]) if frame and camera in frame.images else b""

    def status(self) -> MemoryStatus | None:
        bank, episode, named = self.bank, self._episode.current, self._store.named
        if not (episode or named):
            return None
        started = episode.started if episode else 0
        confidences, recent = self._nominated | bank.confidence, bank.recent

        def still(frame: Frame) -> Still:
            number, confidence = frame.number, confidences.get(frame.number, math.nan)
            return Still(
                number,
                round(to_seconds(frame.stamp - started), 2),
                round(confidence, 3) if math.isfinite(confidence) else None,
                "pinned" if number in bank.pinned else "dropped" if number in bank.dropped else "",
            )

        return MemoryStatus(
            episode=episode.episode if episode else "",
            editable=bank.keeps and self._episode.open is not None,
            cameras=tuple(recent[-1].images) if recent else (),
            capacity=bank.capacity,
            backlog=bank.backlog,
            recent=tuple(map(still, recent)),
            bank=tuple(still(bank.frame(number)) for number in sorted([*bank.keyframes, *bank.dropped])),
            notes=tuple(map(_note_status, self._store.notes.values() if self._episode.open else self.notes))
            if bank.notebook
            else None,
            name=named.path.stem if named else "",
            question=self.question,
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
        self._held = bool(self.bank.questions.text)
        if (book := self.bank.notebook) and not self._lost:
            try:
                for edit in self._store.rejoin(book) if book.instruction else self._store.carry():
                    self._apply(edit)
            except InputError as error:
                self._lost = str(error)
            self._keep_notes()
        self._report()

    def _fetch_notes(self) -> None:
        for edit in self._store.fetch():
            if self._episode.open:
                self._apply(edit)
        self._report()

    def _keep_notes(self) -> None:
        if self.bank.notebook and self._episode.open and not self._lost:
            self._store.keep(self.bank.notebook, self._episode.open.episode)
            self._report()

    def _may_ask(self, doubt: Doubt) -> bool:
        episode = self._episode.open
        if episode is None or episode.correction not in ("", WATCH):  # the operator is in charge already
            return False
        return not self._holding and doubt.text not in self.bank.questions.waived

    def _decide(self, subtask: Subtask) -> None:
        """A hold for a doubt is a pause of the subtask before it, and not that subtask's end."""
        asked = self.bank.questions
        self._held = subtask.text == WATCH and (bool(asked.text) or subtask.frame <= asked.answered)
        self._apply(Decided(subtask.frame, (self._held and self.bank.subtask) or subtask.text))
        if episode := self._episode.open:
            self._follow_stop(episode)

    def _follow_stop(self, episode: Episode) -> None:
        held = episode.correction == WATCH if episode.correction else self._held
        if (stopped := self._pauses and (episode.phase == Phase.PAUSED or held)) != self.bank.stopped:
            self._apply(Stop(stopped))

    def _hear(self, episode: Episode) -> None:
        self._follow_stop(episode)
        if self.bank.notebook and episode.instruction != self.bank.notebook.instruction:
            self._apply(Instructed(episode.instruction))
        # The operator has taken charge. But `watch` only gains time to type, and vouches for nothing doubtful.
        if self.question and episode.correction and not (episode.correction == WATCH and self.bank.questions.text):
            self.go_on()
        if self._journal and episode.phase == Phase.ENDED:
            self._journal.retry()
        if STILL_WATCHING in self.warning:  # a correction or a pause ends it
            self._report()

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
        refused = self.bank.notebook.refused if self.bank.notebook else ""
        no_room = refused and f"there are {MAX_NOTES} notes, which is the limit, and {refused!r} was not kept"
        journal = self._journal.warning if self._journal else ""
        self.warning = "; ".join(filter(None, [self.question, no_room, self._store.warning, self._full, journal]))


def _note_status(note: StoredNote) -> NoteStatus:
    picture = zlib.crc32(note.picture.encode()) if note.picture else None
    return NoteStatus(note.key, note.value, note.by, note.written.isoformat() if note.written else "", picture)
