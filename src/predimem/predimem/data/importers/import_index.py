"""What a dataset already holds. Each episode says where it came from, so there is no list that a kill could tear."""

import functools
import hashlib
import re
import zipfile
from collections import defaultdict
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from predimem.core.errors import InputError
from predimem.data.episode import SUFFIX, StoredEpisode
from predimem.data.episode_info import EpisodeInfo, Origin
from predimem.data.importers.source import Source, printable


@dataclass(frozen=True)
class Slot:
    path: Path
    before: EpisodeInfo | None = None  # made from the same source
    current: bool = False  # and that has not changed since


def short_hash(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()[:24]


def _status(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_size, status.st_mtime_ns


@functools.lru_cache(maxsize=64)  # a LeRobot dataset's files hold many episodes each
def _file_hash(file: Path, status: tuple[int, int]) -> str:
    digest = hashlib.sha256()
    with file.open("rb") as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.hexdigest()


def _plain(part: str) -> str:
    return re.sub(r"[^\w.-]+", "_", part).strip(".").encode()[:120].decode(errors="ignore") or "_"


def _family(stem: str) -> str:
    """Without the ending that tells namesakes apart. Some file systems ignore case."""
    return re.sub(r"~[0-9]+$", "", stem).lower()


class ImportIndex:
    def __init__(self, folder: Path, root: Path) -> None:
        self._folder = folder
        self._root = root
        self._known: dict[Path, Origin | None] = {}
        self._damaged: set[Path] = set()
        self._families: dict[str, list[Path]] = defaultdict(list)
        for path in sorted(folder.rglob(f"[!.]*{SUFFIX}")):
            self._families[_family(path.stem)].append(path)

    def name(self, source: Source) -> str:
        below = source.path.relative_to(self._root) if self._root in source.path.parents else Path(source.path.name)
        return printable(str(below))

    def place(self, source: Source, settings: str) -> tuple[Slot, Origin]:
        """Where the source's episode belongs. Its content is read only if its files' sizes or dates have changed."""
        name = self.name(source)
        origin = Origin(
            format=source.format,
            name=name,
            place=short_hash(source.identity),
            dates=short_hash([_status(file) for file in source.files], source.extra),
            options=settings,
        )
        *folders, last = Path(name).parts
        stem = _plain(re.sub(r"\.(mcap|db3|bag|hdf5|h5)(\.zstd|\.active)?$", "", last, flags=re.IGNORECASE))
        others = {path: other for path in self._families[_family(stem)] if (other := self._origin(path))}
        same = next((path for path, other in others.items() if other.place == origin.place), None)
        if same and others[same].dates == origin.dates:
            digest = others[same].digest
        else:
            digest = short_hash([_file_hash(file, _status(file)) for file in source.files], source.extra)
        origin = origin.model_copy(update={"digest": digest})
        # Or it was moved, or copied to another machine.
        same = same or next(
            (path for path, other in others.items() if (other.name, other.digest) == (name, digest)), None
        )
        if same:
            current = (others[same].digest, others[same].options) == (digest, settings)
            return Slot(same, StoredEpisode(same, edits=False).info, current), origin

        folder = self._folder.joinpath(*map(_plain, folders))
        taken = {str(path).lower() for path in self._families[_family(stem)]}
        paths = (folder / f"{stem}{f'~{number}' if number > 1 else ''}{SUFFIX}" for number in count(1))
        return Slot(next(path for path in paths if str(path).lower() not in taken or path in self._damaged)), origin

    def add(self, path: Path, origin: Origin) -> None:
        if path not in self._families[_family(path.stem)]:
            self._families[_family(path.stem)].append(path)
        self._known[path] = origin
        self._damaged.discard(path)

    def _origin(self, path: Path) -> Origin | None:
        if path not in self._known:
            try:
                self._known[path] = StoredEpisode(path, edits=False).info.origin
            except InputError:
                self._known[path] = None
                if not zipfile.is_zipfile(path):  # as a power cut can leave it; a later release's episode stays
                    self._damaged.add(path)
        return self._known[path]
