"""What commands show on the terminal. Names and model text are printed as text, never as markup."""

import time
from collections.abc import Iterable, Mapping
from datetime import timedelta
from typing import TypeVar

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn
from rich.table import Table

from predimem.evaluation.results import MEASURES, Report, Score, describe_goal, describe_recall, describe_stages
from predimem.monitor.result import first_problem

LOG_PERIOD = 60.0  # seconds

Row = TypeVar("Row")


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


class Meter:
    """On stderr: a bar on a terminal, and in a log a line for each twentieth of the work, and one each minute."""

    def __init__(self) -> None:
        self._console = console(stderr=True)
        self._bar = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            MofNCompleteColumn(),
            TimeElapsedColumn(),
            TimeRemainingColumn(),
            TextColumn("{task.fields[note]}", markup=False),
            console=self._console,
            disable=not self._console.is_terminal,
        )
        self._logged: dict[str, tuple[int, float]] = {}  # the last line's twentieth and time
        self._began: dict[str, tuple[int, float]] = {}

    def __enter__(self) -> "Meter":
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._console.is_terminal:
            self._bar.stop()

    def update(self, phase: str, done: int, total: int, note: str = "") -> None:
        task = next((task.id for task in self._bar.tasks if task.description == phase), None)
        if task is None:
            task = self._bar.add_task(phase, note="")
        self._bar.update(task, completed=done, total=total, note=note)
        mark, now = 20 * done // max(total, 1), time.monotonic()
        first, began = self._began.setdefault(phase, (done, now))
        last_mark, logged = self._logged.get(phase, (-1, now))
        if not self._console.is_terminal and (mark != last_mark or now - logged >= LOG_PERIOD):
            self._logged[phase] = mark, now
            line = f"{phase} {done}/{total} {note}".rstrip()
            if first < done < total:
                line += f" ({timedelta(seconds=round((now - began) * (total - done) / (done - first)))} left)"
            self.say(line)

    def say(self, line: str) -> None:
        self._console.print(line, soft_wrap=True)


def plain_table(*headings: str) -> Table:
    return Table(*headings, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)


def print_report(report: Report) -> None:
    out, method = console(), report.method
    if not report.episodes:
        out.print("no episodes")
        return
    measures = ("tsr", "csr", *["recall"] * bool(report.asked or report.unasked))
    headings = (heading for measure in measures for heading in (MEASURES[measure], "95 %"))
    table = plain_table("task", "trials", *headings, *["errors"] * bool(report.errors))
    for column in table.columns[1:]:
        column.justify = "right"
    notes = {name: info.note for name, info in report.task_info.items() if info.note}
    for group in groups_of(report.tasks, report.categories, report):
        for name, score in group.items():
            table.add_row(f"{name} *" if name in notes else name, *_cells(score, measures)[: len(table.columns) - 1])
        table.add_section()
    out.print(table)
    for name, note in notes.items():
        out.print(f"* {name}: {note}", soft_wrap=True)
    if "recall" in measures:
        out.print(describe_recall(report), soft_wrap=True)
    if report.judged_by_goal and report.trials:
        out.print(describe_goal(report), soft_wrap=True)
    if report.suite and report.trials:
        out.print(describe_stages(report), soft_wrap=True)
    out.print(describe_method(report), soft_wrap=True)
    out.print(f"seeds {report.seeds[0]} to {report.seeds[-1]}" + ("" if method.early_done else ", no early done"))
    for line in describe_trouble(report):
        out.print(line, soft_wrap=True)


def describe_trouble(report: Report) -> list[str]:
    """What a score does not show: the episodes left out of it, and the failures in which a model's call failed."""
    lines = []
    if errors := [episode for episode in report.episodes if episode.outcome in ("cancelled", "fault")]:
        lines.append(
            f"{len(errors)} episodes ended in a fault or were cancelled, and are not scored; "
            f"the first is {errors[0].task} seed {errors[0].seed}: {errors[0].reason}"
        )
    failures = [episode for episode in report.episodes if episode.scored and not episode.success]
    if troubled := [(episode, first) for episode in failures if (first := first_problem(episode.events))]:
        episode, first = troubled[0]
        lines.append(
            f"a model's call failed in {len(troubled)} of the {len(failures)} failures; "
            f"the first is {episode.task} seed {episode.seed}: {first.text}"
        )
    return lines


def groups_of(tasks: Mapping[str, Row], categories: Mapping[str, Row], whole: Row) -> list[Mapping[str, Row]]:
    """A table's sections, without those that would only repeat another."""
    if len(tasks) <= 1:
        return [tasks]
    return [tasks, *[categories] * (len(categories) > 1), {"all": whole}]


def describe_method(report: Report) -> str:
    method = report.method
    models = [f"planner {method.planner}", f"policy {method.policy}", f"memory {method.settings.memory}"]
    conditions = [*["perturbed"] * method.perturb, *["slipping grasps"] * method.slip, *["reworded"] * method.reword]
    return ", ".join([*models, *conditions, *map(" ".join, report.suite.items())])


def _cells(score: Score, measures: Iterable[str]) -> list[str]:
    figures: list[str] = []
    for point in map(score.point, measures):
        figures += (f"{point[0]:.1f}", "{:.0f}-{:.0f}".format(*point[1])) if point else ("-", "-")
    return [str(score.trials), *figures, str(score.errors)]
