"""An episode file of AgileX's `data_tools`: a dataset for each arm, and pictures or the paths of their files."""

import json
import re
from collections.abc import Iterator
from pathlib import Path

import h5py
import numpy as np

from predimem.core.config import read_bytes
from predimem.core.units import Array
from predimem.data.importers import rows
from predimem.data.importers.frame_writer import Picture
from predimem.data.importers.hdf5 import access
from predimem.data.importers.source import (
    ReadContext,
    SourceEpisode,
    SourceError,
    check_block,
    check_downloaded,
    check_length,
    leads_inside,
    listing,
)

INSTRUCTIONS = "instructions.json"
ARMS, COLOUR, BASE = "arm/jointStatePosition", "camera/color", "robotBase/vel"
# Its configuration gives these names to the topics that Cobot Magic's scripts and our profiles call so.
CAMERAS = {"front": "cam_high", "left": "cam_left_wrist", "right": "cam_right_wrist"}


def home_of(path: Path) -> Path:
    """Each episode has a folder of its own, which is not its task's."""
    own = path.name == "data.hdf5" and re.fullmatch(r"episode_?[0-9]+", path.parent.name)
    return path.parent.parent if own else path.parent


def read_data_tools(file: h5py.File, path: Path, reading: ReadContext) -> SourceEpisode:
    present = _members(file, ARMS)
    if not (states := _arms(file, "puppet", None)):
        raise SourceError(f"it has no follower arm, such as {ARMS}/puppetLeft, and its arms are {listing(present)}")
    count, profile = len(states.values), reading.options.profile
    times = _times(file, count)
    profile = profile or next((each for each in reading.recognisable if len(each.joints) == states.width), None)
    motion, base, _ = rows.motion_of(times, states, _arms(file, "master", count), profile, reading)
    for name in _members(file, BASE)[:1]:
        base = [access.table(file, f"{BASE}/{name}", count, 3)[:, [0, 2]]] * 2  # forward, sideways and turning

    keys = {CAMERAS.get(name, name): f"{COLOUR}/{name}" for name in _members(file, COLOUR)}
    stored = {name: access.dataset(file, keys[name], count) for name in reading.cameras(keys)}
    if reading.options.colours == "auto" and any(node.ndim == 4 for node in stored.values()):
        reading.frame_writer.swap = True  # they are what OpenCV read from the files: BGR
    feeds = [access.pictures(node) if node.ndim == 4 else _files(node, path.parent) for node in stored.values()]
    for frame in zip(*feeds, strict=True):
        reading.frame_writer.add(dict(zip(stored, frame, strict=True)))
    motion = rows.with_base(motion, base, profile, reading)
    return SourceEpisode(
        1 / _rate(times), times, motion, profile, instruction=_instruction(path.with_name(INSTRUCTIONS))
    )


def _members(file: h5py.File, path: str) -> list[str]:
    group = access.find(file, path)
    return sorted(group) if isinstance(group, h5py.Group) else []


def _arms(file: h5py.File, role: str, count: int | None) -> rows.JointTable | None:
    """Side by side. Each has its joints from the foot outwards, and then its gripper."""
    tables, names = [], []
    for name in (name for name in _members(file, ARMS) if name.startswith(role)):
        tables.append(access.table(file, f"{ARMS}/{name}", count))
        count, width = tables[-1].shape
        side = name.removeprefix(role).strip("_").lower()
        names += [f"{side}_{joint}".lstrip("_") for joint in (*(f"joint{n}" for n in range(1, width)), "gripper")]
    return rows.JointTable(np.hstack(tables), tuple(names)) if tables else None


def _times(file: h5py.File, count: int) -> Array:
    stamps = np.asarray(access.dataset(file, "timestamp", count)[()], np.float64)
    if stamps.ndim != 1 or not np.isfinite(stamps).all() or (np.diff(stamps) <= 0).any():
        raise SourceError("its timestamps do not rise")
    check_length(count, stamps[-1] - stamps[0])
    return np.asarray(stamps - stamps[0])


def _rate(times: Array) -> int:
    """Without gaps. Stamps jitter, so that the median step alone would be a frame a second off."""
    steps = np.diff(times)
    return max(1, round(1 / steps[steps < 1.5 * np.median(steps)].mean())) if steps.size else 30


def _files(node: h5py.Dataset, folder: Path) -> Iterator[Picture]:
    if node.ndim != 1 or not h5py.check_string_dtype(node.dtype):
        raise SourceError(f"{node.name} must be pictures or their paths, and is {node.shape} of {node.dtype}")
    for row in range(len(node)):
        name = node.asstr("utf-8")[row]
        if not leads_inside(path := folder / name, folder):
            raise SourceError(f"its picture {name!r:.200} lies outside its folder, and is not read")
        if not path.is_file():
            raise SourceError(f"it lacks its picture {name:.200}; keep the file in its episode's folder")
        check_block(path.stat().st_size)
        check_downloaded(path)
        yield path.read_bytes()


def _instruction(path: Path) -> str:
    """The recorder splits what it was given at each comma, and writes "null" for nothing."""
    if not (path.is_file() and leads_inside(path, path.parent)):
        return ""
    try:
        given = json.loads(read_bytes(path, "the instructions"))["instructions"] or []
        return ", ".join(text.strip() for text in ([given] if isinstance(given, str) else given) if text != "null")
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        raise SourceError(f'{path.name} must be JSON with a list of texts under "instructions"') from error
