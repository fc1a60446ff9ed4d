"""Stage one: the vision tower learns from labels on single frames. Then it is frozen, and its features are cached."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from predimem.core.files import in_turn
from predimem.planner.qwen import QwenNetwork
from predimem.training.augmentation import Looks, Pictures
from predimem.training.corpus import Corpus, CorpusEpisode, Meter, digest
from predimem.training.devices import DeviceSetup, DistributedModule
from predimem.training.distributed import Ranks
from predimem.training.features import cached_features
from predimem.training.fit import Objective, Scores, fit
from predimem.training.recipe import Recipe

FEATURE_RMS = 0.1  # near that of the token embeddings
SAMPLE = 2048  # frames behind each statistic and each validation
BATCH = 128


class FrameLabels:
    """Targets for each frame: yes-or-no facts, standardised measurements, and the subtask."""

    def __init__(self, corpus: Corpus) -> None:
        table = corpus.measurements()
        is_key = np.zeros(corpus.frames, np.float32)
        is_key[[clip.first + frame for clip in corpus.clips for frame in clip.keyframes]] = 1
        measured = ~np.isnan(table[:, :1]).any(axis=1)
        flags, values = [np.zeros((corpus.frames, 0), np.bool_)], [np.zeros((corpus.frames, 0), np.float32)]
        # A column at a time, since many tasks make a table of gigabytes.
        for column in map(np.ascontiguousarray, (*table.T, is_key)):
            known = column[~np.isnan(column)]
            if (spread := known.std()) > 1e-4:
                binary = ((known == 0) | (known == 1)).all()
                (flags if binary else values).append(
                    column == 1 if binary else np.nan_to_num(column - known.mean()) / spread
                )
        self.measured = torch.from_numpy(measured)[:, None]
        # The last flag, where it varies, marks the keyframes. Every frame has that one.
        self.universal = torch.arange(len(flags) - 1) == len(flags) - 1 - bool(is_key.std() > 1e-4)
        self.flags, self.values = (torch.from_numpy(np.column_stack(columns)) for columns in (flags, values))
        self.subtasks = torch.from_numpy(np.concatenate([clip.subtasks for clip in corpus.clips]))
        self.sizes = [self.flags.shape[1], self.values.shape[1], len(corpus.subtasks)]


class TowerWithHead(nn.Module):
    """The tower, and a linear head that is dropped afterwards."""

    def __init__(self, network: QwenNetwork, cameras: int, labels: FrameLabels, subtask_weight: float) -> None:
        super().__init__()
        self.tower = network.model.model.visual
        self.head = nn.Linear(cameras * network.grid[0] * network.grid[1] * network.width, sum(labels.sizes))
        self._network, self._labels, self._subtask_weight = network, labels, subtask_weight

    def forward(self, frames: NDArray[np.int64], images: Pictures) -> dict[str, Tensor]:
        features = _features(self._network, images)[:, :, :, 0]
        flags, values, subtasks = self.head(features.flatten(1)).float().cpu().split(self._labels.sizes, dim=1)
        labels = self._labels
        true, measured = labels.flags[frames], labels.measured[frames]
        known = measured | labels.universal
        flag_loss = (known * functional.binary_cross_entropy_with_logits(flags, true.float(), reduction="none")).sum(1)
        value_loss = functional.smooth_l1_loss(values, labels.values[frames], beta=0.2, reduction="none")
        value_loss = (measured * value_loss).sum(1)
        subtask_loss = functional.cross_entropy(subtasks, labels.subtasks[frames], reduction="none")
        return {
            "loss": (flag_loss + 0.3 * value_loss + self._subtask_weight * subtask_loss).mean(),
            "flags_right": ((flags > 0) == true)[known].float().mean(),
            "subtask_right": (subtasks.argmax(1) == labels.subtasks[frames]).float().mean(),
        }


def train_tower(  # noqa: PLR0913, PLR0917
    network: QwenNetwork, corpus: Corpus, recipe: Recipe, setup: DeviceSetup, cache: Path, meter: Meter
) -> tuple[NDArray[np.float32], Scores]:
    """Returns every image's features, as `cached_features` does, and the validation."""
    pixels, stage = corpus.pixels(cache, meter), recipe.vision
    looks = Looks(corpus, pixels, recipe.looks)
    choices = (recipe.seed, recipe.held_out, recipe.emphasis, stage, network.width, *corpus.split)
    name = digest(corpus.pictures, *choices, *[looks.count] * (looks.count > 1))
    training = _frames(corpus.training)
    module = TowerWithHead(network, len(recipe.cameras), FrameLabels(corpus), stage.subtask_weight)
    placed = DistributedModule(
        module, Ranks(network.model.device), DeviceSetup(precision=setup.precision)
    )  # one process will do
    chances = _chances(corpus.training, stage.keyframe_share)

    def passes(rng: np.random.Generator) -> Iterator[tuple[tuple[Any, ...], bool]]:
        shifts = rng.integers(-stage.shift, stage.shift + 1, (stage.batch, 2))
        frames = training[np.searchsorted(chances, rng.random(stage.batch))]
        images = looks.at_random(frames, rng)
        for image, shift in zip(images, shifts.tolist(), strict=True):
            _shift(image, *shift)
        yield (frames, images), True

    def validate() -> Scores:
        if not corpus.held_out:
            return {}
        held_out = _spread(_frames(corpus.held_out))
        parts = [held_out[start : start + BATCH] for start in range(0, len(held_out), BATCH)]
        means, sizes = [module(part, pixels[part]) for part in parts], [len(part) for part in parts]
        return {key: float(np.average([float(mean[key]) for mean in means], weights=sizes)) for key in means[0]}

    state = cache / f"tower-{name}.safetensors"
    with in_turn(state):  # of the runs that share a cache, one trains it
        objective = Objective("vision tower", passes, validate)
        scores = fit(objective, placed, stage, seed=recipe.seed, state=state, meter=meter)
    module.requires_grad_(False)
    sample = _spread(training)
    _standardise(
        network, torch.cat([_features(network, pixels[sample[i : i + BATCH]]) for i in range(0, len(sample), BATCH)])
    )

    def encode(images: Pictures) -> Tensor:
        with placed.precision():
            return network.see(torch.from_numpy(images).to(network.model.device))

    return cached_features(cache / f"features-{name}.npy", network, looks, encode, BATCH, meter), scores


def _features(network: QwenNetwork, images: NDArray[np.uint8]) -> Tensor:
    batch = torch.tensor(images, device=network.model.device).flatten(0, 1)
    return torch.unflatten(network.see(batch), 0, images.shape[:2])


def _standardise(network: QwenNetwork, features: Tensor) -> None:
    """Centres and scales the tower's output inside its last layer, so that the checkpoint needs no extra step."""
    outputs = features[..., 0, :].reshape(-1, network.width)
    mean = outputs.mean(0)
    scale = FEATURE_RMS / (outputs - mean).square().mean().sqrt().clamp(min=1e-6)
    last = network.model.model.visual.merger.linear_fc2
    last.weight.mul_(scale)
    last.bias.sub_(mean).mul_(scale)


def _shift(images: NDArray[np.uint8], down: int, right: int) -> None:
    """In place. The strip that the image leaves keeps its pixels."""

    def after(by: int) -> slice:
        return slice(by, None) if by >= 0 else slice(by)

    images[:, after(down), after(right)] = images[:, after(-down), after(-right)]


def _chances(clips: list[CorpusEpisode], keyframe_share: float) -> NDArray[np.float64]:
    """Added up over `_frames(clips)`."""
    weights = np.concatenate([np.full(len(clip.taught), clip.emphasis) for clip in clips])
    keys = weights * np.concatenate([np.isin(clip.taught, clip.keyframes) for clip in clips])
    chances = np.cumsum((1 - keyframe_share) * weights / weights.sum() + keyframe_share * keys / max(keys.sum(), 1e-9))
    return np.asarray(chances / chances[-1])


def _frames(clips: list[CorpusEpisode]) -> NDArray[np.int64]:
    return np.concatenate([clip.first + clip.taught for clip in clips])


def _spread(frames: NDArray[np.int64]) -> NDArray[np.int64]:
    return frames[:: -(-len(frames) // SAMPLE)]
