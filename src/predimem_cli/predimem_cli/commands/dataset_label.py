"""`predimem dataset label`."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from predimem.core.config import read_config
from predimem.core.errors import InputError
from predimem.core.settings import Settings
from predimem.data.labels.keyframe_rules import KeyframeRules
from predimem.data.robot_task import TeachingTask, task_path
from predimem.planner.chat.briefing import choices
from predimem.runtime.registry import PATIENT, find_learned_planner
from predimem_cli import options
from predimem_cli.tables import Meter, console

EVERY = Settings().planner_latency


def label(  # noqa: PLR0913
    data: Annotated[Path, typer.Argument(help="A folder of episodes.")],
    *,
    keyframes: Annotated[bool, typer.Option("--keyframes", help="Find keyframes again, where none is edited.")] = False,
    rules: Annotated[Path | None, typer.Option(help="The same, with this YAML file's thresholds.")] = None,
    task: Annotated[str, typer.Option(help="A real task's file: its notes, and its subtasks for a model.")] = "",
    planner: Annotated[
        str | None, typer.Option(help="Proposes missing subtasks: builtin, a folder, a hub name or a server's URL.")
    ] = None,
    subtasks: Annotated[Path | None, typer.Option(help="A file of up to 500 allowed subtasks, one a line.")] = None,
    every: Annotated[float, typer.Option(min=0.01, max=60, help="Seconds between the frames that it judges.")] = EVERY,
    replace: Annotated[bool, typer.Option("--replace", help="Propose for episodes that have subtasks too.")] = False,
    as_json: options.Json = False,
) -> None:
    """Add the labels that episodes lack, and write all to labels.csv for editing. No edit is ever overwritten."""
    from predimem.data.labels.labeller import Labeller
    from predimem.data.labels.proposals import Proposer, read_subtasks

    if planner is None and (subtasks or replace or every != EVERY):
        raise InputError("--subtasks, --every and --replace are for a model's proposals; give --planner too")
    labeller = Labeller(replace=replace)
    listed: tuple[str, ...] = ()
    if task:
        taught = read_config(TeachingTask, task_path(task), "the task")
        if not (taught.notes or (planner and taught.subtasks)):
            raise InputError(f"the task {taught.name} has no notes; add them as docs/teaching.md shows")
        labeller.task, listed = taught if taught.notes else None, choices(taught.all_subtasks())
    if rules or keyframes:
        labeller.rules = read_config(KeyframeRules, rules, "the rules") if rules else KeyframeRules()
    if planner is not None:
        reader = find_learned_planner(planner, PATIENT)
        listed = read_subtasks(subtasks) if subtasks else () if reader.manifest.subtasks else listed
        labeller.proposer = Proposer(reader, listed, every)
    with Meter() as meter:
        episodes, files = labeller.run(data, meter.update)
    if labeller.unfit and not labeller.proposed:
        raise InputError(f"no subtasks could be proposed: {labeller.unfit[0]}")

    warnings = labeller.warnings + labeller.unfit
    if as_json:
        report = {"episodes": list(map(asdict, episodes)), "proposed": labeller.proposed, "warnings": warnings}
        typer.echo(json.dumps(report | {"files": list(map(str, files))}))
        return
    counts = {
        "episodes": len(episodes),
        "edited": sum(bool(episode.edited) for episode in episodes),
        "model-labelled": sum(episode.labelled_by.startswith("model-labelled") for episode in episodes),
        "with notes": sum(bool(episode.notes) for episode in episodes),
        "without subtasks": sum(not episode.subtasks for episode in episodes),
    }
    lines = [*(f"warning: {text}" for text in warnings), ", ".join(f"{n} {what}" for what, n in counts.items() if n)]
    if labeller.proposer and not labeller.proposed:
        lines.append("nothing was proposed: give --replace for episodes that have subtasks")
    for line in (*lines, *(f"edit {file}" for file in files)):
        console().print(line, soft_wrap=True)
