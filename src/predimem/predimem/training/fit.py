"""The optimisation loop of both stages. After a kill it goes on from its last save as if nothing had happened."""

import math
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import safetensors.torch
import torch
from torch import Tensor, nn

from predimem.errors import InputError, PrediMemError
from predimem.files import replacing
from predimem.training.corpus import Meter
from predimem.training.muon import Muon
from predimem.training.recipe import Stage

SAVE_SECONDS = 30
VALIDATIONS = 5
Scores = dict[str, float]


def fit(  # noqa: PLR0913
    name: str,
    module: nn.Module,
    stage: Stage,
    *,
    loss: Callable[[np.random.Generator], Tensor],
    validate: Callable[[], Scores],
    seed: int,
    state: Path,
    meter: Meter,
) -> Scores:
    """Trains `module`, and returns its last validation. Each step's randomness follows from the seed and its number."""
    optimizers = _optimizers(module, stage)
    done = _restore(state, module, optimizers)
    saved, average, validated = time.monotonic(), None, ""
    for step in range(done, stage.steps):
        module.train()
        for optimizer in optimizers:
            for group in optimizer.param_groups:
                group["lr"] = stage.learning_rate * _pace(step, stage)
        value = loss(np.random.default_rng([seed, step]))
        if not math.isfinite(value.item()):
            raise PrediMemError(f"the {name} loss is not finite at step {step}; lower its learning_rate")
        module.zero_grad()
        value.backward()  # type: ignore[no-untyped-call]
        nn.utils.clip_grad_norm_(module.parameters(), 1.0)
        for optimizer in optimizers:
            optimizer.step()
        done = step + 1
        average = value.item() if average is None else 0.98 * average + 0.02 * value.item()
        checkpoint = done * VALIDATIONS // stage.steps > step * VALIDATIONS // stage.steps
        if checkpoint:
            validated = "; held out: " + ", ".join(f"{k} {v:.3f}" for k, v in _validate(module, validate).items())
        if checkpoint or time.monotonic() - saved > SAVE_SECONDS:
            _save(state, module, optimizers, done)
            saved = time.monotonic()
        meter(name, done, stage.steps, f"loss {average:.3f}{validated}")
    return _validate(module, validate)


def _validate(module: nn.Module, validate: Callable[[], Scores]) -> Scores:
    module.eval()
    with torch.no_grad():
        return validate()


def _pace(step: int, stage: Stage) -> float:
    """A short warm-up, a plateau, and a straight fall over the last 60 %."""
    return min((step + 1) / stage.warmup, 1.0, (stage.steps - step) / (0.6 * stage.steps))


def _optimizers(module: nn.Module, stage: Stage) -> list[torch.optim.Optimizer]:
    """Muon for the matrices inside transformer blocks, and AdamW for the rest."""
    inner: list[Tensor] = []
    matrices: list[Tensor] = []
    vectors: list[Tensor] = []
    for name, parameter in module.named_parameters():
        if parameter.ndim == 2 and (".layers." in name or ".blocks." in name):
            inner.append(parameter)
        else:
            (matrices if parameter.ndim > 1 else vectors).append(parameter)
    groups = [{"params": matrices, "weight_decay": stage.weight_decay}, {"params": vectors, "weight_decay": 0.0}]
    return [Muon(inner, stage.weight_decay), torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)]


def _save(path: Path, module: nn.Module, optimizers: list[torch.optim.Optimizer], done: int) -> None:
    tensors = {f"module/{key}": value for key, value in module.state_dict().items()}
    for number, optimizer in enumerate(optimizers):
        for index, slots in optimizer.state_dict()["state"].items():
            tensors |= {f"{number}/{index}/{key}": value for key, value in slots.items()}
    with replacing(path) as scratch:
        safetensors.torch.save_file({"done": torch.tensor(done), **tensors}, scratch)


def _restore(path: Path, module: nn.Module, optimizers: list[torch.optim.Optimizer]) -> int:
    if not path.exists():
        return 0
    try:
        tensors = safetensors.torch.load_file(path)
    except safetensors.SafetensorError as error:
        raise InputError(f"{path} is damaged; delete it to train that stage again") from error
    done = int(tensors.pop("done"))
    module.load_state_dict({key.removeprefix("module/"): v for key, v in tensors.items() if key.startswith("module/")})
    for number, optimizer in enumerate(optimizers):
        saved = optimizer.state_dict()
        for key, value in tensors.items():
            if key.startswith(f"{number}/"):
                _, index, slot = key.split("/")
                saved["state"].setdefault(int(index), {})[slot] = value
        optimizer.load_state_dict(saved)
    return done
