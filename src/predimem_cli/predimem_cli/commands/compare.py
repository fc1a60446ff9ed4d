"""`predimem compare`."""

from pathlib import Path
from typing import Annotated

import typer

from predimem.evaluation.comparison import Comparison, Difference, Side
from predimem.evaluation.comparison import compare as compare_reports
from predimem.evaluation.results import load_report
from predimem_cli import options
from predimem_cli.tables import console, describe_method, describe_trouble, groups_of, plain_table

LISTED = 20  # seeds

Run = Annotated[Path, typer.Argument(help="A run's folder, or its result.json.")]


def compare(a: Run, b: Run, *, as_json: options.Json = False) -> None:
    """Compare two runs seed by seed: the paired difference, its interval, an exact test, and the seeds that differ."""
    reports = load_report(a), load_report(b)
    found = compare_reports(*reports)
    if as_json:
        typer.echo(found.model_dump_json())
        return
    out = console()
    for name, report in zip("AB", reports, strict=True):
        out.print("\n   ".join([f"{name}: {describe_method(report)}", *describe_trouble(report)]), soft_wrap=True)
    by_goal = any(report.judged_by_goal for report in reports)
    if by_goal:
        out.print("with no planner to say done, a run is judged by whether it reaches the goal", soft_wrap=True)
    table = plain_table("goal" if by_goal else "TSR", "pairs", "A", "B", "B - A", "95 %", "p")
    for column in table.columns[1:]:
        column.justify = "right"
    for group in groups_of(found.tasks, found.categories, found):
        for name, row in group.items():
            table.add_row(name, str(row.pairs), *_cells(row.goal_rate if by_goal else row.tsr))
        table.add_section()
    table.add_row("CSR, all", str(found.pairs), *_cells(found.csr))
    if found.recall:
        table.add_row("recall, all", str(found.asked), *_cells(found.recall))
    out.print(table)
    for line in _remarks(found, by_goal=by_goal):
        out.print(line, soft_wrap=True)


def _cells(row: Difference) -> list[str]:
    interval = "{:+.0f} to {:+.0f}".format(*row.interval)
    return [f"{row.a:.1f}", f"{row.b:.1f}", f"{row.difference:+.1f}", interval, f"{row.p:.2g}"]


def _remarks(found: Comparison, *, by_goal: bool) -> list[str]:
    def won(side: Side) -> bool:
        return side.goal_reached if by_goal else side.success

    whole = found.goal_rate if by_goal else found.tsr
    lines = [f"only A succeeds on {whole.a_better} seeds, and only B on {whole.b_better}"]
    # Those that change the table come first.
    for seed in sorted(found.differing, key=lambda seed: won(seed.a) == won(seed.b))[:LISTED]:
        lines.append(f"  {seed.task} seed {seed.seed}: A {_told(seed.a)}, B {_told(seed.b)}")  # noqa: PERF401
    if len(found.differing) > LISTED:
        lines.append(f"  and {len(found.differing) - LISTED} more, which --json lists")
    if found.only_a or found.only_b or found.errors:
        lines.append(
            f"left out: {found.only_a} episodes only in A, {found.only_b} only in B, {found.errors} pairs with an error"
        )
    if changed := dict.fromkeys(".".join(key.split(".")[:2]).removeprefix("method.") for key in found.changed):
        lines.append(f"the runs differ in: {', '.join(changed)}")
    return lines


def _told(side: Side) -> str:
    if side.success:
        return "success"
    return f"{side.outcome} at " + ("the goal" if side.goal_reached else f"{side.finished}/{side.stages} stages")
