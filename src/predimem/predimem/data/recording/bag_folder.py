"""The folder that a task's episodes are recorded into. No episode is ever deleted."""

import contextlib
import fcntl
import os
import re
import shutil
from pathlib import Path

from predimem.core.errors import InputError

DISCARDED = ".discarded"
PENDING = ".discard"  # an empty file in a bag that is to be discarded when it ends; import passes such a bag over
RESERVE = 16 << 20  # bytes of disk at which an episode is ended, while its index can still be written
_NAME = re.compile(r"episode-(\d{6,})")


class BagFolder:
    """Holds the folder for as long as the process lives, or until `close`. Numbers go on from those that are there."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self._lock = os.open(folder, os.O_RDONLY)
        except OSError as error:
            raise InputError(f"cannot record into {folder}: {error.strerror}; choose another --out") from error
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise InputError(f"another recorder is writing to {folder}; end it or choose another --out") from None
        for mark in list(folder.glob(f"episode-*/{PENDING}")):  # left by a recorder that was killed
            with contextlib.suppress(OSError):
                self.discard(mark.parent.name)
        paths = [*folder.iterdir(), *folder.glob(f"{DISCARDED}/*")]
        self.used = max((int(match[1]) for path in paths if (match := _NAME.fullmatch(path.name))), default=0)

    def close(self) -> None:
        os.close(self._lock)

    @property
    def free(self) -> int:
        return shutil.disk_usage(self._lock).free

    @property
    def no_room(self) -> str:
        free = self.free
        return f"only {free >> 20} MiB of disk are free; make room in {self.folder}" if free < 2 * RESERVE else ""

    @property
    def next(self) -> Path:
        return self.folder / f"episode-{self.used + 1:06d}"

    def set_pending(self, name: str, *, pending: bool) -> None:
        mark = self.folder / name / PENDING
        if pending:
            mark.touch()
        else:
            mark.unlink(missing_ok=True)

    def discard(self, name: str) -> None:
        (self.folder / DISCARDED).mkdir(exist_ok=True)
        (self.folder / name).rename(self.folder / DISCARDED / name)
        self.set_pending(f"{DISCARDED}/{name}", pending=False)

    def restore(self, name: str) -> None:
        (self.folder / DISCARDED / name).rename(self.folder / name)
