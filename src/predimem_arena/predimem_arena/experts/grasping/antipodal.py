"""The open sampler: pairs of points whose normals face apart along the line between them."""

import math

import numpy as np
from numpy.typing import NDArray

from predimem.core.units import Array
from predimem_arena.experts.grasping.proposals import (
    BITE,
    COLUMNS,
    DEPTH,
    HEIGHT,
    OBJECT,
    ROTATION,
    SCORE,
    TRANSLATION,
    WIDTH,
    Cloud,
)

CONE = math.radians(12)  # between a normal and that line: far inside the friction cone
WIDTHS = (0.004, 0.066)
MAX_POINTS = 900
MAX_PAIRS = 128
SKEWS = np.radians(np.arange(-12, 13, 4))  # of the closing line about the vertical, which closing takes out
APPROACHES = np.radians(np.arange(-85, 86, 5))  # about the closing line, from straight down
_FINGER_HEIGHT = 0.022
_OFF_CENTRE = 0.03  # a grip this far from the points' middle loses 63 % of its score


def propose(cloud: Cloud) -> Array:
    """It reads nothing but the cloud, and draws no random number."""
    usable = np.flatnonzero(cloud.on_item & cloud.normals.any(axis=1))
    if len(usable) < 2:
        return np.zeros((0, COLUMNS))
    usable = usable[:: math.ceil(len(usable) / MAX_POINTS)]
    middle, heights = cloud.points[usable].mean(axis=0), cloud.points[cloud.on_item] @ cloud.up
    middle += ((heights.min() + heights.max()) / 2 - middle @ cloud.up) * cloud.up  # no camera sees the underside
    points, normals = cloud.points[usable] - middle, cloud.normals[usable]
    first, second, straightness = _pairs(points, normals)
    centres = (points[first] + points[second]) / 2
    scores = straightness * np.exp(-np.linalg.norm(centres, axis=1) / _OFF_CENTRE)
    best = np.argsort(-scores, kind="stable")[:MAX_PAIRS]
    first, second = first[best], second[best]
    # Flat fingers settle on the surfaces, so their line follows the normals and not the two pixels.
    rotations, level = _rotations(_unit(normals[second] - normals[first]), cloud.up)
    rows = np.empty((*rotations.shape[:3], COLUMNS))
    rows[..., SCORE] = (scores[best, None] * (1 - (SKEWS / CONE) ** 2 / 2))[..., None]
    rows[..., WIDTH] = np.linalg.norm(points[second] - points[first], axis=1)[:, None, None]
    rows[..., HEIGHT], rows[..., DEPTH], rows[..., OBJECT] = _FINGER_HEIGHT, BITE, -1
    rows[..., ROTATION] = rotations
    rows[..., TRANSLATION] = (centres[best] + middle)[:, None, None]
    return rows[level].reshape(-1, COLUMNS)


def _rotations(lines: Array, up: Array) -> tuple[Array, NDArray[np.bool_]]:
    """(lines, skews, approaches, 9), and which lines are level enough to be approached from above."""
    rise, skews, turns = (lines @ up)[:, None], SKEWS[:, None], APPROACHES[:, None]
    flat = (lines - rise * up)[:, None]
    closing = np.cos(skews) * flat + np.sin(skews) * np.cross(up, flat) + (rise * up)[:, None]
    down = _unit(closing * rise[:, None] - up)
    down, side = down[:, :, None], np.cross(closing, down)[:, :, None]
    approach, third = np.cos(turns) * down + np.sin(turns) * side, np.sin(turns) * down - np.cos(turns) * side
    rotations = np.stack([approach, np.broadcast_to(closing[:, :, None], approach.shape), third], -1)
    return rotations.reshape(*approach.shape[:3], 9), np.abs(rise[:, 0]) < 0.99


def _pairs(points: Array, normals: Array) -> tuple[NDArray[np.intp], NDArray[np.intp], Array]:
    """Each point with the one most squarely opposite, and the cosine of the worse of their two angles."""
    first, second = np.nonzero(normals @ normals.T < -math.cos(2 * CONE))
    lines = points[second] - points[first]
    widths = np.sqrt(np.einsum("ij,ij->i", lines, lines))
    facing = np.minimum(-np.einsum("ij,ij->i", normals[first], lines), np.einsum("ij,ij->i", normals[second], lines))
    straightness = facing / np.maximum(widths, 1e-9)
    fit = np.flatnonzero((straightness > math.cos(CONE)) & (widths > WIDTHS[0]) & (widths < WIDTHS[1]))
    fit = fit[np.argsort(-straightness[fit], kind="stable")]
    fit = fit[np.unique(first[fit], return_index=True)[1]]
    once = np.unique(np.sort([first[fit], second[fit]], axis=0), axis=1, return_index=True)[1]
    return first[fit[once]], second[fit[once]], straightness[fit[once]]


def _unit(vectors: Array) -> Array:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12))
