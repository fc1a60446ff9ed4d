"""What merging any runs needs: finding them, checking that they are of one job, and uniting their files."""

import filecmp
import os
import shutil
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

from predimem.core.config import C, read_json
from predimem.core.errors import InputError
from predimem.core.files import replacing
from predimem.core.jobs.shards import SHARD_FILE


def find_runs(given: Sequence[Path], out: Path, job_files: Collection[str]) -> tuple[str, list[Path]]:
    """The job file that they all have, and the runs. A folder of runs stands for those in it, but for `out`."""

    def kind(folder: Path) -> str:
        return next((name for name in job_files if (folder / name).is_file()), "")

    runs: dict[Path, Path] = {}
    for path in given:
        if path.is_file() and len(given) > 1 and not kind(path.parent):
            continue  # a log beside the shards, which the shell's * matched
        if not path.is_dir():
            raise InputError(f"{path} is not a folder; give the --out folders of the runs")
        if not (found := [path] if kind(path) else sorted(filter(kind, path.iterdir()))):
            raise InputError(f"{path} holds no {' or '.join(job_files)}; give the --out folders of eval or generate")
        runs |= {folder.resolve(): folder for folder in found}
    if (out / SHARD_FILE).exists():
        raise InputError(f"{out} holds a shard; choose another --out")
    runs.pop(out.resolve(), None)
    if inside := next((runs[parent] for parent in out.resolve().parents if parent in runs), None):
        raise InputError(f"--out lies inside {inside}, where its episodes would count twice; choose another")
    if not runs:
        raise InputError("there is nothing to merge; give the --out folders of the runs, and a new --out")
    kinds = {kind(folder): folder for folder in runs.values()}
    if len(kinds) > 1:
        raise InputError("{} and {} are of different commands; merge each kind apart".format(*kinds.values()))
    return next(iter(kinds)), list(runs.values())


def common_job(model: type[C], folders: Sequence[Path], name: str) -> C:
    first, *others = (read_json(model, folder / name, "the job file") for folder in folders)
    for folder, job in zip(folders[1:], others, strict=True):
        if keys := differences(first.model_dump(), job.model_dump()):
            raise InputError(f"{folders[0]} and {folder} differ in {keys[0]}; only runs of one job can be merged")
    return first


def differences(first: Mapping[str, Any], second: Mapping[str, Any]) -> list[str]:
    """The keys whose values differ, with dots between those of nested mappings."""
    found = []
    for key in {**first, **second}:
        a, b = first.get(key), second.get(key)
        if isinstance(a, Mapping) and isinstance(b, Mapping):
            found += [f"{key}.{inner}" for inner in differences(a, b)]
        elif a != b:
            found.append(key)
    return found


def unite(folders: Sequence[Path], skipped: Collection[str]) -> dict[Path, Path]:
    """For each name at any depth, a file that has it."""
    files: dict[Path, Path] = {}
    for folder in folders:
        for path in sorted(folder.rglob("*")):
            name = path.relative_to(folder)
            if str(name) in skipped or any(part.startswith(".") for part in name.parts) or not path.is_file():
                continue
            if (first := files.setdefault(name, path)) != path and not filecmp.cmp(first, path, shallow=False):
                raise InputError(f"{first} and {path} differ; remove the one that you do not want")
    return files


def place(source: Path, target: Path) -> None:
    """As a hard link where it can be: our files are replaced, and never changed."""
    if target.exists() and target.samefile(source):
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    with replacing(target) as scratch:
        try:
            os.link(source.resolve(), scratch)
        except OSError:
            shutil.copyfile(source, scratch)
