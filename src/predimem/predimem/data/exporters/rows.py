"""From an episode to a policy's rows, which mean what a chunk's rows mean to `motion`.

Row k is due k periods after the first. It has the joints measured then, the nearest picture, and the command that was
sent then. So the rows from any one on are the chunk that answers its observation.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from predimem.core.errors import AnswerError, InputError
from predimem.core.messages import MAX_SUBTASK_LENGTH, clean_subtask
from predimem.core.units import Array
from predimem.data.episode_info import EpisodeInfo, Signals, Span
from predimem.data.exporters.sources import Prompt
from predimem.data.labels.hand_motion import POSE

# LeRobot wants timestamps within 0.1 ms of the grid, and stores them as float32, which is too coarse beyond this.
MAX_SECONDS = 1024
BRIDGED = 0.11  # seconds: a gap up to this long, or of one frame, is bridged; a longer one splits the episode
# RoboMemArena's episodes are exported in its own terms, which are what its evaluator sends and expects.
PANDA = "panda"
PANDA_STATE = (*POSE, "left_finger", "right_finger")
PANDA_ACTION = (*(f"{name}_step" for name in POSE), "grip")


@dataclass(frozen=True)
class ExportLayout:
    """What all rows of an export share."""

    robot: str
    fps: int
    cameras: tuple[str, ...]
    width: int
    height: int
    joints: tuple[str, ...]
    base: tuple[str, ...]  # the names of the action's last two values, if it has them
    # With no profile an action may be a step and not a target, so it is never interpolated: a row is a frame.
    resampled: bool
    benchmark: bool = False  # rows are RoboMemArena's own states and actions, and not `joints`
    language: bool = False  # each row also has all its episode's subtasks and notes

    @property
    def state_names(self) -> tuple[str, ...]:
        return PANDA_STATE if self.benchmark else self.joints

    @property
    def action_names(self) -> tuple[str, ...]:
        return PANDA_ACTION if self.benchmark else self.joints + self.base


@dataclass(frozen=True)
class Piece:
    """An unbroken part of an episode, which becomes an episode of the export."""

    frames: range
    start: float  # seconds
    rows: int

    def times(self, signals: Signals, shape: ExportLayout) -> Array:
        if not shape.resampled:
            return signals.frame_times[self.frames.start : self.frames.stop]
        return self.start + np.arange(self.rows, dtype=np.float64) / shape.fps

    def nearest_frames(self, signals: Signals, shape: ExportLayout) -> NDArray[np.int64]:
        own = signals.frame_times[self.frames.start : self.frames.stop]
        return self.frames.start + nearest(own, self.times(signals, shape))


def nearest(stamps: Array, times: Array) -> NDArray[np.int64]:
    """For each time, the index of the nearest stamp; of two as near, the earlier."""
    return np.searchsorted((stamps[:-1] + stamps[1:]) / 2 + 1e-9, times).astype(np.int64)


def check_signals(info: EpisodeInfo, signals: Signals) -> None:
    samples, arrays = len(signals.times), (signals.times, signals.frame_times, signals.joints, signals.commands)
    fits = signals.joints.shape == signals.commands.shape == (samples, len(info.joints))
    if not (samples and fits and signals.frame_times.shape == (info.frames,)):
        raise InputError("its arrays do not match its joints and frames; import it again")
    if not all(np.isfinite(array).all() for array in arrays):
        raise InputError("it holds NaN or infinity; remove it, or import it again")
    if (np.diff(signals.times) < 0).any() or (np.diff(signals.frame_times) <= 0).any():
        raise InputError("its times run backwards; remove it, or import it again")


def cut(info: EpisodeInfo, signals: Signals, shape: ExportLayout) -> tuple[list[Piece], list[str]]:
    """The pieces, and a line for whatever was bridged, split or dropped on the way to them."""
    wanted = _demonstrated(info)
    broken, notes = _gaps(info, signals, shape, wanted)
    borders = [0, *(np.flatnonzero(broken | (wanted[:-1] != wanted[1:])) + 1).tolist(), info.frames]
    pieces, lone = [], 0
    for frames in (range(*ends) for ends in pairwise(borders) if wanted[ends[0]]):
        parts = list(_within_limit(frames, signals.frame_times, shape))
        if len(parts) > 1:
            notes.append(f"it is split in {len(parts)}, since LeRobot cannot load more than {MAX_SECONDS} s in one")
        if parts[0].rows > 1:
            pieces += parts
        else:
            lone += len(frames)
    if not pieces:
        raise InputError("it has no two frames in a row without a gap; `predimem dataset check` shows the gaps")
    return pieces, [*notes, *([f"{lone} frames are left out, which stand alone between gaps"] if lone else [])]


def _demonstrated(info: EpisodeInfo) -> NDArray[np.bool_]:
    """The frames in which a person drove the arms."""
    wanted = np.full(info.frames, not (info.origin and info.origin.rollout))
    for intervention in info.stretches:
        wanted[intervention.start : intervention.end] |= intervention.kind == "takeover"
    if not wanted.any():
        raise InputError("it is a rollout with no takeover, so it shows only what a policy did")
    return wanted


def _gaps(
    info: EpisodeInfo, signals: Signals, shape: ExportLayout, wanted: NDArray[np.bool_]
) -> tuple[NDArray[np.bool_], list[str]]:
    """Whether the episode breaks between each frame and the next."""
    frames, samples = signals.frame_times, signals.times
    step = float(np.median(np.diff(samples))) if len(samples) > 1 else info.period
    # Joint states come in bursts, so less than a row's time between two is no gap.
    usual = max(step, 1 / shape.fps)
    padded = np.concatenate(
        [[min(frames[0], samples[0]) - usual / 2], samples, [max(frames[-1], samples[-1]) + usual / 2]]
    )
    broken, notes = np.zeros(len(frames) - 1, bool), []
    for what, stamps, period in (("the images", frames, info.period), ("the joints", padded, usual)):
        limit = max(BRIDGED, 2.5 * period) if shape.resampled else 0
        found: dict[bool, list[tuple[float, float]]] = {True: [], False: []}
        for index in np.flatnonzero(np.diff(stamps) > 1.5 * period):
            begin, end = stamps[index : index + 2]
            spanned = slice(max(0, np.searchsorted(frames, begin, "right") - 1), np.searchsorted(frames, end))
            if (wanted[:-1] & wanted[1:])[spanned].any():
                broken[spanned] |= end - begin > limit
                found[end - begin > limit].append((end - begin, max(begin, 0)))
        bridge = "the nearest picture" if stamps is frames else "interpolation"
        for splits, gaps in found.items():
            if gaps:
                count = "1 gap" if len(gaps) == 1 else f"{len(gaps)} gaps"
                done = "the episode is split there" if splits else f"filled by {bridge}"
                notes.append(f"{count} in {what}, the longest {max(gaps)[0]:.2f} s at {max(gaps)[1]:.2f} s: {done}")
    return broken, notes


def _within_limit(frames: range, frame_times: Array, shape: ExportLayout) -> Iterator[Piece]:
    start = float(frame_times[frames.start])
    rows = round((frame_times[frames[-1]] - start) * shape.fps) + 1 if shape.resampled else len(frames)
    parts = math.ceil(rows / (MAX_SECONDS * shape.fps))
    for first, end in pairwise(rows * part // parts for part in range(parts + 1)):
        if shape.resampled:
            yield Piece(frames, start + first / shape.fps, end - first)
        else:
            yield Piece(frames[first:end], float(frame_times[frames[first]]), end - first)


def values(piece: Piece, signals: Signals, shape: ExportLayout) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The state and the action of each row. The state never has the base, which no policy is told of."""
    if shape.benchmark:
        return panda_values(signals.states[piece.frames.start : piece.frames.stop])
    times, joints = piece.times(signals, shape), len(shape.joints)

    def at_rows(table: Array) -> NDArray[np.float32]:
        if not shape.resampled:
            return table[nearest(signals.times, times)].astype(np.float32)
        columns = [np.interp(times, signals.times, column) for column in table.T]
        return np.stack(columns, axis=1).astype(np.float32)

    action = at_rows(signals.commands[:, : joints + len(shape.base)])
    parked = joints + len(shape.base) - action.shape[1]
    return at_rows(signals.joints[:, :joints]), np.pad(action, ((0, 0), (0, parked)))


def prompt_spans(info: EpisodeInfo, prompt: Prompt) -> list[Span]:
    """Each text is as the running graph would hand it to the policy."""
    if prompt == "instruction":
        if not info.instruction:
            raise InputError("it has no instruction; give one with `predimem dataset label`")
        given = [(0, info.instruction), *((later.start, later.instruction) for later in info.instructions)]
        spans = tuple(Span(start=start, subtask=text[:MAX_SUBTASK_LENGTH]) for start, text in given)
    elif prompt == "executed" and info.executed:
        spans = info.executed
    elif not (spans := info.subtasks):
        raise InputError("it has no subtasks; label it with `predimem dataset label`, or give --prompt instruction")
    try:
        return [Span(start=span.start, subtask=clean_subtask(span.subtask)) for span in spans]
    except AnswerError as error:
        raise InputError(str(error)) from None


def is_panda(info: EpisodeInfo) -> bool:
    """Imported from RoboMemArena's dataset, or generated in its environment."""
    return info.origin.format == "robomemarena" if info.origin else info.task.startswith("official/")


def check_panda_states(info: EpisodeInfo, states: Array) -> None:
    if not is_panda(info):
        raise InputError("it is not RoboMemArena's, as the other episodes are; export it by itself")
    fits = states.ndim == 2 and len(states) == info.frames and states.shape[1] >= len(PANDA_STATE) + len(PANDA_ACTION)
    if not (fits and np.isfinite(states).all()):
        raise InputError("its states are missing, or hold NaN or infinity; import it again")


def panda_values(states: Array) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """The state and the action. The controller clips an action, and some of the dataset's grips are 2."""
    rows = states.astype(np.float32)
    return rows[:, : len(PANDA_STATE)], rows[:, len(PANDA_STATE) : len(PANDA_STATE) + len(PANDA_ACTION)].clip(-1, 1)
