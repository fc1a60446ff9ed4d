"""For a launcher: how to start the console, and the result of the episodes that are run from it."""

from dataclasses import dataclass
from pathlib import Path

from predimem.evaluation.results import Method, Report
from predimem.monitor.result import EpisodeResult
from predimem.monitor.result_log import read_result, result_paths
from predimem_console.access import TOKEN_VARIABLE, Access
from predimem_ros import network
from predimem_ros.session import NodeSpec

NAME = "console"
EXIT_GRACE = 10.0  # seconds in which a console that ends may cancel its episode


def transport() -> dict[str, str]:
    return network.profile(Path(__file__).with_name("fastdds.xml"))


@dataclass(frozen=True)
class ConsoleSpec:
    """It is no member of the graph: nothing waits for it."""

    access: Access = Access()  # noqa: RUF009 - it is frozen
    port: int = 0
    run: str = ""  # the run's folder, if the graph was started for this console
    task: str = ""  # the one on offer

    def node(self) -> NodeSpec:
        """The token is no parameter, since anyone in the domain can read those."""
        parameters: dict[str, str | int] = {
            "host": self.access.host,
            "port": self.port,
            "run": self.run,
            "task": self.task,
        }
        return NodeSpec(NAME, "predimem_console.node", parameters, {TOKEN_VARIABLE: self.access.token})


class ResultCollector:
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
