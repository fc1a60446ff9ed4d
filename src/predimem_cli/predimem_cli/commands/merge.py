"""`predimem merge`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from predimem.core.errors import InputError
from predimem.core.files import resumable
from predimem.core.jobs.merging import common_job, find_runs, place, unite
from predimem.core.jobs.shards import SHARD_FILE, missing_shards
from predimem.evaluation.folder import JOB_FILE
from predimem.evaluation.merging import merge_evaluations
from predimem_cli import options
from predimem_cli.commands import generate
from predimem_cli.commands.evaluate import announce
from predimem_cli.tables import Meter

DATASET_FILE = "dataset.json"
DERIVED = ("clips.csv", "yield.json")


def merge(
    runs: Annotated[list[Path], typer.Argument(help="Folders of eval or of generate, or a folder of such folders.")],
    *,
    out: Annotated[Path, typer.Option(help="The folder of the whole.")],
    partial: Annotated[bool, typer.Option("--partial", help="Merge though shards are missing or unfinished.")] = False,
    as_json: options.Json = False,
) -> None:
    """Join the shards of an evaluation or of a dataset. The shards are left as they are."""
    kind, folders = find_runs(runs, out, (JOB_FILE, DATASET_FILE))
    # An evaluation keeps its errors, and shows them. A dataset would only be short.
    if gaps := missing_shards(folders, errors=kind == DATASET_FILE):
        told = ", ".join(gaps[:8]) + (f", and {len(gaps) - 8} more" if len(gaps) > 8 else "")
        if not partial:
            raise InputError(f"{told}; run each again with its --out, or merge what there is with --partial")
        typer.echo(f"this merge is partial: {told}", err=True)
    if kind == JOB_FILE:
        announce(merge_evaluations(folders, out, partial=partial), out, as_json=as_json)
    else:
        _merge_datasets(folders, out, as_json=as_json)


def _merge_datasets(folders: Sequence[Path], out: Path, *, as_json: bool) -> None:
    sources = [*folders, out] if (out / DATASET_FILE).exists() else folders
    job = common_job(generate.GenerationJob, sources, DATASET_FILE)
    files = unite(sources, (DATASET_FILE, SHARD_FILE, *DERIVED))
    with resumable(out, DATASET_FILE, job):
        with Meter() as meter:
            for done, (name, source) in enumerate(files.items(), 1):
                place(source, out / name)
                meter.update("files", done, len(files))
        generate.summarise(out, as_json=as_json)
