"""The episodes that were started from the page, kept as the run's result."""

from pathlib import Path

from predimem.config import read_config
from predimem.evaluation.report import RESULT_FILE, Method, Report, load_report
from predimem.monitor.result import EpisodeResult

METHOD_FILE = Path("logs/method.json")  # which the launcher leaves in the run's folder


def add_result(folder: Path, result: EpisodeResult) -> None:
    before = load_report(folder).episodes if (folder / RESULT_FILE).exists() else ()
    Report.build([*before, result], read_config(Method, folder / METHOD_FILE, "the method")).save(folder)
