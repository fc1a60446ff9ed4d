"""What the official suite's training data costs, and how far it is from upstream's own physics and pictures."""

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from predimem.core.profile import ImageSize
from predimem_official.environment import CAMERAS, SIDE, Benchmark, Environment
from predimem_official.generation.rollout import roll_out

SIZE = ImageSize(width=SIDE, height=SIDE)
EVERY = 25  # steps between the pictures that are compared

T = TypeVar("T")


@dataclass(frozen=True)
class PictureFigures:
    camera: str
    cpu_ms: float
    upstream_cpu_ms: float
    difference: float  # the mean, in levels of 255, from upstream's picture


@dataclass(frozen=True)
class DataFigures:
    steps: int
    failure: str
    cpu_seconds: float  # for the episode, with its reset and the expert, and without pictures
    upstream_cpu_seconds: float  # for the same actions, until the score is final
    drift_mm: float  # of the hand, at most, under the same actions
    same_stages: bool
    pictures: list[PictureFigures]


def measure(benchmark: Benchmark, task: int, seed: int) -> DataFigures:
    """The expert's episode, and then its actions in upstream's own environment."""
    with contextlib.closing(benchmark.start()) as fast, contextlib.closing(benchmark.start()) as real:
        fast.reset(task, seed, 1, fast=True)  # the first one compiles robosuite's functions
        rollout, seconds = _timed(fast, partial(roll_out, fast, task, seed))
        standing, upstream = _timed(real, partial(real.reset, task, seed, benchmark.steps))
        drift, samples = 0.0, dict[str, list[tuple[float, float, float]]]()
        for step, (action, ours) in enumerate(zip(rollout.actions, rollout.standings[1:], strict=False)):
            if standing.over:
                break
            standing, spent = _timed(real, partial(real.step, action))
            upstream, drift = upstream + spent, max(drift, float(np.linalg.norm((standing.state - ours.state)[:3])))
            for camera in () if step % EVERY else CAMERAS:
                theirs, their_seconds = _timed(real, partial(real.render, camera))
                cheap, spent = _timed(fast, partial(fast.draw, task, standing.configuration, camera, SIZE))
                difference = float(np.abs(cheap.astype(int) - theirs).mean())
                samples.setdefault(camera, []).append((1000 * spent, 1000 * their_seconds, difference))
    pictures = [_figures(camera, rows) for camera, rows in samples.items()]
    same = all(last.finished == standing.finished for last in rollout.standings[-1:])
    return DataFigures(len(rollout.actions), rollout.failure, seconds, upstream, 1000 * drift, same, pictures)


def _figures(camera: str, samples: list[tuple[float, float, float]]) -> PictureFigures:
    """The first picture loads the scene, so times are medians."""
    ours, theirs, differences = zip(*samples, strict=True)
    return PictureFigures(camera, float(np.median(ours)), float(np.median(theirs)), float(np.mean(differences)))


def _timed(environment: Environment, work: Callable[[], T]) -> tuple[T, float]:
    began = time.process_time() + environment.cpu
    return work(), time.process_time() + environment.cpu - began
