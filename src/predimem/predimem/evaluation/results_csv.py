"""A result as CSV: a row for each score, and a row for each episode."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from predimem.core.files import write_atomically
from predimem.evaluation.results import Report, Score

SCORES, EPISODES = "scores.csv", "episodes.csv"


def write_sheets(report: Report, folder: Path) -> None:
    groups: dict[str, Mapping[str, Score]] = {
        "task": report.tasks,
        "category": report.categories,
        "all": {"all": report},
    }
    _write(
        folder / SCORES,
        "level,name,trials,errors,tsr,tsr_low,tsr_high,csr,csr_low,csr_high,goal_rate,recall,recall_low,recall_high,asked,unasked",
        (
            (level, name, s.trials, s.errors)
            + ((s.tsr, *s.tsr_interval, s.csr, *s.csr_interval, s.goal_rate) if s.trials else ("",) * 7)
            + ((s.recall, *s.recall_interval) if s.asked else ("",) * 3)
            + (s.asked, s.unasked)
            for level, scores in groups.items()
            for name, s in scores.items()
        ),
    )
    categories = {name: info.category for name, info in report.task_info.items()}
    _write(
        folder / EPISODES,
        "task,category,seed,outcome,success,goal_reached,finished,stages,seconds,keyframes,reason,recalled,forgotten",
        (
            (e.task, categories.get(e.task, ""), e.seed, e.outcome)
            # An error's cells are empty, so that a column's mean leaves it out as the score does.
            + (
                (int(e.success), int(e.goal_reached), e.finished, len(e.stages), e.seconds, len(e.keyframes))
                if e.scored
                else ("",) * 6
            )
            + (e.reason,)
            + ((e.recalls.count(True), e.recalls.count(False)) if e.scored and e.recalls else ("", ""))
            for e in report.episodes
        ),
    )


def _write(path: Path, header: str, rows: Iterable[Sequence[object]]) -> None:
    text = io.StringIO()
    csv.writer(text).writerows([header.split(","), *(map(_cell, row) for row in rows)])
    write_atomically(path, text.getvalue().encode())


def _cell(value: object) -> object:
    """A spreadsheet would take some text for a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(("=", "+", "-", "@")) else value
