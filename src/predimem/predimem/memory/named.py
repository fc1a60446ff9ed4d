"""A named memory: a file of notes, each with its picture, that outlasts episodes and restarts."""

import base64
import contextlib
import os
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, Field, model_validator

from predimem.core.config import Config, read_config
from predimem.core.errors import InputError, RefusedError
from predimem.core.files import in_turn, replacing
from predimem.core.notes import COUNTS, MAX_NOTES, changed, split_change
from predimem.memory.notebook import Author

SUFFIX = ".json"
MAX_BYTES = 16 << 20
_NAME = re.compile(r"\w[\w-]{0,63}")


class StoredNote(Config, coerce_numbers_to_str=True):
    key: str
    value: str = Field(min_length=1)
    by: Author = "operator"
    written: AwareDatetime | None = None
    episode: str = ""
    frame: int = -1  # of that episode, which it rests on
    picture: str = ""  # that frame's first camera, as a JPEG in base64

    @model_validator(mode="after")
    def _is_a_note(self) -> "StoredNote":
        key, value = split_change(self.text)
        if ":" in self.key or value in COUNTS:
            raise ValueError(f"{self.text!r} is no note: a key has no colon, and a count is a plain number")
        base64.b64decode(self.picture, validate=True)
        vars(self).update(key=key, value=value)
        return self

    @property
    def text(self) -> str:
        return f"{self.key}: {self.value}"

    @property
    def jpeg(self) -> bytes:
        return base64.b64decode(self.picture)


class _File(Config):
    version: Literal[1] = 1
    notes: tuple[StoredNote, ...] = Field(max_length=MAX_NOTES)  # oldest first

    @model_validator(mode="after")
    def _keys_differ(self) -> "_File":
        keys = [note.key for note in self.notes]
        if twice := [key for key in keys if keys.count(key) > 1]:
            raise ValueError(f"two notes have the key {twice[0]!r}; remove one")
        return self


Notes = dict[str, StoredNote]  # by key, oldest first


def memories_folder() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "predimem" / "memories"


def memory_path(name: str | os.PathLike[str]) -> Path:
    """Of a name, or of a path that ends in `.json`."""
    text = os.fspath(name).strip()
    if text.lower().endswith(SUFFIX):
        return Path(os.path.expanduser(text)).absolute()  # noqa: PTH111 - pathlib raises for an unknown user
    if not _NAME.fullmatch(text):
        raise InputError(f"a memory's name is up to 64 letters, digits, - and _, or a {SUFFIX} file; not {text!r:.80}")
    return memories_folder() / f"{text.lower()}{SUFFIX}"


def now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


class NamedMemory:
    """Any number of processes may change it. Each change is made on what the file holds then."""

    def __init__(self, name: str | os.PathLike[str]) -> None:
        self.path = memory_path(name)

    def read(self) -> Notes:
        """Raises `InputError`. A memory that has no file yet is empty."""
        if not self.path.exists():
            return {}
        return {note.key: note for note in read_config(_File, self.path, "the memory", MAX_BYTES).notes}

    def revision(self) -> tuple[int, ...]:
        """Changes when the file does."""
        try:
            status = self.path.stat()
        except OSError:
            return ()
        return status.st_ino, status.st_size, status.st_ctime_ns

    @contextlib.contextmanager
    def changing(self) -> Iterator[Notes]:
        """Gives the notes, and stores what the block has made of them."""
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with in_turn(self.path):
            yield (notes := self.read())
            with replacing(self.path) as scratch, scratch.open("wb") as file:
                file.write(_File(notes=tuple(notes.values())).model_dump_json(indent=1).encode())
                file.flush()
                os.fsync(file.fileno())  # a robot is often switched off at the wall

    def edit(self, *changes: str) -> None:
        """The operator's: all of them, or none and a `RefusedError`."""
        try:
            split = list(map(split_change, changes))
        except ValueError as error:
            raise RefusedError(str(error)) from None
        with self.changing() as notes:
            for key, value in split:
                old = notes.pop(key, None)
                if not (old or value):
                    raise RefusedError(f"there is no note {key!r}")
                if len(notes) >= MAX_NOTES:
                    raise RefusedError(f"there are {MAX_NOTES} notes, which is the limit; remove one first")
                if value:
                    notes[key] = StoredNote(key=key, value=changed(old.value if old else "", value), written=now())
