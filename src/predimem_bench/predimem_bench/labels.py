"""Makes a simulated episode as rough as a real one, and holds the keyframe rules' labels against its clean ones."""

import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import PIL.Image

from predimem.core.units import Array, Image
from predimem.data.episode import Signals, StoredEpisode
from predimem.data.labels.hands import is_gripper
from predimem.data.labels.keyframes import label_keyframes
from predimem.data.labels.matching import count_matches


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


def score(episode: StoredEpisode, how: Roughness, seed: int) -> tuple[int, int, int]:
    """Keyframes matched, found and labelled. The first frame, which is always one, is not counted."""
    rng, info, clean = np.random.default_rng([seed, episode.fingerprint]), episode.info, episode.signals()
    times, joints = rough_joints(clean.times, clean.joints, info.joints, how, rng)
    signals: Signals = replace(clean, times=times, joints=joints)

    def pictures(camera: str, frames: Iterable[int]) -> Iterator[bytes]:
        return (rough_picture(image, how, rng) for image in episode.images(camera, frames))

    found, labelled = (
        clean.frame_times[list(frames[1:])].tolist()
        for frames in (label_keyframes(info, signals, pictures), info.keyframes)
    )
    return count_matches(found, labelled), len(found), len(labelled)
