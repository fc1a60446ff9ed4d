"""Finds the episodes in a file or a folder, whatever their formats."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from predimem.core.errors import InputError
from predimem.data.importers.bags.finding import METADATA, find_bags, is_bag
from predimem.data.importers.hdf5 import aloha, robomemarena
from predimem.data.importers.hdf5.finding import find_hdf5, is_hdf5, siblings
from predimem.data.importers.source import Source, broken, in_number_order, leads_inside
from predimem.data.importers.videos import finding as videos
from predimem.data.recording.bag_folder import PENDING

FORMATS = (
    "ROS bags (.mcap, .db3, .bag), HDF5 files (.hdf5, .h5), LeRobot datasets (with meta/info.json) "
    f"and videos ({', '.join(videos.SUFFIXES)})"
)


def discover(path: Path, out: Path) -> list[Source]:
    """Both paths are absolute. Hidden files and folders are passed over, and so are discarded bags and `out`."""
    if path.is_dir():
        found = list(_walk(path, path, out))
    elif videos.is_video(path) and path.is_file():
        found = list(videos.find_videos([path], whole_folder=False))
    else:
        files = [file for file in siblings(path) if file == path or leads_inside(file, path.parent)]
        found = list(_in_files([file for file in files if file.is_file()], whole_folder=False))
    if not found:
        raise InputError(f"found nothing to import in {path}; the formats are {FORMATS}")
    return found


def _walk(folder: Path, root: Path, out: Path) -> Iterator[Source]:
    try:
        entries = sorted((entry for entry in folder.iterdir() if entry.name[0] != "."), key=in_number_order)
        is_lerobot = (folder / "meta/info.json").exists()
        kinds = [(entry, entry.is_dir(), entry.is_file(), entry.is_symlink()) for entry in entries]
    except OSError as error:
        yield broken(folder, f"cannot list it: {error.strerror}")
        return
    if is_lerobot:
        from predimem.data.importers.lerobot.finding import find_lerobot

        yield from find_lerobot(folder)
        return
    files, folders = [], []
    for entry, is_folder, is_file, is_link in kinds:
        if not (is_folder or is_bag(entry) or is_hdf5(entry)):
            continue
        if is_link and not leads_inside(entry, root):
            yield broken(entry, "it is a link that leads out of the source; import what it leads to")
        elif is_file:
            files.append(entry)
        elif not is_folder:
            yield broken(entry, "it is not a file")
        elif not is_link and entry != out:  # what a link leads to is met where it lies
            folders.append(entry)
    found = list(_in_files(files, whole_folder=True))
    if folder / METADATA in entries and not files and not folders:
        found.append(broken(folder, f"it has a {METADATA}, and no .mcap or .db3 file"))
    for below in folders:
        if not (_is_covered(below, folders, found) or os.path.lexists(below / PENDING)):
            found += _walk(below, root, out)
    # Beside or above a robot's recordings, a video is a preview of them.
    if not any(source.files and source.format != videos.FORMAT for source in found):
        yield from videos.in_folder([entry for entry, is_folder, *_ in kinds if not is_folder], root)
    yield from found


def _is_covered(folder: Path, folders: Sequence[Path], beside: Sequence[Source]) -> bool:
    """Whether it holds nothing that is not imported in another way."""
    if folder.name == aloha.VIDEOS:
        return any(file.parent.parent == folder for source in beside for file in source.files)
    # RoboMemArena keeps the same demonstrations once more there, without their labels.
    return folder.name == "full_trajectory" and folder.with_name(robomemarena.FOLDER) in folders


def _in_files(files: Sequence[Path], *, whole_folder: bool) -> Iterator[Source]:
    if bags := [file for file in files if is_bag(file)]:
        yield from find_bags(bags, whole_folder=whole_folder)
    if tables := [file for file in files if is_hdf5(file)]:
        yield from find_hdf5(tables)
