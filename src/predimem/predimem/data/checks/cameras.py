"""Cameras that went on sending the same picture."""

import zlib
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from predimem.core.units import Array
from predimem.data.checks.signals import DataProblem
from predimem.data.episode import StoredEpisode
from predimem.data.frame_grid import Grid
from predimem.data.labels.hand_motion import STEP, RobotMotion, runs, speed
from predimem.data.labels.scene_change import on_arm, thumbnail

SHORTEST = 0.5  # s
SAME = 1  # of 255: a video codec stores one picture twice with differences up to this, block by block
TRAVEL = 0.1  # m that a hand moves, at the least, before its camera must show it
TRAVEL_SPEED = 0.02  # m/s: slower is noise
NOISY = 0.3  # of the values in a picture


def check_camera(
    episode: StoredEpisode, camera: str, times: Array, grid: Grid, motion: RobotMotion
) -> Iterator[DataProblem]:
    """Reads every picture, and so finds damage too. A simulator repeats a still scene exactly, which is no fault."""
    on_grid, previous = set(grid.frames.tolist()), None
    checksums, unchanged = [], []
    for frame, picture in enumerate(episode.pictures(camera)):
        checksums.append(zlib.crc32(picture))
        if frame in on_grid:
            now = thumbnail(picture)
            unchanged.append(previous is not None and np.abs(now - previous).max() <= SAME)
            previous = now
    travel = _travel(camera, motion)
    frozen = [
        (start, end)
        for start, end in _spans(np.array(unchanged), grid.times)
        if np.ptp(np.interp([start, end], motion.times, travel)) > TRAVEL
    ]
    # A real sensor never repeats itself, so there a repeat is a fault even while nothing moves.
    repeats = np.concatenate([[False], np.diff(checksums) == 0])
    resting = np.diff(np.interp(times, motion.times, _travel("", motion)), prepend=-1) == 0
    if not frozen and episode.info.origin and _noisy(episode, camera, resting & ~repeats):
        frozen = _spans(repeats, times)
    if frozen:
        start, end = max(frozen, key=lambda span: span[1] - span[0])
        often = f" {len(frozen)} times, the longest" if len(frozen) > 1 else ""
        yield DataProblem("frozen", f"{camera} is frozen{often} from {start:.1f} s to {end:.1f} s")


def _spans(same: NDArray[np.bool_], times: Array) -> list[tuple[float, float]]:
    """`same` says whether each picture is the one before."""
    spans = [(float(times[first - 1]), float(times[last])) for first, last in runs(same)]
    return [(start, end) for start, end in spans if end - start >= SHORTEST]


def _travel(camera: str, motion: RobotMotion) -> Array:
    """How far, by each moment, the hands have gone whose motion the camera must show."""
    hands = motion.hands
    if on_arm(camera) and len(hands) > 1:
        sides = zip(("left", "right"), hands, strict=False)
        hands = [hand for side, hand in sides if side in camera.lower()]
    speeds = np.max([np.zeros(len(motion.times)), *(speed(hand.position) for hand in hands)], axis=0)
    return np.cumsum(np.where(speeds > TRAVEL_SPEED, STEP * speeds, 0), dtype=np.float64)


def _noisy(episode: StoredEpisode, camera: str, fresh: NDArray[np.bool_]) -> bool:
    """Whether most of the picture changes from frame to frame while the robot rests, as only noise makes it."""
    frames = np.flatnonzero(fresh)
    if not frames.size:
        return False
    picked = frames[np.linspace(0, len(frames) - 1, 3).astype(int)].tolist()
    pairs = (tuple(episode.images(camera, (frame - 1, frame))) for frame in picked)
    return all(before.shape == after.shape and (before != after).mean() > NOISY for before, after in pairs)
