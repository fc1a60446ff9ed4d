"""For the nodes that move the robot: real-time priority, and time to stop it before they end."""

import contextlib
import os
import signal
import time
from collections.abc import Callable
from pathlib import Path

PRIORITY = 40  # below ros2_control's loop and the kernel's interrupt threads, which have 50
IMAGE_PRIORITY = 20  # a frame's short work goes ahead of the models and the journal, and behind every command
DEADLINE = 2.0  # seconds that a graceful exit may take


def raise_priority(priority: int = PRIORITY) -> str:
    """Puts every thread of this process, those of DDS too, ahead of all ordinary work. Returns why not, if not."""
    try:
        for thread in Path("/proc/self/task").iterdir():
            with contextlib.suppress(ProcessLookupError):
                os.sched_setscheduler(int(thread.name), os.SCHED_FIFO, os.sched_param(priority))
    except OSError:
        return f"no real-time priority, so load may cause faults; allow it with `ulimit -r {PRIORITY}` or limits.conf"
    return ""


class GracefulExit:
    """What a node does between a signal and its end. `begin` is called once, and then `done` until it says so."""

    def __init__(self, deadline: float = DEADLINE) -> None:
        self._deadline = deadline
        self.begin: Callable[[], None] = lambda: None
        self.done: Callable[[], bool] = lambda: True
        self.stack = contextlib.ExitStack()  # closed last of all
        self.asked = 0.0  # when the signal came
        self._begun = False

    def catch_signals(self) -> None:
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            if signal.getsignal(number) != signal.SIG_IGN or number != signal.SIGHUP:  # as under nohup
                signal.signal(number, self._ask)

    def over(self) -> bool:
        if not self.asked:
            return False
        if not self._begun:
            self._begun = True
            self.begin()
        return self.done() or time.monotonic() - self.asked > self._deadline

    def _ask(self, number: int, frame: object) -> None:
        self.asked = self.asked or time.monotonic()
