"""A worker: a process that answers one request at a time, and cannot outlive its parent.

The first request is the work, and each later one a job for it. They are pickled, and pass only between our processes.
"""

import contextlib
import json
import os
import pickle
import signal
import sys
import traceback
from collections.abc import Mapping
from multiprocessing.connection import Connection, Pipe
from typing import Any

from predimem.core.children import ChildProcess
from predimem.core.errors import PrediMemError

# Results depend on the number of threads, so it must not follow the machine. Mesa's 0 is "draw in the caller's".
THREADS = {"OMP_NUM_THREADS": "1", "LP_NUM_THREADS": "0", "TOKENIZERS_PARALLELISM": "false"}
GRACE = 5.0  # seconds for an idle worker to tidy up

# Ctrl-C is the parent's to handle, even during the imports.
_START = (
    "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN); import json, sys; "
    "sys.path[:] = json.loads(sys.argv.pop()); from predimem.core.jobs.worker import serve; serve(int(sys.argv.pop()))"
)


class CrashError(PrediMemError):
    """The job broke its worker, or something that the worker had started. Another worker may try it again."""


def thread_settings() -> dict[str, str]:
    return {name: os.environ.get(name) or value for name, value in THREADS.items()}


class LocalWorker:
    """A new interpreter: a forked one would share the parent's OpenGL context and thread pools."""

    where = ""

    def __init__(self, environment: Mapping[str, str]) -> None:
        self.connection, theirs = Pipe()
        with theirs:
            self._process = ChildProcess(
                [sys.executable, "-c", _START, str(theirs.fileno()), json.dumps(list(map(str, sys.path)))],
                death_signal=signal.SIGKILL,
                stdout=2,  # the parent's standard output may be one JSON object
                pass_fds=[theirs.fileno()],
                env={**os.environ, **environment},
            )

    def send(self, request: bytes) -> None:
        with contextlib.suppress(OSError):  # `receive` says how it died
            self.connection.send_bytes(request)

    def receive(self) -> bytes:
        try:
            return self.connection.recv_bytes()
        except (EOFError, OSError):
            self.close(gently=True)
        status = self._process.returncode
        raise CrashError(
            f"its worker exited with status {status}"
            if status >= 0
            else f"its worker died of signal {-status} ({signal.strsignal(-status)})"
        )

    def dismiss(self) -> None:
        self.connection.close()

    def close(self, *, gently: bool) -> None:
        self.connection.close()
        self._process.end(GRACE if gently else 0)


def open_reply(reply: bytes) -> Any:
    """Returns what the job returned, or raises what it raised."""
    value, error = pickle.loads(reply)  # noqa: S301
    if error:
        raise error
    return value


def failure(error: Exception) -> bytes:
    """The reply for an error. One of ours, or the system's, stops the run; any other is the job's alone."""
    try:
        if isinstance(error, PrediMemError | OSError):
            reply = pickle.dumps((None, error))
            pickle.loads(reply)  # noqa: S301
            return reply
    except (pickle.PickleError, TypeError, AttributeError):
        return pickle.dumps((None, PrediMemError(str(error))))
    traceback.print_exception(error)
    return pickle.dumps((None, CrashError(f"{type(error).__name__}: {error!s:.300}")))


def serve(descriptor: int) -> None:
    # A program that the work starts must not hold the line open after this process has died.
    os.set_inheritable(descriptor, False)
    work = None
    with Connection(descriptor) as parent, contextlib.suppress(EOFError, ConnectionError):
        while True:
            request = parent.recv_bytes()
            try:
                content = pickle.loads(request)  # noqa: S301
                work, value = (content, None) if work is None else (work, work(content))
                reply = pickle.dumps((value, None))
            except Exception as error:  # noqa: BLE001
                reply = failure(error)
            parent.send_bytes(reply)
