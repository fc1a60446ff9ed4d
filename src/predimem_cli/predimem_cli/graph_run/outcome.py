"""What `predimem sim` and `predimem robot` say and write when their episode is over."""

import contextlib
import shlex
from collections.abc import Iterator
from pathlib import Path

import typer
from rich.console import Console

from aloha_bringup.graph_plan import LOGS
from predimem.core.errors import InputError, PrediMemError
from predimem.evaluation.diagnosis.causes import is_failure
from predimem.evaluation.results import Report
from predimem.memory.journal import JOURNALS, journal_path
from predimem.runtime.narration import describe_result

VIDEO_FILE = "video.mp4"


@contextlib.contextmanager
def importing_ros() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        remedy = "run `make setup` or `pip install .`, or source the colcon workspace"
        raise InputError(f"cannot load ROS 2 and PrediMem's interfaces ({error}); {remedy}") from error


def conclude(report: Report, folder: Path, screen: Console, *, signal: int, video: bool, as_json: bool) -> None:  # noqa: PLR0913
    """Raises for a fault or a signal, so that the exit status tells."""
    (result,) = report.episodes
    paths = {"result": report.save(folder), "logs": folder / LOGS}
    if as_json:
        typer.echo(report.model_dump_json())
    style = "bold green" if result.success else "bold" if result.outcome == "unjudged" else "bold red"
    screen.print(describe_result(result), style=style, soft_wrap=True)
    if result.scored and result.stages:
        screen.print(f"TSR {report.tsr:.0f} %, CSR {report.csr:.0f} %")
    journal = journal_path(folder / JOURNALS, result.episode) if result.episode else None
    if video and journal and journal.exists() and not signal:
        from predimem.viz.run_video import write_video

        if write_video(folder / VIDEO_FILE, journal, result, report.method):
            paths["video"] = folder / VIDEO_FILE
    for name, path in paths.items():
        screen.print(f"{name + ':':<8}{path}", soft_wrap=True)
    if is_failure(result):
        screen.print(f"see why with: predimem report {shlex.quote(str(folder))}", soft_wrap=True)
    if signal:
        raise typer.Exit(128 + signal)
    if result.outcome == "fault":
        raise PrediMemError(result.reason)
