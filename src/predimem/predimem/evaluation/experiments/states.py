"""A trained planner's hidden states at the keyframes of unseen episodes: how well they separate, and their t-SNE.

scikit-learn has these measures, but where it is installed transformers imports it, which slows every planner's start.
"""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from predimem.core.units import Array
from predimem.evaluation.experiments.folder import KeyframeStates
from predimem.planner.network import Network
from predimem.planner.weights import load_network
from predimem.training.corpus import UNTAUGHT, Corpus, CorpusEpisode

MAX_POINTS = 800  # t-SNE's time grows with their square
Labels = NDArray[np.int64]

PERPLEXITY = 30
STEPS, EARLY_STEPS, EXAGGERATION = 750, 250, 12


def keyframe_states(planner: Path, corpus: Corpus, pixels: NDArray[np.uint8]) -> KeyframeStates:
    network = load_network(planner)
    total = sum(len(clip.keyframes) for clip in corpus.held_out)
    clips = corpus.held_out[:: -(-total // MAX_POINTS)]
    labels = np.concatenate([clip.subtasks[list(clip.keyframes)] for clip in clips])
    episodes = np.concatenate([np.full(len(clip.keyframes), number) for number, clip in enumerate(clips)])
    known = labels != UNTAUGHT
    vectors = np.concatenate([bank_states(network, clip, pixels) for clip in clips])
    distances, labels, episodes = cosine_distances(vectors[known]), labels[known], episodes[known]
    return KeyframeStates(
        silhouette=round(silhouette(distances, labels), 3),
        neighbours=round(100 * neighbour_agreement(distances, labels, episodes), 1),
        labels=tuple(corpus.subtasks[label] for label in labels),
        points=tsne(distances).round(2).tolist(),
    )


@torch.inference_mode()
def bank_states(network: Network, clip: CorpusEpisode, pixels: NDArray[np.uint8]) -> NDArray[np.float64]:
    """(keyframes, width): what the predictive head reads, averaged over a frame's tokens, with the labelled bank."""
    device, frames = network.model.device, np.array(clip.keyframes)
    images = torch.tensor(pixels[clip.first + frames], device=device).flatten(0, 1)
    tokens = network.layout.prompt(clip.instruction, range(len(images)), (), whole=False)
    ids = torch.tensor([[token.id for token in tokens]], device=device)
    positions = torch.tensor([[token.position for token in tokens]], device=device)
    mask = torch.full((1, 1, len(tokens), len(tokens)), -torch.inf, device=device).triu(1)
    states = network.read(ids, positions, network.encode(images).flatten(0, 1), mask)
    seen = states[ids == network.model.config.image_token_id]
    return seen.view(len(frames), -1, network.width).double().mean(1).cpu().numpy()


def cosine_distances(vectors: Array) -> Array:
    """After centring, since hidden states share a large offset that says nothing."""
    centred = vectors - vectors.mean(0)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-12)
    distances: Array = np.maximum(1 - unit @ unit.T, 0)
    np.fill_diagonal(distances, 0)
    return distances


def silhouette(distances: Array, labels: Labels) -> float:
    """Rousseeuw's, from -1 to 1. A point that is alone in its class, or in the only class, counts as 0."""
    own = labels[:, None] == np.unique(labels)
    if own.shape[1] < 2:
        return 0.0
    sums, sizes = distances @ own, own.sum(0)
    others = own @ sizes - 1
    within = sums[own] / np.maximum(others, 1)
    between = np.where(own, np.inf, sums / sizes).min(1)
    return float(np.mean((others > 0) * (between - within) / np.maximum(np.maximum(within, between), 1e-12)))


def neighbour_agreement(distances: Array, labels: Labels, groups: Labels) -> float:
    """The share of points whose nearest neighbour in another group has their label."""
    apart = np.where(groups[:, None] == groups, np.inf, distances)
    return float(np.mean((labels[apart.argmin(1)] == labels) & np.isfinite(apart.min(1))))


def tsne(distances: Array) -> Array:
    """(points, 2), by van der Maaten and Hinton's exact method. Cosine distances serve as its squared ones."""
    count = len(distances)
    given = _neighbour_chances(distances, max(1, min(PERPLEXITY, (count - 1) / 3)))
    joint = (given + given.T) / (2 * count)
    points = np.random.default_rng(0).normal(0, 1e-4, (count, 2))
    velocity, gains, rate = np.zeros_like(points), np.ones_like(points), max(count / EXAGGERATION / 4, 50)
    for step in range(STEPS):
        squares = np.square(points).sum(1)
        kernel = 1 / (1 + squares[:, None] + squares - 2 * points @ points.T)
        np.fill_diagonal(kernel, 0)
        pull = ((EXAGGERATION if step < EARLY_STEPS else 1) * joint - kernel / max(kernel.sum(), 1e-12)) * kernel
        gradient = 4 * (pull.sum(1)[:, None] * points - pull @ points)
        gains = np.maximum(np.where(gradient * velocity < 0, gains + 0.2, gains * 0.8), 0.01)
        velocity = (0.5 if step < EARLY_STEPS else 0.8) * velocity - rate * gains * gradient
        points = points + velocity
    return points


def _neighbour_chances(distances: Array, perplexity: float) -> Array:
    """Each row is a Gaussian over the other points, whose width is found by bisection."""
    other = ~np.eye(len(distances), dtype=bool)
    excess = np.maximum(distances - np.where(other, distances, distances.max()).min(1, keepdims=True), 0)
    low, high = np.full((len(distances), 1), -10.0), np.full((len(distances), 1), 25.0)
    for _ in range(30):
        middle = (low + high) / 2
        weights = other * np.exp(-np.exp(middle) * excess)
        chances: Array = weights / np.maximum(weights.sum(1, keepdims=True), 1e-12)
        wide = -(chances * np.log(np.maximum(chances, 1e-300))).sum(1, keepdims=True) > np.log(perplexity)
        low, high = np.where(wide, middle, low), np.where(wide, high, middle)
    return chances
