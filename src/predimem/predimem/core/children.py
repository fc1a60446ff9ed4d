"""Child processes that end when their parent does, even if it is killed.

The kernel sends the signal, so the child may be any program. This file is also the script that asks for that signal
and then becomes the program, and so it imports only the standard library.
"""

import concurrent.futures
import contextlib
import ctypes
import errno
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence

_PR_SET_PDEATHSIG = 1


def die_with(parent: int, death_signal: int = signal.SIGKILL) -> None:
    """For a process that has just been forked."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(death_signal))
    if os.getppid() != parent:  # it has died already
        os._exit(1)


def tied_command(command: Sequence[str], death_signal: int = signal.SIGTERM) -> list[str]:
    """The command as this process's child should be given it, for a launcher that does its own starting."""
    return [sys.executable, "-I", "-S", __file__, str(os.getpid()), str(int(death_signal)), *command]


def describe_exit(status: int) -> str:
    return f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"


class ChildProcess(subprocess.Popen[bytes]):
    """As a context manager, it is killed at the end of the block.

    Args:
        death_signal: What it is sent when this process ends, or drops this object.
        options: As for `subprocess.Popen`.
    """

    def __init__(
        self,
        command: Sequence[str],
        *,
        death_signal: int = signal.SIGTERM,
        stdin: int = subprocess.DEVNULL,
        env: Mapping[str, str] | None = None,
        **options: object,
    ) -> None:
        if not shutil.which(program := command[0], path=(env or os.environ).get("PATH")):
            code = errno.EACCES if os.sep in program and os.path.exists(program) else errno.ENOENT  # noqa: PTH110
            raise OSError(code, os.strerror(code), program)
        # To the kernel the parent is the thread that started the child, and the caller's thread may end first.
        self._parent = concurrent.futures.ThreadPoolExecutor(1)
        tied, options = tied_command(command, death_signal), {"stdin": stdin, "env": env, **options}
        self._parent.submit(super().__init__, tied, **options).result()  # type: ignore[arg-type]

    def __exit__(self, *_: object) -> None:
        self.end()

    def end(self, patience: float = 0.0) -> None:
        """Gives it so many seconds to end by itself, and then kills it."""
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.wait(max(0.0, patience))
        finally:
            self.kill()
            super().__exit__(None, None, None)
            self._parent.shutdown()


def _become(parent: str, death_signal: str, *command: str) -> None:
    # A signal that is ignored stays so in the program: Python ignores the first two, and a background job SIGINT.
    for number in {signal.SIGPIPE, signal.SIGXFSZ, int(death_signal)} - {signal.SIGKILL}:
        signal.signal(number, signal.SIG_DFL)
    die_with(int(parent), int(death_signal))
    try:
        os.execvp(command[0], command)  # noqa: S606
    except OSError as error:
        sys.exit(f"cannot run {command[0]}: {error.strerror}")


if __name__ == "__main__":
    _become(*sys.argv[1:])
