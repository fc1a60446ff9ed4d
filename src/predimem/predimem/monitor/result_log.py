"""Each episode's result so far, on disk, so that neither the episode nor the word of its end dies with the monitor."""

import contextlib
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Literal

from predimem.core.config import Config, read_json
from predimem.core.errors import InputError
from predimem.core.files import write_atomically
from predimem.core.units import NEVER, SECOND
from predimem.monitor.monitor import Monitor
from predimem.monitor.result import MAX_REPORT_BYTES, EpisodeResult, with_problem

PERIOD = SECOND
ABANDONED = "task_monitor ended before the episode did"
RESTARTED = "task_monitor was restarted, and cannot take up a running episode"


class StoredResult(Config):
    version: Literal[1] = 1
    started: int
    over: bool  # until then, `result` is the fault that the monitor's death would be
    result: EpisodeResult


def result_paths(journals: Path) -> list[Path]:
    """Oldest first."""
    return sorted(journals.glob(f"results/{6 * '[0-9]'}.json"))


def read_result(path: Path) -> StoredResult:
    return read_json(StoredResult, path, "an episode's result", MAX_REPORT_BYTES)


class ResultLog:
    """Begins by giving a restarted monitor its last episode, as one that has ended.

    A thread writes, since a slow disk must not keep the monitor from its heartbeat.
    """

    def __init__(self, journals: Path, monitor: Monitor) -> None:
        self._folder = journals / "results"
        self._monitor = monitor
        self._writer = ThreadPoolExecutor(1)
        self._writing: Future[None] | None = None
        self._kept, self._when = ("", True), -NEVER
        paths = result_paths(journals)
        self._number = int(paths[-1].stem) if paths else 0
        with contextlib.suppress(InputError):  # a damaged file must not keep the monitor from starting
            if paths:
                self._restore(read_result(paths[-1]))

    def keep(self, wall: int, now: int) -> None:
        """Call it often, and at once when an episode has begun or ended."""
        run, result = self._monitor.run, self._monitor.result
        if run is None:
            return
        state, behind = (run.goal.episode, result is not None), self._writing and not self._writing.done()
        if state == self._kept and (result or behind or wall - self._when < PERIOD):
            return
        self._number += run.goal.episode != self._kept[0]
        self._kept, self._when = state, wall
        stored = StoredResult(started=run.started, over=state[1], result=result or run.result("fault", ABANDONED, now))
        self._writing = self._writer.submit(self._write, self._folder / f"{self._number:06d}.json", stored)

    def close(self) -> None:
        self._writer.shutdown()

    def _restore(self, last: StoredResult) -> None:
        result = last.result
        if not last.over:
            result = result.model_copy(update={"reason": with_problem(RESTARTED, result.events)})
        self._monitor.restore(result, last.started)
        self._kept = result.episode, last.over
        self.keep(0, last.started)

    def _write(self, path: Path, stored: StoredResult) -> None:
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, stored.model_dump_json().encode())
        except OSError as error:
            self._monitor.warning = f"the episode's result cannot be kept in {path.parent}: {error.strerror}"
        else:
            self._monitor.warning = ""
