"""`predimem experiment`."""

from pathlib import Path
from typing import Annotated

import typer

from predimem.core.errors import PrediMemError
from predimem.evaluation.experiments.definition import Split, read_study, require_arms
from predimem.evaluation.experiments.write_up import remarks, tables
from predimem_cli import options
from predimem_cli.commands.train import Precision
from predimem_cli.tables import Meter, console, plain_table


def experiment(  # noqa: PLR0913
    studies: Annotated[
        list[str],
        typer.Argument(
            metavar="STUDY...", help="paper, brief, delay, marathon, teaching, toy, or a YAML file. The later wins."
        ),
    ],
    *,
    arm: Annotated[list[str] | None, typer.Option(help="Run only this condition. May be repeated.")] = None,
    evaluation: Annotated[bool, typer.Option(help="Whether to score on evaluation seeds too.")] = True,
    data: Annotated[Path | None, typer.Option(help="Demonstrations to use, in place of generating them.")] = None,
    precision: Annotated[
        Precision | None, typer.Option(help="Of training. By default bf16 where the device has it.")
    ] = None,
    workers: options.Workers = None,
    out: options.Out = None,
    as_json: options.Json = False,
) -> None:
    """Train and score a study's conditions, and weigh its claims. Run again with the same --out, it resumes."""
    study = read_study(studies)
    require_arms(study, arm or ())

    from predimem_cli.experiment.run import Experiment

    folder = out or options.new_run_folder("study")
    splits: tuple[Split, ...] = ("validation", "evaluation") if evaluation else ("validation",)
    with Meter() as meter:
        running = Experiment(study, folder, meter)
        bfloat16 = None if precision is None else precision is Precision.bf16
        findings = running.run(arm or list(study.arms), splits, dataset=data, workers=workers, bfloat16=bfloat16)
    if as_json:
        typer.echo(findings.model_dump_json())
    else:
        for table in tables(findings):
            shown = plain_table(*table.headings)
            shown.padding = 0, 0, 0, 1
            for column in shown.columns:
                column.overflow = "fold"
            for row in table.rows:
                shown.add_row(*row)
            console().print(table.title, shown, "", sep="\n")
        console().print(*remarks(findings), f"findings: {folder / 'findings.md'}", sep="\n", soft_wrap=True)
    if running.failures:
        more = f", and {len(running.failures) - 1} more failed" if len(running.failures) > 1 else ""
        raise PrediMemError(f"{running.failures[0]}{more}; to try again, run the same command with --out {folder}")
