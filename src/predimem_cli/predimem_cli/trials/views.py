"""The tasks, the plan and the scores, each as a table or as JSON."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby

import typer

from predimem.data.robot_task import TrialTask
from predimem.evaluation.results import Score
from predimem.evaluation.trials.log import TrialLog
from predimem.evaluation.trials.plan import Trial
from predimem.evaluation.trials.scoring import episode_of, reports
from predimem.monitor.result import EpisodeResult
from predimem_cli.tables import console, plain_table


def show_tasks(tasks: Sequence[TrialTask], *, as_json: bool) -> None:
    if as_json:
        typer.echo(json.dumps({"tasks": {task.name: task.model_dump() for task in tasks}}))
        return
    table = plain_table("task", "memory", "limit", "instruction")
    for task in tasks:
        table.add_row(task.name, task.memory, f"{task.time_limit:g} s", task.instruction)
    console().print(table)


def show_plan(order: Sequence[Trial], tasks: Sequence[TrialTask], *, as_json: bool) -> None:
    by_name = {task.name: task for task in tasks}
    if as_json:
        plan = [trial._asdict() | {"setup": by_name[trial.task].draw(trial.seed).model_dump()} for trial in order]
        typer.echo(json.dumps({"plan": plan}))
        return
    out = console()
    for name, of_task in groupby(order, lambda trial: trial.task):
        task, table = by_name[name], plain_table("seed", "methods in turn", "set-up")
        for seed, turns in groupby(of_task, lambda trial: trial.seed):
            setup = task.draw(seed)
            table.add_row(str(seed), ", ".join(trial.method for trial in turns), " ".join(setup.before + setup.during))
        out.print(name + (f": {task.props}" if task.props else ""), style="bold", soft_wrap=True)
        out.print(table, "")
    hours = sum(by_name[trial.task].time_limit for trial in order) / 3600
    out.print(f"{len(order)} trials, with at most {hours:.1f} hours of rollouts")


def show_scores(log: TrialLog, *, as_json: bool) -> None:
    if as_json:
        voids = [attempt for attempt in log.attempts if attempt.void]
        summary = {
            "emulate": log.study.emulate,
            "planned": len(log.order),
            "marked": len(log.order) - len(log.left()),
            "methods": {name: report.model_dump() for name, report in reports(log).items()},
            "voided": [{"attempt": void.number, **void.trial._asdict(), "reason": void.void} for void in voids],
        }
        typer.echo(json.dumps(summary))
        return
    headings, *rows = score_table(log)
    table = plain_table(*headings)
    for column in table.columns[:2]:
        column.overflow = "fold"
    for column in table.columns[2:]:
        column.justify, column.no_wrap = "right", True
    table.padding = (0, 1, 0, 0)
    for row in rows:
        table.add_row(*row)
    out = console()
    out.print(table)
    for note in score_notes(log):
        out.print(note, soft_wrap=True)


def score_table(log: TrialLog) -> tuple[tuple[str, ...], ...]:
    """The first row has the headings."""
    results = reports(log)
    rows: list[tuple[str, ...]] = [("task", "method", "n", "TSR", "95 %", "CSR", "95 %", "goal", "void")]
    begun = sorted({task for report in results.values() for task in report.tasks})
    for task in begun:
        for index, (name, report) in enumerate(results.items()):
            rows.append(("" if index else task, name, *_cells(report.tasks.get(task) or Score.of([]))))
    if len(begun) != 1:
        for index, (name, report) in enumerate(results.items()):
            rows.append(("" if index else "all", name, *_cells(report)))
    return tuple(rows)


def score_notes(log: TrialLog) -> Iterator[str]:
    for entry in log.study.methods:
        method = entry.method
        yield f"{entry.name}: planner {method.planner}, policy {method.policy}, memory {method.settings.memory}"
    for attempt in log.attempts:
        which = f"attempt {attempt.number}, {attempt.task}, {attempt.seed}, {attempt.method}"
        if attempt.void:
            yield f"void: {which}: {attempt.void}"
        elif attempt.marks and (result := episode_of(log, attempt)).assisted:
            yield f"assisted: {which}: {describe_help(result)}"
    marked = len(log.order) - len(log.left())
    yield f"{marked} of {len(log.order)} trials are marked" + (", in a rehearsal" if log.study.emulate else "")


def describe_help(result: EpisodeResult) -> str:
    count = len(result.stages)
    return f"scored as a failure, with {round(result.stage_share * count)} of {count} stages finished before the help"


def _cells(score: Score) -> list[str]:
    if not score.trials:
        return ["0", *"-" * 5, str(score.errors)]
    tsr, csr = ("{:.0f}-{:.0f}".format(*bounds) for bounds in (score.tsr_interval, score.csr_interval))
    rates = [f"{score.tsr:.1f}", tsr, f"{score.csr:.1f}", csr, f"{score.goal_rate:.1f}"]
    return [str(score.trials), *rates, str(score.errors)]
