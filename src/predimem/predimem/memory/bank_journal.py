"""Keeps an episode's journal in step with its bank, through restarts and a full disk."""

from pathlib import Path

from predimem.core.errors import InputError, PrediMemError
from predimem.core.messages import Frame
from predimem.memory.bank import MemoryBank
from predimem.memory.journal import BankSnapshot, Commit, JournalWriter, Record, journal_path, replay

SNAPSHOT_FRAMES = 25  # a restart replays at most so many


class BankJournal:
    """Begins by giving `bank` what the journal has. Raises `DamagedJournalError`."""

    def __init__(self, folder: Path, episode: str, bank: MemoryBank) -> None:
        self._folder, self._episode, self._bank = folder, episode, bank
        self._writer: JournalWriter | None = None
        self._since_snapshot = 0
        self._cause = ""  # why it cannot be written now
        self._frames = self._calls = 0  # that it lacks since then
        self._lost = ""  # in the gaps before
        self.errors = 0
        self.resumed = False
        try:
            self._writer = JournalWriter(journal_path(folder, episode), self._restore)
        except (OSError, InputError) as error:
            self._fail(error)

    @property
    def warning(self) -> str:
        if self._cause:
            return f"the journal cannot be written, so this episode would not survive a restart: {self._cause}"
        return self._lost and f"the journal is being written again, with the whole bank; {self._lost}"

    def write(self, record: Record) -> None:
        """`record` has just entered the bank."""
        if self._writer and not self._cause:
            try:
                self._writer.append(record)
            except OSError as error:
                self._fail(error)
        if self._cause:
            self._frames += isinstance(record, Frame)
            self._calls += isinstance(record, Commit)
        self._since_snapshot += isinstance(record, Frame)
        if self._cause or self._since_snapshot >= SNAPSHOT_FRAMES:
            self._snapshot()

    def retry(self) -> None:
        if self._cause:
            self._snapshot()

    def close(self) -> None:
        self.retry()
        if self._writer:
            self._writer.close()

    def _restore(self, record: Record) -> None:
        replay(self._bank, record)
        self.resumed = True
        self._since_snapshot += isinstance(record, Frame)
        if isinstance(record, BankSnapshot):
            self._lost = record.lost

    def _snapshot(self) -> None:
        state, lost = self._bank.save(), self._lost
        try:
            self._writer = self._writer or JournalWriter(journal_path(self._folder, self._episode))
            if self._cause:
                self._writer.fill_gap(state, self._count_rescue)
                gap = f"up to frame {self._bank.newest} it lost {max(0, self._frames)} frames and {self._calls} commits"
                lost = "; ".join([*lost.split("; ")[-3:], f"{gap} ({self._cause})"]).removeprefix("; ")
            self._writer.append(BankSnapshot(state, lost))
        except (OSError, PrediMemError) as error:
            self._fail(error)
        else:
            self._cause, self._lost = "", lost
            self._since_snapshot = self._frames = self._calls = 0

    def _count_rescue(self) -> None:
        self._frames -= 1

    def _fail(self, error: OSError | PrediMemError) -> None:
        self.errors += not self._cause
        self._cause = self._cause or (isinstance(error, OSError) and error.strerror) or str(error)
