"""The console, open in a real browser beside the benchmark: how late its pictures are, and what it costs."""

import contextlib
import json
import os
import shutil
import signal
import time
from collections import Counter
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

import numpy as np
import psutil

from aloha_bringup.console import console_alone
from aloha_bringup.graph_plan import LOGS
from predimem.core.children import ChildProcess
from predimem.core.errors import InputError, PrediMemError
from predimem_bench.robot.camera_load import StreamFigures
from predimem_bench.robot.live import LiveRobot
from predimem_console.access import Access, choose_port
from predimem_console.launcher import NAME, ConsoleSpec

BROWSER_VARIABLE = "PREDIMEM_BROWSER"
BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
_FLAGS = (
    "--headless",
    "--window-size=1440,900",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
)


class ConsoleFigures(StreamFigures):
    pictures: int  # that the page drew
    picture_hz: float  # for each camera
    picture_p50_ms: float  # from a camera's publishing it until the console hears that the page has drawn it
    picture_p99_ms: float
    picture_max_ms: float
    console_cpu_percent: float  # of one core
    browser_cpu_percent: float


def find_browser() -> str:
    names = (given,) if (given := os.environ.get(BROWSER_VARIABLE)) else BROWSERS
    if path := next(filter(None, map(shutil.which, names)), None):
        return path
    raise InputError(f"{names[0]} was not found; install Chromium, or name a browser like it in {BROWSER_VARIABLE}")


@dataclass(frozen=True)
class _Reading:
    time: float
    delays: Counter[int]
    console: float  # CPU seconds
    browser: float


class OpenConsole(contextlib.ExitStack):
    def __init__(self, live: LiveRobot, folder: Path, browser: str) -> None:
        super().__init__()
        self._live = live
        self._folder = folder
        self._browser = browser
        self._page = ConsoleSpec(port=choose_port(Access(), 0))
        self._readings: list[_Reading] = []

    def __enter__(self) -> "OpenConsole":
        live, page, logs = self._live, self._page, self._folder / LOGS
        with contextlib.ExitStack() as undo:
            undo.push(self)
            served = self.enter_context(console_alone(page, logs, live.domain))
            self._sessions = served.processes[NAME].pid, self._open(logs / "browser.log")
            if not live.until(self._delays):
                raise PrediMemError(f"the browser drew no picture; see {logs}")
            undo.pop_all()
        return self

    def _open(self, log: Path) -> int:
        command = [self._browser, *_FLAGS, f"--user-data-dir={self._folder / 'browser'}"]
        command += ["--no-sandbox"] if os.geteuid() == 0 else []  # Chromium does not start as root without it
        with log.open("wb") as file:
            command.append(self._page.access.url(self._page.port))
            browser = self.enter_context(ChildProcess(command, stdout=file, stderr=file, start_new_session=True))
        self.callback(os.killpg, browser.pid, signal.SIGKILL)
        return browser.pid

    def read(self) -> None:
        """Call it as the measurement begins, and as it ends."""
        self._readings.append(_Reading(time.monotonic(), self._delays(), *map(_cpu_seconds, self._sessions)))

    def figures(self, stream: StreamFigures) -> ConsoleFigures:
        first, last = self._readings
        delays, span = list((last.delays - first.delays).elements()), last.time - first.time
        if not delays:
            raise PrediMemError("the browser drew no picture while the graph was measured; see the logs")
        return ConsoleFigures(
            **dict(stream),
            pictures=len(delays),
            picture_hz=len(delays) / len(self._live.profile.cameras) / span,
            picture_p50_ms=np.median(delays),
            picture_p99_ms=np.percentile(delays, 99),
            picture_max_ms=max(delays),
            console_cpu_percent=100 * (last.console - first.console) / span,
            browser_cpu_percent=100 * (last.browser - first.browser) / span,
        )

    def _delays(self) -> Counter[int]:
        with contextlib.closing(HTTPConnection(self._page.access.host, self._page.port, timeout=30)) as connection:
            connection.request("GET", "/api/delays")
            return Counter({int(delay): count for delay, count in json.load(connection.getresponse()).items()})


def _cpu_seconds(session: int) -> float:
    """Of the processes in a session: a browser is several."""
    seconds = 0.0
    for process in psutil.process_iter():
        with contextlib.suppress(OSError, psutil.Error):
            seconds += sum(process.cpu_times()[:2]) if os.getsid(process.pid) == session else 0
    return seconds
