"""Which of a folder's HDF5 files make one episode."""

import contextlib
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from predimem.data.importers.hdf5 import access, aloha, data_tools, robomemarena
from predimem.data.importers.source import ReadContext, Source, SourceEpisode, SourceError, leads_inside, listing


def is_hdf5(file: Path) -> bool:
    return file.suffix.lower() in (".hdf5", ".h5")


def find_hdf5(files: Sequence[Path]) -> Iterator[Source]:
    """`files` lie in one folder."""
    folder = files[0].parent
    notes = [path for path in [folder / aloha.INSTRUCTIONS] if path.is_file() and not path.is_symlink()]
    said = [path for path in [folder / data_tools.INSTRUCTIONS] if path.is_file() and leads_inside(path, folder)]
    seeds = set()
    for file in files:
        if part := robomemarena.part_of(file):
            seeds.add((part.task, part.seed))
        else:
            videos = [path for path in aloha.videos_of(file).values() if path.is_file() and leads_inside(path, folder)]
            read = partial(_read, file, notes[0] if notes else None)
            yield Source("hdf5", file, [file, *notes, *videos, *said], read, data_tools.home_of(file), str(file))

    if not seeds:
        return
    listed = robomemarena.Folder(folder, files)
    for task, seed in sorted(seeds):
        parts, fault = listed.parts(task, seed), listed.fault(task, seed)
        for demo in range(1 if fault else max(_count_demos(part.file) for part in parts)):
            path = folder / f"task{task}_seed{seed}{f'_demo{demo}' if demo else ''}"
            read_demo = partial(robomemarena.read_parts, parts, demo, fault)
            joined = [part.file for part in parts]
            extra = str([file.name for file in joined]) + fault
            yield Source("robomemarena", path, joined, read_demo, folder, str(path), extra)


def siblings(file: Path) -> list[Path]:
    """The files of this one's episode: one subtask's file stands for them all."""
    if not (own := robomemarena.part_of(file)):
        return [file]
    parts = (robomemarena.part_of(other) for other in file.parent.iterdir() if not other.name.startswith("."))
    return [part.file for part in parts if part and (part.task, part.seed) == (own.task, own.seed)]


def _count_demos(path: Path) -> int:
    # What is wrong with a file is said when it is read.
    with contextlib.suppress(Exception), access.open_file(path) as file:
        return len(robomemarena.demos_of(file))
    return 1


def _read(path: Path, notes: Path | None, reading: ReadContext) -> SourceEpisode:
    with access.open_file(path) as file:
        if access.find(file, "observations") is not None:
            return aloha.read_aloha(file, path, notes, reading)
        if "camera" in file or "arm" in file:
            return data_tools.read_data_tools(file, path, reading)
        if "data" in file:
            raise SourceError("a RoboMemArena file must keep its name, such as pick_cookies_0_seed100_task1.hdf5")
        raise SourceError(
            f"it is not laid out as Cobot Magic's, ALOHA's, data_tools' or RoboMemArena's, and holds {listing(file)}"
        )
