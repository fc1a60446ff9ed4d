import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from predimem.core.children import ChildProcess, tied_command

PATIENCE = 120  # seconds; only a failing test waits this long
ECHO = ["sh", "-c", "echo $$; exec cat"]
PARENT = """
import runpy, signal, subprocess, sys
signal.signal(signal.SIGINT, signal.SIG_IGN)  # as in a background job
start = runpy.run_path(sys.argv[1])["ChildProcess"]
child = start(["sh", "-c", "echo $$; exec sleep 600"], death_signal=int(sys.argv[2]))
child.wait()
"""


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_any_program_ends_when_its_parent_is_killed(number):
    file = sys.modules[ChildProcess.__module__].__file__
    with ChildProcess([sys.executable, "-c", PARENT, file, str(int(number))], stdout=subprocess.PIPE) as parent:
        assert psutil.Process(int(parent.stdout.readline())).ppid() == parent.pid
        parent.kill()
        assert parent.communicate(timeout=PATIENCE)[0] == b""  # the child holds the pipe for as long as it lives


def test_a_child_outlives_the_thread_that_started_it():
    def start():
        child = ChildProcess(ECHO, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        child.stdout.readline()
        return child, threading.get_native_id()

    with ThreadPoolExecutor(1) as pool:
        child, thread = pool.submit(start).result()
    while os.path.exists(f"/proc/self/task/{thread}"):  # noqa: PTH110
        pass
    with child:
        assert child.communicate(b"alive", PATIENCE)[0] == b"alive"
    assert child.returncode == 0


def test_a_program_does_not_start_for_a_parent_that_has_died_meanwhile():
    # Through a shell, the process that made the command is no longer the parent.
    done = subprocess.run(
        ["sh", "-c", '"$@"; true', "sh", *tied_command(["echo", "ran"])], capture_output=True, check=True
    )
    assert (done.stdout, done.stderr) == (b"", b"")


def test_a_child_that_will_not_end_is_killed():
    with ChildProcess(["sh", "-c", "trap '' TERM; echo; exec sleep 600"], stdout=subprocess.PIPE) as child:
        child.stdout.readline()
        child.terminate()
        child.end(0.05)
        assert child.returncode == -signal.SIGKILL


def test_a_program_that_cannot_run_is_an_error_at_once(tmp_path):
    with pytest.raises(FileNotFoundError):
        ChildProcess([str(tmp_path / "program")])
    (tmp_path / "program").touch()
    with pytest.raises(PermissionError):
        ChildProcess([str(tmp_path / "program")])
