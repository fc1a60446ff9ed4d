"""The optimisation loop of every stage and model. After a kill it goes on from its last save as if nothing happened."""

import contextlib
import gc
import math
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from predimem.core.errors import PrediMemError
from predimem.training.corpus import Meter
from predimem.training.devices import DistributedModule, whole
from predimem.training.muon import Muon
from predimem.training.recipe import StageRecipe
from predimem.training.state import Optimizers, restore_state, save_state

SAVE_SECONDS = 30
SAVE_SHARE = 0.05  # of the time, at most; a large model's state takes minutes to write
Scores = dict[str, float]


@dataclass(frozen=True)
class Objective:
    """What a stage teaches."""

    name: str
    # This process's passes in a step: the module's arguments, and whether the pass is the last. The "loss" that the
    # module returns, added over all passes of all processes, is the step's.
    passes: Callable[[np.random.Generator], Iterator[tuple[tuple[Any, ...], bool]]]
    validate: Callable[[], Scores]
    optimizer: str = "muon"
    schedule: str = "plateau"
    validations: int = 5


@contextlib.contextmanager
def _frozen_heap() -> Iterator[None]:
    """Or each full garbage collection would go through the whole corpus."""
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()


@_frozen_heap()
def fit(  # noqa: PLR0913
    objective: Objective, placed: DistributedModule, stage: StageRecipe, *, seed: int, state: Path, meter: Meter
) -> Scores:
    """Returns the last validation. Each step's randomness follows from the seed and its number."""
    ranks, optimizers = placed.ranks, _optimizers(placed.trained, stage, objective.optimizer)
    done = restore_state(state, placed, optimizers)
    due, average, validated, scores = time.monotonic() + SAVE_SECONDS, None, "", None
    for step in range(done, stage.steps):
        own = _gradients(objective, placed, np.random.default_rng([seed, step]))
        norm = whole(nn.utils.clip_grad_norm_(placed.trained.values(), 1.0))
        value, late = ranks.sum([own, ranks.is_main and time.monotonic() > due])
        if not math.isfinite(value + float(norm)):
            raise PrediMemError(f"the {objective.name} loss is not finite at step {step}; lower its learning_rate")
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                group["lr"] = stage.learning_rate * _pace(step, stage, objective.schedule)
            with placed.precision():  # for Muon's products
                optimizer.step()
            optimizer.zero_grad()
        done = step + 1
        average = value if average is None else 0.98 * average + 0.02 * value
        milestone = done * objective.validations // stage.steps > step * objective.validations // stage.steps
        if milestone or late:
            start = time.monotonic()
            save_state(state, placed, optimizers, done)
            due = time.monotonic() + max(SAVE_SECONDS, (time.monotonic() - start) / SAVE_SHARE)
        if milestone and (scores := score(objective, placed)):
            validated = "; held out: " + ", ".join(f"{key} {number:.3f}" for key, number in scores.items())
        meter(objective.name, done, stage.steps, f"loss {average:.3f}{validated}")
    return scores or score(objective, placed)


def score(objective: Objective, placed: DistributedModule) -> Scores:
    placed.module.eval()
    # Compiled layers would be compiled again for each length.
    with torch.no_grad(), placed.precision(), torch.compiler.set_stance("force_eager"):
        return objective.validate()


def _gradients(objective: Objective, placed: DistributedModule, rng: np.random.Generator) -> float:
    placed.module.train()
    total = 0.0
    for arguments, last in objective.passes(rng):
        with placed.accumulating(last=last):
            with placed.precision():
                loss = placed.call(*arguments)["loss"]
            (loss * placed.ranks.size).backward()  # the processes' gradients are averaged
        total += loss.item()
    return total


def _pace(step: int, stage: StageRecipe, schedule: str) -> float:
    """A short warm-up; then half a cosine, or a plateau and a straight fall over the last 60 %."""
    if schedule == "cosine":
        gone = max(0, step - stage.warmup) / max(1, stage.steps - stage.warmup)
        fall = (1 + math.cos(math.pi * gone)) / 2
    else:
        fall = (stage.steps - step) / (0.6 * stage.steps)
    return min((step + 1) / stage.warmup, 1.0, fall)


def _optimizers(parameters: Mapping[str, Tensor], stage: StageRecipe, kind: str) -> Optimizers:
    """AdamW alone, or Muon for the matrices of transformer blocks and patches, and AdamW for the rest."""
    inner: list[Tensor] = []
    matrices: list[Tensor] = []
    vectors: list[Tensor] = []
    for name, parameter in parameters.items():
        if kind == "muon" and parameter.ndim > 1 and any(part in name for part in (".layers.", ".blocks.", ".patch_")):
            inner.append(parameter)
        else:
            (matrices if parameter.ndim > 1 else vectors).append(parameter)
    groups = [{"params": matrices, "weight_decay": stage.weight_decay}, {"params": vectors, "weight_decay": 0.0}]
    if kind == "adamw":
        return [torch.optim.AdamW(groups, fused=True)]
    return [Muon(inner, stage.weight_decay), torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)]
