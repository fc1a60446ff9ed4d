"""A trained planner's hidden states at the keyframes of episodes that it never saw."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from predimem.evaluation.experiments.embedding import cosine_distances, neighbour_agreement, silhouette, tsne
from predimem.evaluation.experiments.folder import States
from predimem.planner.network import Network
from predimem.planner.weights import load_network
from predimem.training.corpus import UNTAUGHT, Corpus, CorpusEpisode

MAX_POINTS = 800  # t-SNE's time grows with their square


def keyframe_states(planner: Path, corpus: Corpus, pixels: NDArray[np.uint8]) -> States:
    network = load_network(planner)
    total = sum(len(clip.keyframes) for clip in corpus.held_out)
    clips = corpus.held_out[:: -(-total // MAX_POINTS)]
    labels = np.concatenate([clip.subtasks[list(clip.keyframes)] for clip in clips])
    episodes = np.concatenate([np.full(len(clip.keyframes), number) for number, clip in enumerate(clips)])
    known = labels != UNTAUGHT
    vectors = np.concatenate([bank_states(network, clip, pixels) for clip in clips])
    distances, labels, episodes = cosine_distances(vectors[known]), labels[known], episodes[known]
    return States(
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
