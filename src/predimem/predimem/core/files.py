"""Writing that a kill cannot leave half done."""

import contextlib
import fcntl
import os
import re
from collections.abc import Iterator
from pathlib import Path

from predimem.core.config import Config, read_json
from predimem.core.errors import DISK_FULL, InputError


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Whichever library meets a full disk in the block, the error is an `OSError` that names `path`."""
    try:
        yield
    except Exception as error:
        # safetensors and tokenizers give the system's error only in Rust's words.
        rust = re.search(r"\(os error (\d+)\)", str(error))
        number = int(rust[1]) if rust else getattr(error, "errno", None)
        if number and (rust or number in DISK_FULL):
            raise OSError(number, os.strerror(number), str(path)) from error
        raise


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a scratch path that takes `path`'s place if the block ends well."""
    scratch = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with writing(path):
            yield scratch
            scratch.replace(path)
    except OSError as error:
        if error.filename == str(scratch):
            error.filename = str(path)
        raise
    finally:
        # On a read-only disk even a file that is not there cannot be removed.
        with contextlib.suppress(OSError):
            scratch.unlink()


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
        try:
            yield
        except OSError as error:
            if error.errno in DISK_FULL and not error.filename:
                error.filename = str(folder)
            raise
    finally:
        os.close(lock)


def _claim(path: Path, job: Config) -> None:
    if path.exists():
        before = read_json(type(job), path, "the job file").model_dump()
        for key, value in job.model_dump().items():
            if before[key] != value:
                raise InputError(
                    f"{path.parent} holds a run whose {key!r} differs; repeat that run or choose another --out"
                )
    elif any(path.parent.iterdir()):
        raise InputError(f"{path.parent} holds other files; choose a new or empty folder for --out")
    else:
        write_atomically(path, job.model_dump_json(indent=2).encode())
