"""RoboMemArena's demonstrations: a file for each subtask, named `<primitive>_<order>_seed<seed>_task<task>.hdf5`."""

import re
import statistics
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import h5py
import numpy as np

from predimem.core.units import Array
from predimem.data.importers.hdf5 import access
from predimem.data.importers.source import (
    MAX_FRAMES,
    JointSeries,
    ReadContext,
    SourceEpisode,
    SourceError,
    check_length,
)
from predimem.data.labels.hand_motion import POSE

FOLDER = "subtask_data"
RATE = 20
KEYFRAMES = "keyframe_indices"
CAMERAS = {"agentview": "obs/agentview_rgb", "eye_in_hand": "obs/eye_in_hand_rgb"}
COLUMNS = {"obs/ee_states": 6, "obs/gripper_states": 2, "actions": 7, "obs/joint_states": 7}
SHIFT, TURN, STROKE = 0.05, 0.5, 0.08  # what an action of 1 asks of robosuite's controller, and the Panda's opening

_NAME = re.compile(r"(.+?)\.?_([0-9]{1,6})_seed([0-9]{1,9})_task([0-9]{1,6})\.(?:hdf5|h5)", re.IGNORECASE)
_SEED = re.compile(r"seed_?([0-9]{1,9})(?:_task_?([0-9]{1,6}))?.*\.(?:hdf5|h5)", re.IGNORECASE)


@dataclass(frozen=True)
class SubtaskFile:
    file: Path
    subtask: str
    order: int
    seed: int
    task: int


def part_of(file: Path) -> SubtaskFile | None:
    match = _NAME.fullmatch(file.name)
    return SubtaskFile(file, match[1].replace("_", " "), int(match[2]), int(match[3]), int(match[4])) if match else None


class Folder:
    """All of a folder's files, since those that are not imported still show what a seed lacks."""

    def __init__(self, folder: Path, usable: Sequence[Path]) -> None:
        self._usable = set(usable)
        self._parts: dict[tuple[int, int], list[SubtaskFile]] = defaultdict(list)
        self._odd: dict[tuple[int | None, int], list[str]] = defaultdict(list)
        for file in sorted(folder.glob("[!.]*")):
            if part := part_of(file):
                self._parts[part.task, part.seed].append(part)
            elif match := _SEED.search(file.name):
                self._odd[int(match[2]) if match[2] else None, int(match[1])].append(file.name)
        lengths = defaultdict(list)
        for (task, _), parts in self._parts.items():
            parts.sort(key=lambda part: part.order)
            lengths[task].append(parts[-1].order + 1)
        self._usual = {task: statistics.median_high(own) for task, own in lengths.items()}

    def parts(self, task: int, seed: int) -> list[SubtaskFile]:
        return [part for part in self._parts[task, seed] if part.file in self._usable]

    def fault(self, task: int, seed: int) -> str:
        """Why the seed's files cannot be joined, or an empty string."""
        parts = self._parts[task, seed]
        for name in (*self._odd[task, seed], *self._odd[None, seed]):
            if not any(name.startswith(part.file.stem) for part in parts):  # which would be a copy
                return (
                    f"its file {name} is not named NAME_ORDER_seed{seed}_task{task}.hdf5, so its place is unknown; "
                    "rename it, or move it away if it is no subtask"
                )
        for expected, part in enumerate(parts):
            if part.file not in self._usable:
                return f"its file {part.file.name} cannot be read, so the episode cannot be joined"
            if part.order != expected:
                lack = (
                    f"no file for subtask {expected}"
                    if part.order > expected
                    else f"two files for subtask {part.order}"
                )
                return f"it has {lack}, so the episode cannot be joined; download its task again"
        if len(parts) < self._usual[task]:
            return f"it has no file for subtask {len(parts)}, which most seeds of its task have"
        return ""


def read_parts(parts: Sequence[SubtaskFile], demo: int, fault: str, reading: ReadContext) -> SourceEpisode:
    """`parts` are in order, and `demo` counts through each one's demonstrations."""
    if fault:
        raise SourceError(fault)
    rate, cameras = reading.options.fps or RATE, reading.cameras(CAMERAS)
    tables: list[Array] = []
    subtasks, keyframes, count = [], [], 0
    for part in parts:
        with access.open_file(part.file) as file:
            try:
                group = demos_of(file)[demo]
                tables.append(_read_demo(group, cameras, reading))
                keyframes += [(count + frame) / rate for frame in _keyframes(group, len(tables[-1]), reading)]
            except IndexError:
                raise SourceError(f"{part.file.name} has fewer demonstrations than others of its seed") from None
            except SourceError as error:
                raise SourceError(f"{part.file.name}: {error}") from error
        subtasks.append((count / rate, part.subtask))
        count += len(tables[-1])
        check_length(count, count / rate)

    if not keyframes:
        reading.assume(f"its files have no {KEYFRAMES}, so its keyframes come from our rules")
    table, times, task = np.vstack(tables), np.arange(count) / rate, f"official/{parts[0].task:02d}"
    return SourceEpisode(
        period=1 / rate,
        frame_times=times,
        motion=hand_series(times, table),
        task=task,
        instruction=_instruction(task, parts[0].file.parent, reading),
        seed=parts[0].seed,
        subtasks=subtasks,
        labelled_by="RoboMemArena",
        keyframes=keyframes,
        states=table,
    )


def demos_of(file: h5py.File) -> list[h5py.Group]:
    data = access.find(file, "data")
    names = [name for name in data if re.fullmatch(r"demo_[0-9]+", name)] if isinstance(data, h5py.Group) else []
    if not names:
        raise SourceError("it lacks data/demo_0")
    return [access.find(data, name) for name in sorted(names, key=lambda name: int(name[5:]))]


def _read_demo(group: h5py.Group, cameras: Sequence[str], reading: ReadContext) -> Array:
    count = len(access.dataset(group, "actions"))
    table = np.hstack([access.table(group, name, count, columns) for name, columns in COLUMNS.items()])
    stored = [access.pictures(access.dataset(group, CAMERAS[name], count)) for name in cameras]
    for frame in zip(*stored, strict=True):
        reading.frame_writer.add(dict(zip(cameras, frame, strict=True)))
    return table


def _keyframes(group: h5py.Group, count: int, reading: ReadContext) -> list[int]:
    """They count from the file's own first frame."""
    node = access.find(group, KEYFRAMES)
    if node is None:
        return []
    if not isinstance(node, h5py.Dataset) or node.dtype.kind not in "iuf" or (node.size or 0) > MAX_FRAMES:
        raise SourceError(f"{KEYFRAMES} must hold frame numbers")
    values = np.ravel(node[()]) if node.size else np.zeros(0)
    inside = np.isin(values, np.arange(count))
    if not inside.all():
        reading.warn(f"some {KEYFRAMES} are not frames of their file, and are left out; see its contact sheet")
    if node.size and node.dtype.kind != "f" and count - 1 > np.iinfo(node.dtype).max:
        reading.warn(f"{KEYFRAMES} are {node.dtype}, too small for a file's later frames; see its contact sheet")
    return [int(frame) for frame in values[inside]]


def _instruction(task: str, folder: Path, reading: ReadContext) -> str:
    """A file names only its own subtask, and the list of those would give the planner its answers."""
    options = reading.options
    if given := options.instruction or options.instructions.get(task):
        return given
    title = re.fullmatch(r"[0-9]+_(.+)_dataset", (folder.parent if folder.name == FOLDER else folder).name)
    instruction = title[1].replace("_", " ") if title else ""
    if instruction:
        reading.assume(
            f"its instruction is {instruction!r}, after its folder; for the one that `predimem eval` gives, "
            "name the benchmark's checkout in PREDIMEM_OFFICIAL_ROOT"
        )
    return instruction


def hand_series(times: Array, table: Array) -> JointSeries:
    """The hand's pose and opening; and the targets that the controller makes of the relative actions."""
    pose, fingers, actions = table[:, :6], table[:, 6:8], table[:, 8:15].clip(-1, 1)
    opening = np.abs(fingers).sum(axis=1)
    grip = np.select([actions[:, 6] > 0, actions[:, 6] < 0], [0, STROKE], opening)
    targets = np.column_stack([pose[:, :3] + SHIFT * actions[:, :3], _then(pose[:, 3:], TURN * actions[:, 3:6]), grip])
    units = ("m", "m", "m", "rad", "rad", "rad", "m")
    return JointSeries((*POSE, "gripper"), units, times, np.column_stack([pose, opening]), targets)


def _then(first: Array, second: Array) -> Array:
    """The rotation vectors of one rotation after another. A turn near pi stays near pi, and does not change sign."""

    def quaternion(vectors: Array) -> tuple[Array, Array]:
        angles = np.linalg.norm(vectors, axis=1, keepdims=True)
        return np.cos(angles / 2), vectors * np.sinc(angles / (2 * np.pi)) / 2

    (w1, v1), (w2, v2) = quaternion(first), quaternion(second)
    w, v = w2 * w1 - (v2 * v1).sum(axis=1, keepdims=True), w2 * v1 + w1 * v2 + np.cross(v2, v1)
    sine = np.linalg.norm(v, axis=1, keepdims=True)
    return np.asarray(v * 2 * np.arctan2(sine, w) / np.maximum(sine, 1e-12))
