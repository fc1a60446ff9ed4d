"""`predimem dataset check`."""

import json
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from predimem.core.errors import InputError
from predimem.data.episode import episode_paths
from predimem_cli import options
from predimem_cli.tables import Meter, console


def check(
    data: Annotated[Path, typer.Argument(help="A folder of episodes. Nothing is written to it.")],
    *,
    out: Annotated[Path | None, typer.Option(help="For the contact sheets. The default is new, under ./runs.")] = None,
    sheets: Annotated[bool, typer.Option(help="Draw a contact sheet of each episode.")] = True,
    as_json: options.Json = False,
) -> None:
    """Report gaps, skew, frozen cameras, wrong units, commands and labels, and draw each episode's keyframes."""
    from predimem.data.checks.dataset import check_dataset
    from predimem.viz.contact_sheet import write_contact_sheet

    episode_paths(data)  # before a folder is made
    folder = _folder(out) if sheets else None
    with Meter() as meter:
        report = check_dataset(data, partial(write_contact_sheet, folder) if folder else None, meter.update)
    if as_json:
        typer.echo(json.dumps(asdict(report)))
        return
    episodes = report.episodes
    totals = [
        f"{len(episodes)} episodes",
        f"{sum(episode.seconds for episode in episodes) / 60:.1f} minutes",
        f"{sum(len(episode.keyframes) for episode in episodes)} keyframes",
        f"{len({text for episode in episodes for text in episode.subtasks})} subtasks",
        *[f"{len(report.damaged)} damaged"] * bool(report.damaged),
        f"{len(report.warnings) or 'no'} warning{'s' * (len(report.warnings) != 1)}",
    ]
    lines = [*(f"warning: {text}" for text in report.warnings), ", ".join(totals)]
    for line in (*lines, *[f"contact sheets are in {folder}"] * bool(folder and episodes)):
        console().print(line, soft_wrap=True)


def _folder(out: Path | None) -> Path | None:
    if out is None:
        try:
            return options.new_run_folder("check")
        except InputError as error:  # as when it is run from within a read-only dataset
            console(stderr=True).print(f"no contact sheets are drawn: {error}", soft_wrap=True)
            return None
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"cannot use {out} as the output folder: {error.strerror}") from error
    return out
