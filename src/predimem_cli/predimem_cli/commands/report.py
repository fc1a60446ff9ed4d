"""`predimem report`."""

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from predimem.core.errors import InputError
from predimem.core.files import write_atomically
from predimem.monitor.result import first_problem
from predimem_cli.tables import Meter, console, describe_trouble

if TYPE_CHECKING:
    from predimem_cli.report.analysis import Study

MAX_VIDEOS = 50


def report(  # noqa: PLR0913
    run: Annotated[Path, typer.Argument(help="The folder of a run of sim, robot or eval.", metavar="RUN")],
    *,
    episode: Annotated[str | None, typer.Option(help="One episode of an evaluation, as arena/04:1000003.")] = None,
    videos: Annotated[int, typer.Option(min=0, max=MAX_VIDEOS, help="How many episodes get pictures.")] = 6,
    ablate: Annotated[bool, typer.Option("--ablate", help="Rerun their decisions without each keyframe.")] = False,
    call: Annotated[list[int] | None, typer.Option(min=1, help="A call to rerun. May be repeated.")] = None,
    planner: Annotated[str | None, typer.Option(help="To rerun: the run's planner, unless that is builtin.")] = None,
    animation: Annotated[Path | None, typer.Option(help="Write the episode to this .webp file, and no page.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the diagnosis as JSON, and write no page.")] = False,
) -> None:
    """Write a page that shows what the planner saw and answered, and why episodes failed."""
    from predimem_cli.report import page, rerun
    from predimem_cli.report.analysis import Study
    from predimem_cli.report.run import name_of, open_run

    opened, ablate = open_run(run), ablate or bool(call)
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
    model = rerun.load_planner(opened.report.method, planner) if ablate else None
    with Meter() as meter:
        study = Study(opened, episodes, meter.update)
        if animation:
            _animate(study, animation)
            return
        if model or not as_json:
            # A success among failures teaches less than they do, and must be played again first.
            chosen = [case for case in study.by_interest() if case.cause] or study.by_interest()[:1]
            study.look_closely(chosen[:videos], 0 if as_json else page.PICTURE_BYTES, model, call or ())
    if as_json:
        typer.echo(json.dumps(study.diagnosis()))
        return
    name = "" if episode is None else "-" + re.sub(r"[^\w.-]+", "-", name_of(episodes[0]))[-100:]
    path = opened.folder / f"report{name}.html"
    try:
        write_atomically(path, page.render(study))
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; copy the run to a folder of yours") from error
    _announce(study, path)


def _animate(study: "Study", path: Path) -> None:
    from predimem.viz.run_video import write_animation

    found = study.evidence(study.cases[0])
    write_animation(path, study.investigator.frames(found, all_cameras=True), found.result, study.run.report.method)
    console().print(f"animation: {path}", soft_wrap=True)


def _printable(line: str) -> str:
    return "".join(char if char.isprintable() else " " for char in line)


def _announce(study: "Study", path: Path) -> None:
    out = console()
    if len(study.cases) > 1:
        for cause, count in study.counts().items():
            if count:
                out.print(f"{count:5}  {cause.replace('_', ' ')}")
        for line in describe_trouble(study.run.report):
            out.print(_printable(line), soft_wrap=True)
    elif first := study.cases[0].cause:
        explanation = study.cases[0].summary["explanation"]
        out.print(_printable(f"{first.replace('_', ' ')}: {explanation}"), soft_wrap=True)
        if (problem := first_problem(study.cases[0].result.events)) and problem.text.rstrip(".") not in explanation:
            out.print(_printable(f"the first failed call: {problem.text}"), soft_wrap=True)
    out.print(f"report: {path}", soft_wrap=True)
