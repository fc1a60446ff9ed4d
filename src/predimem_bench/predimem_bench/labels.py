"""Makes simulated episodes as rough as real ones, and scores the keyframes that are found in them."""

import io
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import PIL.Image

from predimem.core.units import Array, Image
from predimem.data.episode import StoredEpisode
from predimem.data.episode_info import Signals
from predimem.data.labels.hand_motion import is_gripper
from predimem.data.labels.keyframes import label_keyframes
from predimem.data.labels.scores import Share, count_matches, pooled
from predimem.evaluation.diagnosis.reference import NEAR


@dataclass(frozen=True)
class Roughness:
    rate: float  # Hz of the joint states
    scale: float = 1.0  # multiplies all that follows

    ENCODER = 0.0005  # rad, standard deviation
    TICK = 0.0015  # rad: a 12-bit encoder's step
    TREMOR = 0.002  # rad, root mean square, at 6 to 12 Hz in every joint
    SWAY = 0.001  # rad, at 0.2 to 1 Hz
    GRIPPER = 0.0003  # m, standard deviation
    STAMP = 0.001  # s by which a stamp is wrong
    LOST = 0.02  # of the samples
    WILD = 0.002  # of the samples, in which one joint reads zero
    PIXEL = 5.0  # of 255, standard deviation
    EXPOSURE = 0.06  # standard deviation of a picture's gain
    BANDS = 0.03  # of the mains' flicker across rows


def rough_joints(
    times: Array, joints: Array, names: Iterable[str], how: Roughness, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Stamps and readings."""
    when = np.arange(times[0], times[-1], 1 / how.rate)
    when = when + how.scale * rng.uniform(-0.2, 0.2, len(when)) / how.rate
    when = when[rng.random(len(when)) >= how.scale * how.LOST]

    def waves(low: float, high: float, size: float) -> Array:
        phases = rng.uniform(low, high, 4) * when[:, None] + rng.random(4)
        return np.asarray(how.scale * size * np.sin(2 * np.pi * phases).sum(axis=1) / np.sqrt(2))

    columns = []
    for name, clean in zip(names, joints.T, strict=True):
        column = np.interp(when, times, clean)
        if is_gripper(name):
            column += rng.normal(0, how.scale * how.GRIPPER, len(when))
        elif how.scale:
            column += waves(6, 12, how.TREMOR) + waves(0.2, 1, how.SWAY)
            column += rng.normal(0, how.scale * how.ENCODER, len(when))
            column = np.round(column / (how.scale * how.TICK)) * how.scale * how.TICK
        columns.append(column)
    readings = np.column_stack(columns)
    wild = np.flatnonzero(rng.random(len(when)) < how.scale * how.WILD)
    readings[wild, rng.integers(len(columns), size=len(wild))] = 0
    return when + rng.normal(0, how.scale * how.STAMP, len(when)), readings


def rough_picture(image: Image, how: Roughness, rng: np.random.Generator) -> bytes:
    bands = how.BANDS * np.sin(np.linspace(0, 6 * np.pi, len(image)) + rng.uniform(0, 2 * np.pi))
    gain = 1 + how.scale * (rng.normal(0, how.EXPOSURE) + bands[:, None, None])
    noisy = image * gain + how.scale * how.PIXEL * rng.standard_normal(image.shape, np.float32)
    file = io.BytesIO()
    PIL.Image.fromarray(noisy.clip(0, 255).astype(np.uint8)).save(file, "JPEG", quality=85)
    return file.getvalue()


def measure(episodes: Sequence[StoredEpisode], how: Roughness, seed: int) -> dict[str, Share]:
    """Precision and recall are against the stored keyframes, which the same rules found, so they show what noise costs.

    The effects owe nothing to the rules: they are the moments at which, by the simulator's state, a subtask is done.
    """
    counts = [_count(episode, how, seed) for episode in episodes]
    return {name: pooled([count[name] for count in counts]) for name in counts[0]}


def _count(episode: StoredEpisode, how: Roughness, seed: int) -> dict[str, tuple[int, int]]:
    """The first frame, which is always a keyframe, is not counted."""
    rng, info, clean = np.random.default_rng([seed, episode.fingerprint]), episode.info, episode.signals()
    times, joints = rough_joints(clean.times, clean.joints, info.joints, how, rng)
    signals: Signals = replace(clean, times=times, joints=joints)

    def pictures(camera: str, frames: Iterable[int]) -> Iterator[bytes]:
        return (rough_picture(image, how, rng) for image in episode.images(camera, frames))

    found, labelled, effects = (
        clean.frame_times[list(frames[1:])].tolist()
        for frames in (label_keyframes(info, signals, pictures), info.keyframes, [span.start for span in info.subtasks])
    )
    matches = count_matches(found, labelled)
    return {
        "precision": (matches, len(found)),
        "recall": (matches, len(labelled)),
        "effects": (count_matches(found, effects, NEAR), len(effects)),
    }
