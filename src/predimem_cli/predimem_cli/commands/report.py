"""`predimem report`."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from aloha_bringup import profiles
from predimem.core.errors import InputError
from predimem.core.files import write_atomically
from predimem.monitor.result import first_problem
from predimem_cli.tables import Meter, console, describe_trouble

if TYPE_CHECKING:
    from predimem.evaluation.diagnosis.analysis import RunAnalysis

MAX_VIDEOS = 50


def report(  # noqa: PLR0913
    run: Annotated[Path, typer.Argument(help="The folder of a run of sim, robot or eval.", metavar="RUN")],
    *,
    episode: Annotated[str | None, typer.Option(help="One episode of an evaluation, as arena/04:1000003.")] = None,
    videos: Annotated[int, typer.Option(min=0, max=MAX_VIDEOS, help="How many episodes get pictures.")] = 6,
    ablate: Annotated[
        bool, typer.Option("--ablate", help="Rerun their decisions without each keyframe or note.")
    ] = False,
    call: Annotated[list[int] | None, typer.Option(min=1, help="A call to rerun. May be repeated.")] = None,
    planner: Annotated[str | None, typer.Option(help="To rerun: the run's planner, unless that is builtin.")] = None,
    animation: Annotated[Path | None, typer.Option(help="Write the episode to this .webp file, and no page.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the diagnosis as JSON, and write no page.")] = False,
) -> None:
    """Write a page that shows what the planner saw and answered, and why episodes failed."""
    from predimem.evaluation.diagnosis.ablation import load_planner_of
    from predimem.evaluation.diagnosis.analysis import RunAnalysis
    from predimem.evaluation.diagnosis.run_folder import name_of, open_run
    from predimem.viz.html_report import page
    from predimem.viz.html_report.film import Films

    opened, ablate = open_run(run, profiles.shipped()), ablate or bool(call)
    episodes = opened.report.episodes if episode is None else (opened.find(episode),)
    if not episodes:
        raise InputError(f"{opened.folder} has no finished episode yet")
    if (call or animation) and len(episodes) > 1:
        raise InputError(f"{'--call' if call else '--animation'} is for one episode; name it with --episode")
    if animation and (as_json or ablate or animation.suffix.lower() != ".webp"):
        raise InputError("--animation takes a file name that ends in .webp, and goes with neither --json nor --ablate")
    if planner is not None and not ablate:
        raise InputError("--planner is only for rerunning decisions; add --ablate")
    if ablate and not videos:
        raise InputError("--ablate reruns the episodes that get pictures; give --videos 1 or more")
    model = load_planner_of(opened.report.method, planner) if ablate else None
    with Meter() as meter:
        analysis = RunAnalysis(opened, episodes, meter.update)
        if animation:
            _animate(analysis, animation)
            return
        chosen = analysis.most_telling(videos) if model or not as_json else []
        films = Films(opened.report.method, page.PICTURE_BYTES // max(1, len(chosen)))
        analysis.look_closely(chosen, None if as_json else films.add, model, call or ())
    if as_json:
        typer.echo(json.dumps(analysis.diagnosis()))
        return
    name = "" if episode is None else "-" + re.sub(r"[^\w.-]+", "-", name_of(episodes[0]))[-100:]
    path = opened.folder / f"report{name}.html"
    try:
        write_atomically(path, page.render(analysis, films))
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; copy the run to a folder of yours") from error
    _announce(analysis, path)


def _animate(analysis: "RunAnalysis", path: Path) -> None:
    from predimem.viz.run_video import write_animation

    found = analysis.evidence(analysis.cases[0])
    write_animation(path, analysis.reader.frames(found, all_cameras=True), found.result, analysis.run.report.method)
    console().print(f"animation: {path}", soft_wrap=True)


def _printable(line: str) -> str:
    return "".join(char if char.isprintable() else " " for char in line)


def _announce(analysis: "RunAnalysis", path: Path) -> None:
    out = console()
    if len(analysis.cases) > 1:
        for cause, count in analysis.counts().items():
            if count:
                out.print(f"{count:5}  {cause.replace('_', ' ')}")
        for line in describe_trouble(analysis.run.report):
            out.print(_printable(line), soft_wrap=True)
    elif first := analysis.cases[0].cause:
        explanation = analysis.cases[0].summary["explanation"]
        out.print(_printable(f"{first.replace('_', ' ')}: {explanation}"), soft_wrap=True)
        if (problem := first_problem(analysis.cases[0].result.events)) and problem.text.rstrip(".") not in explanation:
            out.print(_printable(f"the first failed call: {problem.text}"), soft_wrap=True)
    out.print(f"report: {path}", soft_wrap=True)
