"""Imports every episode of a source that the dataset does not have yet."""

import errno
import os
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from predimem.core.config import Config
from predimem.core.errors import InputError, PrediMemError
from predimem.core.files import resumable
from predimem.core.profile import Profile
from predimem.data.episode_info import EpisodeInfo
from predimem.data.importers.bags.finding import METADATA
from predimem.data.importers.convert import Converter
from predimem.data.importers.discovery import discover
from predimem.data.importers.import_index import ImportIndex, short_hash
from predimem.data.importers.source import ImportOptions, Source, SourceError, cause_of, check_downloaded

JOB_FILE = "import.json"
BENCHMARK = "robomemarena"


class ImportJob(Config):
    """`import.json`. Sources and options are not part of it, so that one dataset can gather many."""

    version: Literal[1] = 1


@dataclass(frozen=True)
class ImportResult:
    name: str
    format: str
    status: Literal["added", "redone", "unchanged", "failed"]
    path: Path | None = None
    info: EpisodeInfo | None = None
    error: str = ""


class Importer:
    def __init__(self, source: Path, out: Path, options: ImportOptions, shipped: Sequence[Profile]) -> None:
        if not os.path.exists(source):  # noqa: PTH110 - pathlib raises for an overlong name
            raise InputError(f"{source} does not exist; give a bag, a file or a folder of them")
        source = source.parent if source.name == METADATA else source
        # A file keeps its own name, even if it is a link to a cache's.
        self._root = source.resolve() if source.is_dir() else source.parent.resolve() / source.name
        self._out, self._options, self._shipped = out.resolve(), options, shipped
        self.sources = discover(self._root, self._out)
        if self._out == self._root or any(_encloses(found, self._out) for found in self.sources):
            raise InputError(f"{out} lies in the source, which is never changed; choose another --out")

    @property
    def has_benchmark(self) -> bool:
        return any(source.format == BENCHMARK for source in self.sources)

    def instruct(self, instructions: dict[str, str]) -> None:
        """Gives each of RoboMemArena's tasks its instruction, which the files lack."""
        self._options = self._options.model_copy(update={"instructions": instructions})

    def run(self) -> Iterator[ImportResult]:
        # On the dataset's disk, since /tmp may be memory.
        scratch = self._out / ".unpacked"
        with resumable(self._out, JOB_FILE, ImportJob()):
            index, converter = ImportIndex(self._out, self._root), Converter(self._options, self._shipped, scratch)
            for source in self.sources:
                shutil.rmtree(scratch, ignore_errors=True)
                scratch.mkdir()
                try:
                    result = _import(source, index, converter, self._settings(source))
                except Exception as error:  # each format's library has errors of its own
                    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
                        raise PrediMemError(
                            f"the disk of {self._out} is full; make room, and run this again"
                        ) from error
                    if os.environ.get("PREDIMEM_DEBUG") and not isinstance(error, PrediMemError):
                        raise
                    result = ImportResult(index.name(source), source.format, "failed", error=_cause(source, error))
                finally:
                    shutil.rmtree(scratch, ignore_errors=True)
                yield result

    def _settings(self, source: Source) -> str:
        unused = set() if source.format == BENCHMARK else {"instructions"}
        return short_hash(self._options.model_dump_json(exclude_defaults=True, exclude=unused))


def summarise(results: Sequence[ImportResult]) -> tuple[list[str], list[str]]:
    """What was assumed, and the warnings. Raises `InputError` if every episode failed."""
    infos = [(result.name, result.info) for result in results if result.info]
    if not infos:
        raise InputError(f"nothing was imported; {results[0].name}: {results[0].error}")
    origins = [(name, info.origin) for name, info in infos if info.origin]
    warnings = _said_once((name, text) for name, origin in origins for text in origin.warnings)
    if len(layouts := {info.joints: name for name, info in infos if info.joints}) > 1:
        first, second = list(layouts.values())[:2]
        warnings.append(f"{first} and {second} have different joints; if one has a base, give --base or --no-base")
    return _said_once((name, text) for name, origin in origins for text in origin.assumed), warnings


def _said_once(remarks: Iterable[tuple[str, str]]) -> list[str]:
    """Each text, with the episodes that it is true of."""
    sources = defaultdict(list)
    for name, text in remarks:
        sources[text].append(name)
    return [
        f"{names[0]}{f' and {len(names) - 1} more' if names[1:] else ''}: {text}" for text, names in sources.items()
    ]


def _cause(source: Source, error: Exception) -> str:
    """To a format's library, what stands in for a file that was never downloaded is only damage."""
    # Tables have videos that may not be wanted, so their readers check each file that they open.
    if not source.format.startswith(("lerobot", "hdf5")):
        try:
            for file in filter(os.path.isfile, (*source.files, source.path)):
                check_downloaded(file)
        except (SourceError, OSError) as found:
            return cause_of(found)
    return cause_of(error)


def _encloses(source: Source, out: Path) -> bool:
    """Whether `out` is in a bag's folder or in a LeRobot dataset's."""
    folder = source.home if source.format.startswith("lerobot") else source.path
    return bool(source.files) and out.is_relative_to(folder)


def _import(source: Source, index: ImportIndex, converter: Converter, settings: str) -> ImportResult:
    slot, origin = index.place(source, settings)
    if slot.current:
        return ImportResult(origin.name, source.format, "unchanged", slot.path, slot.before)
    slot.path.parent.mkdir(parents=True, exist_ok=True)
    info = converter.convert(source, origin, slot.path)
    index.add(slot.path, origin)
    return ImportResult(origin.name, source.format, "redone" if slot.before else "added", slot.path, info)
