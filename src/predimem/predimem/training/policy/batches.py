"""Batches of examples, and the losses on them."""

from collections.abc import Container, Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from predimem.policy import flow, history_baselines
from predimem.policy.checkpoint import velocity_at
from predimem.policy.network import ObservationBatch, PolicyNetwork
from predimem.training.distributed import Ranks
from predimem.training.fit import Objective, Scores
from predimem.training.policy.augmentation import Noise, augment
from predimem.training.policy.examples import ExampleShard
from predimem.training.policy.recipe import PolicyRecipe

VALIDATION_BATCHES = 6
_RECENT = 3  # moments, among which is the one that a velocity is measured from
_LEAST_SPREAD = 0.1  # of the widest, so that an idle joint's noise is not magnified


class PolicyLoss(nn.Module):
    def __init__(self, network: PolicyNetwork, guess_weight: float) -> None:
        super().__init__()
        self.network, self._guess_weight = network, guess_weight

    def think(self, seen: ObservationBatch, times: Tensor) -> tuple[Tensor, Tensor]:
        token = self.network.perceive(seen)
        if memory := self.network.memory:
            # Each run of the batch is from one episode, and the earlier ones of it stand for the memory.
            bank, then = (
                torch.unflatten(x, 0, (-1, history_baselines.TOKENS)).repeat_interleave(history_baselines.TOKENS, 0)
                for x in (token, times)
            )
            token = memory(token, bank, times[:, None] - then)
        return self.network.think(token)

    def forward(
        self, seen: ObservationBatch, times: Tensor, chunk: Tensor, chance: tuple[Tensor, Tensor], share: float
    ) -> Any:
        thought, guess = self.think(seen, times)
        # The noisy chunk gives most of the answer away, so the flow's loss alone would teach the eyes slowly.
        guessing = (guess - chunk).abs().mean()
        flowing = flow.flow_loss(partial(self.network.denoise, thought, guess.detach()), chunk, *chance)
        return {"loss": share * (flowing + self._guess_weight * guessing)}


class ExampleSampler:
    """Numbers the moments of all parts in one row, and holds the named episodes out."""

    def __init__(
        self,
        parts: Sequence[ExampleShard],
        held_out: Container[str],
        network: PolicyNetwork,
        recipe: PolicyRecipe,
        ranks: Ranks,
    ) -> None:
        self._parts, self._network, self._recipe, self._ranks = parts, network, recipe, ranks
        tables = [part.examples for part in parts]
        self._firsts = np.cumsum([0, *map(len, tables)])
        self._joints, self._actions, self._times = (
            np.concatenate([getattr(table, name) for table in tables]) for name in ("joints", "actions", "times")
        )
        texts = sorted({text for table in tables for text in table.texts})
        self._terms = torch.stack([network.count_terms(text) for text in texts])
        self._said = np.concatenate([np.searchsorted(texts, table.texts)[table.said] for table in tables])
        # For each moment, the first of its episode.
        self._starts = np.concatenate(
            [first + np.searchsorted(t.episodes, t.episodes) for first, t in zip(self._firsts, tables, strict=False)]
        )
        recent = (slice(max(start, end - _RECENT), end + 1) for end, start in enumerate(self._starts))
        self._velocity = np.array([velocity_at(self._times[at], self._joints[at]) for at in recent], np.float32)
        runs = np.split(self._joints, np.flatnonzero(np.concatenate([table.began for table in tables]))[1:])
        self._sweep = np.concatenate([np.maximum.accumulate(run) - np.minimum.accumulate(run) for run in runs])
        self._taught = ~np.isin(texts, ("", *recipe.withheld))[self._said]
        held = np.concatenate(
            [
                np.array([episode.name in held_out for episode in part.episodes])[part.examples.episodes]
                for part in parts
            ]
        )
        self._demonstrated = np.repeat([part.demonstrated for part in parts], np.diff(self._firsts))
        weights = np.repeat([part.weight for part in parts], np.diff(self._firsts)) * self._taught
        self._training, self._held_out = np.cumsum(weights * ~held), np.cumsum(weights * held)
        self.examples = int((self._taught & ~held).sum())

    def calibrate(self) -> None:
        """Sets the network's scales. All arm joints share one, since an error costs the same in any of them."""
        network, joints = self._network, torch.from_numpy(self._joints[self._taught])
        arms, spread = network.relative.cpu(), joints.std(0).clamp(min=1e-4)
        reach = spread.clone()
        for kind in (arms, ~arms):
            if kind.any():
                spread[kind] = spread[kind].clamp(min=_LEAST_SPREAD * spread[kind].max())
                reach[kind] = spread[kind].max()
        if network.manifest.deltas:
            reach = spread
        elif arms.any():
            moved = torch.from_numpy(self._actions[self._taught]) - joints[:, None]
            reach[arms] = moved[..., arms].square().mean().sqrt().clamp(min=1e-3)
        network.centre.copy_(joints.mean(0))
        network.spread.copy_(spread)
        network.reach.copy_(reach)

    def objective(self, name: str, module: PolicyLoss, *, augmented: bool) -> Objective:
        return Objective(name, partial(self._passes, augmented=augmented), partial(self._validate, module))

    def _passes(self, rng: np.random.Generator, *, augmented: bool) -> Iterator[tuple[tuple[Any, ...], bool]]:
        ranks, drawn = self._ranks, self._draw(self._training, rng)
        chance = (
            rng.standard_normal((len(drawn), *self._network.chunk_shape), np.float32),
            rng.random(len(drawn), np.float32),
        )
        own = slice(len(drawn) * ranks.rank // ranks.size, len(drawn) * (ranks.rank + 1) // ranks.size)
        placed = tuple(torch.from_numpy(values[own]).to(ranks.device) for values in chance)
        seen, times, chunk = self._batch(drawn[own])
        if augmented:
            noise = Noise.draw(len(drawn), self._network, rng).of(own)
            seen, chunk = augment(seen, chunk, self._network, noise, self._demonstrated[drawn[own]])
        yield (seen, times, chunk, placed, 1 / ranks.size), True

    def _validate(self, module: PolicyLoss) -> Scores:
        """The mean error of a sampled chunk, and that of staying still, in thousandths of the chunk's units."""
        if not self._held_out[-1]:
            return {}
        network, rng, errors = self._network, np.random.default_rng(0), []
        for _ in range(VALIDATION_BATCHES):
            seen, times, chunk = self._batch(self._draw(self._held_out, rng))
            thought, guess = module.think(seen, times)
            noise = torch.from_numpy(rng.standard_normal(chunk.shape, np.float32)).to(chunk.device)
            sampled = flow.sample(partial(network.denoise, thought, guess), flow.TEMPERATURE * noise)
            if network.manifest.deltas:  # the sampler does not run
                tried, scale = (guess, guess, torch.zeros_like(guess)), torch.ones(())
            else:
                tried, scale = (sampled, guess, network.normalised(seen.joints[:, None], seen.joints)), network.reach
            errors.append([float(((other - chunk) * scale).abs().mean()) for other in tried])
        return dict(zip(("error", "guess_error", "still_error"), (1000 * np.mean(errors, 0)).tolist(), strict=True))

    def _draw(self, cumulative: NDArray[np.float64], rng: np.random.Generator) -> NDArray[np.int64]:
        drawn = np.searchsorted(cumulative, cumulative[-1] * rng.random(self._recipe.batch), "right")
        if not self._network.memory:
            return np.asarray(drawn)
        runs = []
        for start in self._starts[drawn[:: history_baselines.TOKENS]]:
            moments = start + np.flatnonzero(self._taught[start : np.searchsorted(self._starts, start, "right")])
            spread = (
                np.arange(history_baselines.TOKENS) + rng.random(history_baselines.TOKENS)
            ) / history_baselines.TOKENS
            runs.append(moments[(spread * len(moments)).astype(int)])
        return np.concatenate(runs)

    def _batch(self, moments: NDArray[np.int64]) -> tuple[ObservationBatch, Tensor, Tensor]:
        def put(values: Any) -> Tensor:
            return torch.as_tensor(values).to(self._ranks.device)

        motion, joints = None, put(self._joints[moments])
        if self._network.history:
            spans = zip(self._starts[moments], moments, strict=True)
            past = np.array([start + history_baselines.hindsight(self._times[start : end + 1]) for start, end in spans])
            pictures = torch.unflatten(put(self._pixels(past.ravel(), 0)), 0, past.shape)
            motion = history_baselines.motion_of(pictures, put(self._joints[past]))
        pixels, terms = put(self._pixels(moments, slice(None))), put(self._terms[self._said[moments]])
        seen = ObservationBatch(pixels, joints, put(self._velocity[moments]), put(self._sweep[moments]), terms, motion)
        return seen, put(self._times[moments]).float(), self._network.normalised(put(self._actions[moments]), joints)

    def _pixels(self, moments: NDArray[np.int64], cameras: int | slice) -> NDArray[np.uint8]:
        parts = np.searchsorted(self._firsts, moments, "right") - 1
        rows = zip(parts.tolist(), (moments - self._firsts[parts]).tolist(), strict=True)
        return np.array([self._parts[part].pixels[row, cameras] for part, row in rows])
