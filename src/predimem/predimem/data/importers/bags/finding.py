"""Which of a folder's files are the parts of one bag."""

import contextlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import yaml

from predimem.core.config import read_bytes
from predimem.core.errors import InputError
from predimem.core.units import to_ns
from predimem.data.importers.bags import storage
from predimem.data.importers.bags.episode import read_bag
from predimem.data.importers.source import ReadContext, Source, SourceEpisode, in_number_order

METADATA = "metadata.yaml"
_ENDING = r"\.(?P<kind>mcap|db3|bag)(?:\.zstd|\.active)?"
_NAME = re.compile(r"(?P<stem>(?P<prefix>.+?)(?:_(?P<part>[0-9]+))?)" + _ENDING, re.IGNORECASE)


def is_bag(file: Path) -> bool:
    return bool(_NAME.fullmatch(file.name))


def find_bags(files: Sequence[Path], *, whole_folder: bool) -> Iterator[Source]:
    """`files` lie in one folder."""
    folder, names = files[0].parent, {file.name for file in files}
    # A recorder that died while it packed a file left that file too.
    named = {
        file: match
        for file in sorted(files, key=lambda file: in_number_order(file.name))
        if (match := _NAME.fullmatch(file.name)) and not (file.suffix == ".zstd" and file.stem in names)
    }
    described = whole_folder and (folder / METADATA).is_file()
    groups: dict[tuple[str, str], list[list[Path]]] = defaultdict(list)
    for file, match in named.items():
        kind = match["kind"].lower()
        own = kind != "bag" and described
        runs = groups[kind, "" if own else match["prefix"]]
        if runs and (own or _continues(runs[-1][-1], file, match["prefix"])):
            runs[-1].append(file)
        else:
            runs.append([file])
    found = [(kind, run) for (kind, _), runs in groups.items() for run in runs]
    for kind, run in found:
        first = named[run[0]]
        alone = whole_folder and len(found) == 1 and kind != "bag" and (described or first["prefix"] == folder.name)
        path = folder if alone else run[0]
        identity = str(folder / f"{first['stem']}.{kind}")
        logs = [log for file in run if (log := file.with_name(f"{file.name}-wal")).is_file()]
        read = partial(_read, run, [int(part) for file in run if (part := named[file]["part"])], described and alone)
        yield Source("rosbag1" if kind == "bag" else "rosbag2", path, [*run, *logs], read, path.parent, identity)


def _continues(before: Path, file: Path, prefix: str) -> bool:
    """episode_0 and episode_1 may be two bags or the parts of one. Parts follow each other without a pause."""
    if ".zstd" in (before.suffix, file.suffix):  # only `ros2 bag` packs files, and it does so in a bag's folder
        return True
    with contextlib.suppress(Exception):  # what is wrong with a file is said when it is read
        end, start = storage.last_time(before), storage.first_time(file)
        if end is not None and start is not None and start - end < to_ns(0.5):
            return start - end > -to_ns(0.1)
    return prefix == file.parent.name and ".bag" not in file.suffixes


def _read(files: Sequence[Path], parts: Sequence[int], described: bool, reading: ReadContext) -> SourceEpisode:
    if len(parts) > 1 and parts[-1] - parts[0] >= len(parts):
        reading.warn(f"its parts {parts[0]} to {parts[-1]} are not all there")
    elif described and (listed := _count_listed(files[0].parent)) > len(files):
        reading.warn(f"{METADATA} lists {listed} files, and the folder has {len(files)}")
    return read_bag(files, reading)


def _count_listed(folder: Path) -> int:
    """The paths in it are only counted, never followed."""
    try:
        content = yaml.safe_load(read_bytes(folder / METADATA, "the bag's metadata"))
        return len(content["rosbag2_bagfile_information"]["relative_file_paths"])
    except (InputError, yaml.YAMLError, ValueError, KeyError, TypeError, RecursionError):
        return 0
