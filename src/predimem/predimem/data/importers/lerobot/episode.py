"""One episode of a LeRobot dataset."""

import contextlib
from collections.abc import Generator, Iterator, Sequence

import numpy as np
import pyarrow as pa

from predimem.core.profile import Profile
from predimem.core.units import Array
from predimem.data.importers import mp4, rows
from predimem.data.importers.frame_writer import Picture
from predimem.data.importers.lerobot.catalogue import Catalogue, EpisodeEntry, open_table
from predimem.data.importers.lerobot.videos import picture_times
from predimem.data.importers.source import (
    MAX_COLUMNS,
    ReadContext,
    SourceEpisode,
    SourceError,
    check_block,
    check_downloaded,
    check_length,
    listing,
)
from predimem.data.language_rows import LANGUAGE, Row, note_changes, texts_in

STATES, ACTIONS = ("observation.state", "state"), ("action", "actions")
_EARLY = 1e-3  # seconds: a row's timestamp is a float32 copy of its frame's time


def read_episode(catalogue: Catalogue, entry: EpisodeEntry, reading: ReadContext) -> SourceEpisode:
    check_length(entry.length, entry.length / catalogue.fps)
    state, action = (next((key for key in keys if key in catalogue.features), "") for keys in (STATES, ACTIONS))
    if not state:
        raise SourceError(f"it has no feature {STATES[0]}, and has {listing(catalogue.features)}")
    for key in filter(None, (state, action)):
        if np.prod(catalogue.features[key]["shape"]) > MAX_COLUMNS:
            raise SourceError(f"{key} has more values than the limit of {MAX_COLUMNS}")
    optional = [key for key in (action, "subtask_index") if key in catalogue.features]
    batches, count = [], 0
    for batch in _batches(entry, [state, "timestamp", "task_index", *optional], 1024):
        batches.append(batch)
        check_length(count := count + len(batch), 0)
    if count != entry.length or not count:
        raise SourceError(f"{entry.data.name} has {count} of its rows, and the dataset lists {entry.length}")
    table = pa.Table.from_batches(batches)

    stamps = _numbers(table, "timestamp")[:, 0]
    if not np.isfinite(stamps).all() or (np.diff(stamps) <= 0).any():
        raise SourceError("its timestamps do not rise")
    check_length(count, stamps[-1] - stamps[0])
    exact = np.rint((stamps - stamps[0]) * catalogue.fps) / catalogue.fps  # of which they are float32 copies
    times = exact if np.abs(stamps - stamps[0] - exact).max() < 1e-3 else stamps - stamps[0]
    states = rows.JointTable(_numbers(table, state), catalogue.names(state))
    actions = rows.JointTable(_numbers(table, action), catalogue.names(action)) if action else None
    profile = reading.options.profile or _shipped_profile(states.names, catalogue.robot, reading)
    motion, base, matched = rows.motion_of(times, states, actions, profile, reading)

    cameras = reading.cameras(catalogue.cameras)
    with contextlib.ExitStack() as stack:
        feeds = [_pictures(catalogue, entry, name, stamps, reading) for name in cameras]
        for feed in feeds:
            stack.callback(feed.close)
        for frame in zip(*feeds, strict=True):
            reading.frame_writer.add(dict(zip(cameras, frame, strict=True)))

    tasks = _changes(times, table["task_index"].to_pylist(), catalogue.tasks, "task")
    # LeRobot repeats all of an episode's annotations in each row.
    said = next(_batches(entry, [LANGUAGE], 64))[LANGUAGE][0].as_py() or [] if LANGUAGE in catalogue.features else []
    subtasks = [(stamp - stamps[0] - _EARLY, text) for stamp, text in texts_in(said, "subtask")]
    if catalogue.subtasks:
        subtasks = _changes(times, table["subtask_index"].to_pylist(), catalogue.subtasks, "subtask")
    return SourceEpisode(
        period=1 / catalogue.fps,
        frame_times=times,
        motion=rows.with_base(motion, base, profile, reading),
        profile=profile,
        instruction=tasks[0][1] if len(tasks) == 1 else "",
        subtasks=subtasks or (tasks if len(tasks) > 1 else ()),
        labelled_by="the LeRobot dataset",
        notes=_notes(said, stamps[0], reading),
        states=actions.values if actions and not matched else None,
    )


def _batches(entry: EpisodeEntry, columns: Sequence[str], size: int) -> Iterator[pa.RecordBatch]:
    """The episode's rows, of a file that may hold many episodes."""
    with open_table(entry.data) as file:
        if missing := [name for name in (*columns, "episode_index") if name not in file.schema_arrow.names]:
            raise SourceError(f"{entry.data.name} lacks the column {missing[0]}")
        place = [file.schema.column(i).path for i in range(len(file.schema))].index("episode_index")
        for group in range(file.num_row_groups):
            known = file.metadata.row_group(group).column(place).statistics
            if known and known.has_min_max and not known.min <= entry.index <= known.max:
                continue
            for batch in file.iter_batches(size, [group], [*columns, "episode_index"], use_threads=False):
                numbers = np.array(batch["episode_index"].to_pylist()).ravel()
                if (own := numbers == entry.index).any():
                    yield batch.filter(own)


def _numbers(table: pa.Table, key: str) -> Array:
    try:
        return np.array(table[key].to_pylist(), np.float64).reshape(len(table), -1)
    except (ValueError, TypeError) as error:
        raise SourceError(f"{key} must hold as many numbers in each row") from error


def _shipped_profile(names: Sequence[str], robot: str, reading: ReadContext) -> Profile | None:
    fitting = [each for each in reading.shipped if set(each.joint_names) <= set(names)]
    fitting = [each for each in fitting if each.name == robot or each in reading.recognisable]
    return next((each for each in fitting if each.name == robot), fitting[0] if fitting else None)


def _changes(times: Array, numbers: list[int], texts: dict[int, str], kind: str) -> list[tuple[float, str]]:
    # LeRobot's annotation tools give -1 to a frame that has no subtask.
    starts = [row for row, number in enumerate(numbers) if number != -1 and (not row or number != numbers[row - 1])]
    if unlisted := [numbers[row] for row in starts if numbers[row] not in texts]:
        raise SourceError(f"it uses {kind} {unlisted[0]}, which the dataset does not list")
    return [(float(times[row]), texts[numbers[row]]) for row in starts]


def _notes(said: Sequence[Row], start: float, reading: ReadContext) -> list[tuple[float | None, str]]:
    try:
        changes = list(note_changes(texts_in(said, "memory")))
    except ValueError:
        reading.warn("its memory rows are not lines like `- butter: top drawer`, so they do not become notes")
        return []
    return [(None if stamp < 0 else stamp - start - _EARLY, text) for stamp, text in changes]


def _pictures(
    catalogue: Catalogue, entry: EpisodeEntry, camera: str, stamps: Array, reading: ReadContext
) -> Generator[Picture, None, None]:
    key = catalogue.cameras[camera]
    if catalogue.features[key]["dtype"] == "video":
        path, clip = entry.videos.get(key, (None, None))
        if not (path and path.exists()):
            lacking = mp4.label(path) if path else "a video"
            raise SourceError(f"it lacks {lacking} of {camera}; download it, or name the other cameras with --camera")
        yield from mp4.pictures(
            path, picture_times(path, clip, catalogue.clips[path], stamps, catalogue.fps, reading=reading)
        )
        return
    for batch in _batches(entry, [key], 8):
        for image in batch[key].to_pylist():
            if image["bytes"] is None:
                check_block((file := catalogue.inside(image["path"])).stat().st_size)
                check_downloaded(file)
                yield file.read_bytes()
            else:
                yield image["bytes"]
