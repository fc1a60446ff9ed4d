"""Keyframes from change in the scene, told from a camera's noise and flicker."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from predimem.core.images import ImageError
from predimem.core.units import Array
from predimem.data.frame_grid import Grid
from predimem.data.labels.hand_motion import SMOOTHING, RobotMotion, runs, smooth, speed
from predimem.data.labels.keyframe_rules import KeyframeRules

Pictures = Callable[[str, Iterable[int]], Iterable[bytes]]  # a camera's JPEGs or PNGs of those frames, one at a time
Thumbnail = NDArray[np.float32]

SIZE = (64, 48)  # each pixel averages a block, and with it the sensor's noise
LEVEL = 24  # of 255: a block whose colour moves by less has not changed
BLACK, WHITE = 16, 240  # beyond these a block says nothing of the exposure
MAX_GAIN = 1.6  # a larger change of brightness is the lights, not the exposure
MAX_BAND = 1.2  # mains flicker under a rolling shutter makes rows brighter by up to this
CREEP = 0.002  # m
TURN_LEVER = 0.211  # m that a radian of a hand's turn counts as, on any arm
BASE_SPEED = 0.02  # m/s or rad/s


def on_arm(camera: str) -> bool:
    return "wrist" in camera.lower() or "hand" in camera.lower()


def scene_camera(cameras: Sequence[str]) -> str:
    return next((name for name in cameras if not on_arm(name)), cameras[0])


def thumbnail(picture: bytes) -> Thumbnail:
    try:
        with PIL.Image.open(io.BytesIO(picture), formats=("JPEG", "PNG")) as image:
            image.draft("RGB", SIZE)  # a JPEG decodes several times faster to a fraction of its size
            return np.asarray(image.convert("RGB").resize(SIZE, PIL.Image.Resampling.BOX), np.float32)
    except (OSError, PIL.Image.DecompressionBombError) as error:
        raise ImageError(f"a picture is not a whole JPEG or PNG: {error}") from error


def changed(before: Thumbnail, after: Thumbnail) -> float:
    """The share of blocks that differ, once exposure, white balance and flicker are taken out."""
    ratio = (after + 1) / (before + 1)
    telling = (np.minimum(before, after) > BLACK) & (np.maximum(before, after) < WHITE)
    gain = _medians(ratio.reshape(-1, 3).T, telling.reshape(-1, 3).T).clip(1 / MAX_GAIN, MAX_GAIN)
    rows = len(ratio)
    bands = _medians((ratio / gain).reshape(rows, -1), telling.reshape(rows, -1)).clip(1 / MAX_BAND, MAX_BAND)
    gain = gain * bands[:, None, None]
    # The darker picture is brightened, so that what one has burnt out is burnt out in both.
    first, second = (np.minimum(image * np.maximum(by, 1), 255) for image, by in ((before, gain), (after, 1 / gain)))
    # A block that is burnt out in part follows the gain in part, so the more was taken out, the less is sure.
    return float((np.abs(first - second) > LEVEL + 128 * np.abs(np.log(gain))).any(axis=-1).mean())


def _medians(ratios: Thumbnail, telling: NDArray[np.bool_]) -> Thumbnail:
    """Of each row's telling values; 1 for a row that has too few."""
    counts = telling.sum(axis=1)
    ordered = np.sort(np.where(telling, ratios, np.inf), axis=1)
    return np.where(counts > ratios.shape[1] // 8, ordered[np.arange(len(ratios)), counts // 2], np.float32(1))


def scene_changes(
    motion: RobotMotion, grid: Grid, camera: str, pictures: Pictures, rules: KeyframeRules
) -> Iterator[int]:
    """Places on the grid. Only the pictures from while the robot is still are read."""
    rests = runs(_still(motion, grid, rules))
    places = [place for first, last in rests for place in range(first - 1, last + 1)]
    starts = {first - 1 for first, _ in rests}
    poses = _poses(motion, grid)
    reference = previous = (0, np.zeros(0, np.float32))
    for place, picture in zip(places, pictures(camera, grid.frames[places].tolist()), strict=True):
        now = (place, thumbnail(picture))
        # An arm that creeps must not add up to a change.
        if np.abs(poses[place] - poses[reference[0]]).max() > CREEP:
            reference = previous
        # Against the picture at the last change and not the one before, or a cup moved slowly would never count.
        if place in starts:
            reference = now
        elif changed(reference[1], now[1]) > rules.scene_share:
            reference = now
            yield place
        previous = now


def scene_rests(grid: Grid, camera: str, pictures: Pictures, rules: KeyframeRules) -> Iterator[int]:
    """Places at which the picture is calmest after a movement. Without joints, that is how a grasp or a stop shows."""
    thumbnails = map(thumbnail, pictures(camera, grid.frames.tolist()))
    shares = [changed(before, after) for before, after in pairwise(thumbnails)]
    peak = 0.0
    for place, (share, following) in enumerate(pairwise([*shares, 1.0])):
        # A stop of the hand is the same fall in speed.
        slowed = peak > rules.scene_share and share < peak * rules.stop_speed / rules.moving_speed
        if slowed and share <= max(following, rules.scene_share):
            peak = 0.0
            yield place
        else:
            peak = max(peak, share)


def _samples(motion: RobotMotion, grid: Grid) -> NDArray[np.int64]:
    return np.searchsorted(motion.times, grid.times - 1e-6).clip(max=len(motion.times) - 1)


def _poses(motion: RobotMotion, grid: Grid) -> Array:
    """At each place, all that can move a part of the robot, in metres."""
    parts = [np.column_stack([hand.position, TURN_LEVER * hand.turned, hand.opening]) for hand in motion.hands]
    return smooth(np.column_stack([np.zeros(len(motion.times)), *parts]), SMOOTHING)[_samples(motion, grid)]


def _still(motion: RobotMotion, grid: Grid, rules: KeyframeRules) -> NDArray[np.bool_]:
    """Whether the robot rested all the way from the place before."""
    moving = motion.base > BASE_SPEED
    for hand in motion.hands:
        moving |= speed(hand.position) > rules.stop_speed
        moving |= speed(hand.turned) > rules.spin_speed
        moving |= speed(hand.opening) > rules.grip_speed
    moved = np.cumsum(moving)[_samples(motion, grid)]
    return np.concatenate([[False], np.diff(moved) == 0])
