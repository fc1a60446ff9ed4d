"""`predimem dataset import`."""

import enum
import functools
import json
import os
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from aloha_bringup import profiles
from predimem.core.config import validate
from predimem.core.errors import InputError
from predimem.core.namespace import clean_namespace
from predimem.core.profile import Profile, load_profile
from predimem.data.importers.source import ImportOptions
from predimem_cli import options
from predimem_cli.options import OfficialRoot
from predimem_cli.tables import Meter, console
from predimem_official.checkout import ROOT_VARIABLE, Checkout
from predimem_official.tasks import read_tasks

if TYPE_CHECKING:
    from predimem.data.importers.run import ImportResult

STATUSES = ("added", "redone", "unchanged", "failed")
Ends = tuple[float, float] | None


class Colours(str, enum.Enum):
    auto = "auto"
    keep = "keep"
    swap = "swap"


def dataset_import(  # noqa: PLR0913
    source: Annotated[Path, typer.Argument(metavar="SRC", help="A bag, HDF5 file, video, LeRobot dataset or folder.")],
    *,
    out: Annotated[Path, typer.Option(help="The dataset's folder: a new one, or one that this command made.")],
    profile: Annotated[str | None, typer.Option(help="The robot, if the source does not hold its profile.")] = None,
    task: Annotated[str, typer.Option(help="The task's name, in place of the source's.")] = "",
    instruction: Annotated[str, typer.Option(help="What the robot was told, in place of the source's.")] = "",
    camera: Annotated[list[str] | None, typer.Option(help="A camera to keep; all by default. May be repeated.")] = None,
    fps: Annotated[float | None, typer.Option(help="The rate of HDF5 files, which store no times.")] = None,
    colours: Annotated[
        Colours,
        typer.Option(
            case_sensitive=False,
            help="Whether to swap red and blue. auto swaps only ALOHA's JPEGs and data_tools' raw pictures.",
        ),
    ] = Colours.auto,
    gripper: Annotated[
        Ends,
        typer.Option(
            metavar="CLOSED OPEN",
            help="The source's gripper values, if not metres. They become the profile's min and max, or 0 and 0.07 m.",
        ),
    ] = None,
    gripper_command: Annotated[
        Ends, typer.Option(metavar="CLOSED OPEN", help="The same for commands, if different.")
    ] = None,
    degrees: Annotated[bool, typer.Option("--degrees", help="The source's angles are degrees.")] = False,
    normalised: Annotated[bool, typer.Option("--normalised", help="Its joints are LeRobot's -100 to 100.")] = False,
    next_state: Annotated[bool, typer.Option("--next-state", help="Take commands from the measured joints.")] = False,
    base: Annotated[
        bool | None,
        typer.Option(
            "--base/--no-base",
            help="Keep the base's speeds [default: if the profile has a base, or without --profile if it moves].",
        ),
    ] = None,
    lossless: Annotated[
        bool, typer.Option("--lossless", help="Store raw and decoded pictures as PNG, not as JPEG of quality 95.")
    ] = False,
    namespace: Annotated[
        str | None, typer.Option(help="The ROS namespace of a bag's robot, or / [default: that of its one graph].")
    ] = None,
    official_root: OfficialRoot = None,
    as_json: options.Json = False,
) -> None:
    """Bring in bags, HDF5 files, LeRobot datasets and videos. Run again, it adds or redoes what has changed."""
    given = {
        "profile": profiles.find_profile(profile) if profile else None,
        "task": task,
        "instruction": instruction,
        "cameras": sorted(set(camera or ())),
        "fps": fps,
        "colours": colours.value,
        "gripper": gripper,
        "gripper_command": gripper_command,
        "degrees": degrees,
        "normalised": normalised,
        "next_state": next_state,
        "base": {None: "auto", True: "keep", False: "drop"}[base],
        "lossless": lossless,
        "namespace": namespace and clean_namespace(namespace),
    }
    chosen = validate(ImportOptions, given, "the options")
    try:
        from predimem.data.importers.run import Importer, summarise
    except ModuleNotFoundError as error:
        raise InputError(f"importing needs {error.name}; run pip install 'predimem[data]'") from error

    importer = Importer(source, out, chosen, _shipped())
    if official_root or (importer.has_benchmark and os.environ.get(ROOT_VARIABLE, "").strip()):
        tasks = read_tasks(Checkout.find(official_root).root)
        importer.instruct({name: each.instruction for name, each in tasks.items()})
    results = []
    with Meter() as meter:
        for result in importer.run():
            results.append(result)
            if not result.info:
                meter.say(f"{result.name} is skipped: {result.error}")
            meter.update("episodes", len(results), len(importer.sources))
    assumed, warnings = summarise(results)
    counts, rows = Counter[str](result.status for result in results), list(map(_row, results))
    if as_json:
        totals = {status: counts[status] for status in STATUSES}
        typer.echo(json.dumps({"out": str(out), **totals, "episodes": rows, "warnings": warnings}))
        return
    for kind, lines in (("assumed", assumed), ("warning", warnings)):
        for line in lines:
            console().print(f"{kind}: {line}", soft_wrap=True)
    console().print(", ".join(f"{counts[status]} {status}" for status in STATUSES if counts[status]))
    console().print(f"dataset: {out}", soft_wrap=True)


@functools.cache
def _shipped() -> list[Profile]:
    return [load_profile(path) for path in profiles.shipped().values()]


def _row(result: "ImportResult") -> dict[str, Any]:
    row = {"source": result.name, "format": result.format, "status": result.status}
    if not (info := result.info):
        return row | {"error": result.error}
    return row | {
        "path": str(result.path),
        "frames": info.frames,
        "subtasks": len(info.subtasks),
        "keyframes": len(info.keyframes),
        "warnings": list(info.origin.warnings if info.origin else ()),
        "assumed": list(info.origin.assumed if info.origin else ()),
    }
