"""The episodes of a graph that runs beside its console, gathered into the run's result."""

from pathlib import Path

from predimem.evaluation.results import Method, Report
from predimem.monitor.result import EpisodeResult
from predimem.monitor.result_log import read_result, result_paths


class Results:
    """For the launcher, which outlives every node. It reads what the monitor has left in `journals`."""

    def __init__(self, folder: Path, journals: Path, method: Method) -> None:
        self._folder, self._journals, self._method = folder, journals, method
        self._episodes: dict[Path, EpisodeResult] = {}
        self._read: dict[Path, tuple[int, int]] = {}  # which file it was, of an episode that was under way
        self._saved = 0

    @property
    def begun(self) -> bool:
        return bool(self._read)

    def gather(self, *, last: bool = False) -> None:
        """Args:
        last: The graph has ended, and with it any episode that was under way.
        """
        for path in result_paths(self._journals):
            if path in self._episodes:
                continue
            status = path.stat()
            if last or self._read.get(path) != (status.st_ino, status.st_mtime_ns):
                self._read[path] = status.st_ino, status.st_mtime_ns
                if (stored := read_result(path)).over or last:
                    self._episodes[path] = stored.result
        if len(self._episodes) > self._saved:
            Report.build(self._episodes.values(), self._method).save(self._folder)
            self._saved = len(self._episodes)
