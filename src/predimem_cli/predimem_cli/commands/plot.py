"""`predimem plot`."""

import enum
import math
from pathlib import Path
from typing import Annotated

import typer

from predimem.core.errors import InputError
from predimem.evaluation.results import MEASURES, Score, load_report
from predimem.viz.plots import Point, line_plot, save
from predimem_arena.tasks.twins import shell_game
from predimem_cli.tables import console

SPEEDS = {shell_game.NAME: 1.0} | {
    task.name: speed for task, speed in zip(shell_game.VARIANTS, shell_game.SPEEDS, strict=True)
}
CUPS = 3


class Measure(str, enum.Enum):
    tsr = "tsr"
    csr = "csr"
    recall = "recall"


def plot(
    runs: Annotated[
        list[str], typer.Argument(metavar="[LABEL[@X]=]RUN...", help="Evaluations. Those of one label make a line.")
    ],
    *,
    against: Annotated[str, typer.Option(help="speed, for the suite shell-speeds; or the name of what X is.")],
    out: Annotated[Path, typer.Option(help="A .png, .svg, .pdf or .webp file.")],
    score: Annotated[Measure, typer.Option(case_sensitive=False)] = Measure.tsr,
    chance: Annotated[float | None, typer.Option(min=0, max=100, help="Where to draw a line for chance.")] = None,
) -> None:
    """Draw scores with their 95 % intervals, against the shell game's speed or any number that you give each run."""
    by_speed = against.strip().lower() == "speed"
    lines: dict[str, dict[float, Point]] = {}
    for run in runs:
        label, x, path = _parse(run)
        report = load_report(path)
        if x is not None:
            scores: dict[float, Score] = {x: report}
        elif by_speed:
            scores = {SPEEDS[task]: own for task, own in report.tasks.items() if task in SPEEDS}
        else:
            raise InputError(f"{path} has no place on the axis; write LABEL@X={path}, with a number for X")
        found = {place: Point(place, *point) for place, own in scores.items() if (point := own.point(score.value))}
        if not found:
            what = "decision that needs an old fact" if score is Measure.recall else "episode"
            raise InputError(f"{path} has no scored {what}" + " of the suite shell-speeds" * (x is None))
        line = lines.setdefault(label or report.method.planner.name, {})
        if twice := line.keys() & scores.keys():
            raise InputError(f"{path} gives its line a second point at {min(twice):g}; give it another LABEL=")
        line |= found
    if by_speed:
        against = "Shuffle speed, times normal"
        chance = 100 / CUPS if chance is None and score is Measure.tsr else chance
    points = {label: list(line.values()) for label, line in lines.items()}
    save(line_plot(points, against, f"{MEASURES[score.value]}, %", chance=chance), out)
    console().print(f"picture: {out}", soft_wrap=True)


def _parse(run: str) -> tuple[str, float | None, Path]:
    if "=" not in run or Path(run).exists():
        return "", None, Path(run)
    name, _, path = run.partition("=")
    label, at, number = name.partition("@")
    try:
        x = float(number) if at else None
    except ValueError:
        x = math.nan
    if x is not None and not math.isfinite(x):
        raise InputError(f"{run}: what follows @ must be a number, as in blocking@200=runs/a")
    return label.strip(), x, Path(path).expanduser()
