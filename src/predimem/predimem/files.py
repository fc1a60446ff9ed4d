"""Writing that a kill cannot leave half done."""

import contextlib
import fcntl
import os
from collections.abc import Iterator
from pathlib import Path

from predimem.config import Config, read_config
from predimem.errors import InputError


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a scratch path that takes `path`'s place if the block ends well."""
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes) -> None:
    with replacing(path) as scratch:
        scratch.write_bytes(data)


@contextlib.contextmanager
def in_turn(path: Path) -> Iterator[None]:
    """Waits until no other process is at work on `path`. One that dies gives its turn up."""
    with path.with_name(f".{path.name}.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


@contextlib.contextmanager
def resumable(folder: Path, name: str, job: Config) -> Iterator[None]:
    """Holds `folder` for one job, which the file `name` describes. Only the same job may take the folder up again."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock = os.open(folder, os.O_RDONLY)
    except OSError as error:
        raise InputError(f"cannot use {folder} as the output folder: {error.strerror}") from error
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"another command is writing to {folder}; wait for it or choose another --out") from None
        for scratch in folder.rglob(".*.partial"):
            scratch.unlink()
        _claim(folder / name, job)
        yield
    finally:
        os.close(lock)


def _claim(path: Path, job: Config) -> None:
    if path.exists():
        before = read_config(type(job), path, "the job file").model_dump()
        for key, value in job.model_dump().items():
            if before[key] != value:
                raise InputError(
                    f"{path.parent} holds a run whose {key!r} differs; repeat that run or choose another --out"
                )
    elif any(path.parent.iterdir()):
        raise InputError(f"{path.parent} holds other files; choose a new or empty folder for --out")
    else:
        write_atomically(path, job.model_dump_json(indent=2).encode())
