"""What commands show on the terminal. Names and model text are printed as text, never as markup."""

from rich import box
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn, TimeRemainingColumn
from rich.table import Table

from predimem.evaluation.report import Report, Score


def console(*, stderr: bool = False) -> Console:
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


class Meter:
    """A progress bar on a terminal, and a line for each twentieth of the work in a log. It writes to stderr."""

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
        self._logged: dict[str, int] = {}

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
        mark = 20 * done // max(total, 1)
        if not self._console.is_terminal and self._logged.get(phase) != mark:
            self._logged[phase] = mark
            self.say(f"{phase} {done}/{total} {note}".rstrip())

    def say(self, line: str) -> None:
        self._console.print(line, soft_wrap=True)


def plain_table(*headings: str) -> Table:
    return Table(*headings, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)


def print_report(report: Report) -> None:
    table = plain_table("task", "trials", "TSR", "95 %", "CSR", "95 %")
    for column in table.columns[1:]:
        column.justify = "right"
    rows: dict[str, Score] = report.tasks | ({"all": report} if len(report.tasks) > 1 else {})
    for name, score in rows.items():
        tsr, csr = ("{:.0f}-{:.0f}".format(*bounds) for bounds in (score.tsr_interval, score.csr_interval))
        table.add_row(name, str(score.trials), f"{score.tsr:.1f}", tsr, f"{score.csr:.1f}", csr)
    out, method = console(), report.method
    out.print(table)
    out.print(f"planner {method.planner}, policy {method.policy}, memory {method.settings.memory}", soft_wrap=True)
    out.print(f"seeds {report.seeds[0]} to {report.seeds[-1]}" + ("" if method.early_done else ", no early done"))
    if report.errors:
        out.print(f"{report.errors} episodes ended in a fault or were cancelled, and are not scored")
