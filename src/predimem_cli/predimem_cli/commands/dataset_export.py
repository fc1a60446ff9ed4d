"""`predimem dataset export`."""

import importlib.util
import json
from pathlib import Path
from typing import Annotated, Any, cast, get_args

import typer

from aloha_bringup import profiles
from predimem.core.config import read_config
from predimem.core.errors import InputError, unknown
from predimem.core.profile import Profile
from predimem.data.exporters.sources import ExportJob, ExportLog, Format, Prompt, open_sources
from predimem_arena.tasks.catalogue import get_task
from predimem_cli import options
from predimem_cli.tables import Meter, console, plain_table


def export(  # noqa: PLR0913
    data: Annotated[Path, typer.Argument(help="A folder of episodes.")],
    *,
    kind: Annotated[str, typer.Option("--format", help="lerobot-v2.1 (for openpi), lerobot-v3 or qwen-vl.")],
    out: Annotated[Path, typer.Option(help="A new folder, or that of the same export.")],
    prompt: Annotated[
        str, typer.Option(help="A row's prompt: subtask; instruction, for a policy alone; or executed.")
    ] = "subtask",
    language: Annotated[
        bool, typer.Option("--language", help="For lerobot-v3: add subtask and memory rows, which LeRobot 0.7 reads.")
    ] = False,
    camera: Annotated[list[str] | None, typer.Option(help="A camera to keep. May be repeated.")] = None,
    profile: Annotated[str | None, typer.Option(help="Gives the rate and image size [default: the data's].")] = None,
    task: Annotated[list[Path] | None, typer.Option(help="The task file that episodes were generated from.")] = None,
    recipe: Annotated[Path | None, typer.Option(help="For qwen-vl: the planner's recipe.")] = None,
    workers: options.Workers = None,
    as_json: options.Json = False,
) -> None:
    """Write episodes for a policy's or a planner's trainer. Run again, it brings the same --out up to date."""
    job = ExportJob(
        format=cast(Format, _chosen("format", kind, Format)),
        prompt=cast(Prompt, _chosen("prompt", prompt, Prompt)),
        source=str(data.resolve()),
    )
    chat, log, cameras = job.format == "qwen-vl", ExportLog(), tuple(dict.fromkeys(camera or ()))
    unused: dict[str, object] = (
        {"prompt": job.prompt != "subtask", "profile": profile, "task": task} if chat else {"recipe": recipe}
    )
    unused["language"] = language and job.format != "lerobot-v3"
    if given := [name for name, value in unused.items() if value]:
        raise InputError(f"--{given[0]} means nothing to the format {job.format}; leave it out")
    if not chat and not importlib.util.find_spec("pyarrow"):
        raise InputError("a LeRobot export needs pyarrow; run pip install 'predimem[data]'")
    episodes = open_sources(data, out, log)

    with Meter() as meter:
        shared: dict[str, Any] = {"log": log, "workers": workers, "progress": meter.update}
        if chat:
            from predimem.training.qwen_export import export_qwen
            from predimem.training.recipe import Recipe

            chosen = read_config(Recipe, recipe, "the recipe") if recipe else Recipe()
            made = export_qwen(episodes, out, job, recipe=chosen, cameras=cameras, **shared)
        else:
            from predimem.data.exporters.lerobot import export_lerobot
            from predimem.data.exporters.plan import PolicyOptions, profile_of

            if profile:
                robot: Profile | None = profiles.find_profile(profile)
            else:
                robot = profile_of(data, episodes, profiles.shipped(), profiles.DEFAULT)
            for file in task or ():
                get_task(str(file))
            simulation = None
            if robot and (generated := [each for each in episodes.values() if each.info.origin is None]):
                from predimem_arena.generation.resimulation import resimulation_for

                simulation = resimulation_for(generated, log.warnings)
            policy = PolicyOptions(job.prompt, robot, cameras, simulation, language)
            made = export_lerobot(episodes, out, job, policy, **shared)
    _report({"format": job.format, "out": str(out)} | made, log, as_json=as_json)


def _chosen(what: str, text: str, choices: object) -> str:
    name = text.strip().lower().replace("-v3.0", "-v3")
    if name not in get_args(choices):
        raise unknown(what, text, get_args(choices))
    return name


def _report(made: dict[str, Any], log: ExportLog, *, as_json: bool) -> None:
    skipped = [{"episode": name, "reason": reason} for name, reason in sorted(log.skipped.items())]
    for each in skipped:
        console(stderr=True).print(f"{each['episode']} is left out: {each['reason']}", soft_wrap=True)
    for warning in log.warnings:
        console(stderr=True).print(f"warning: {warning}", soft_wrap=True)
    if as_json:
        typer.echo(json.dumps({"version": 1, **made, "skipped": skipped, "warnings": log.warnings}))
        return
    counts: dict[str, str] = {key: f"{made[key]:,}" for key in ("episodes", "frames", "fps", "samples") if key in made}
    counts |= {
        "prompts": str(len(made["prompts"])),
        "sources": f"{made['sources']} of {made['sources'] + len(skipped)}",
    }
    table = plain_table(*counts)
    table.add_row(*counts.values())
    console().print(table)
    console().print(f"{made['format']}: {made['out']}", soft_wrap=True)
