"""What a killed run resumes from: the weights that learn and their optimisers' state, as safetensors.

Tensors are stored whole, so any number of processes can take a run up. A large state is written in parts, one in memory
at a time. The file that names the step comes last, so a kill leaves either the old state or the new.
"""

import contextlib
import os
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from predimem.core.errors import InputError
from predimem.core.files import replacing
from predimem.training.devices import DistributedModule, cut_like, whole

PART_BYTES = 2 << 30
Optimizers = list[torch.optim.Optimizer]


def save_state(path: Path, placed: DistributedModule, optimizers: Optimizers, done: int) -> None:
    tensors: dict[str, Tensor] = {f"module/{name}": value for name, value in placed.trained.items()}
    for number, optimizer in enumerate(optimizers):
        for index, slots in optimizer.state_dict()["state"].items():
            tensors |= {f"{number}/{index}/{key}": value for key, value in slots.items()}
    ranks, parts, size = placed.ranks, 0, 0
    held: dict[str, Tensor] = {}
    for key, value in sorted(tensors.items()):
        if size >= PART_BYTES:
            ranks.on_main(partial(_write, _part(path, done, parts), held))
            held, parts, size = {}, parts + 1, 0
        full = whole(value)
        size += full.nbytes
        if ranks.is_main:
            held[key] = full.cpu().contiguous()

    def finish() -> None:
        _write(path, held | {"done": torch.tensor(done), "parts": torch.tensor(parts)})
        for old in set(path.parent.glob(f"{path.stem}.*.*")) - {_part(path, done, n) for n in range(parts)}:
            old.unlink()

    ranks.on_main(finish)


def restore_state(path: Path, placed: DistributedModule, optimizers: Optimizers) -> int:
    """Returns the number of steps that were done."""
    if not path.exists():
        return 0
    with _reading(path, path) as last:
        done, parts = int(last.pop("done")), int(last.pop("parts", 0))
    states = [optimizer.state_dict() for optimizer in optimizers]
    owners = [[p for group in optimizer.param_groups for p in group["params"]] for optimizer in optimizers]
    for file in (*(_part(path, done, number) for number in range(parts)), path):
        with _reading(file, path) as tensors, torch.no_grad():
            for key, value in tensors.items():
                kind, _, name = key.partition("/")
                if kind == "module":
                    placed.trained[name].copy_(cut_like(value, placed.trained[name]))
                elif name:
                    index, slot = name.split("/")
                    # A copy, or the file would stay mapped after the next save has replaced it.
                    own = cut_like(value, owners[int(kind)][int(index)]).clone()
                    states[int(kind)]["state"].setdefault(int(index), {})[slot] = own
    for optimizer, state in zip(optimizers, states, strict=True):
        optimizer.load_state_dict(state)
    return done


def _part(path: Path, done: int, number: int) -> Path:
    return path.with_suffix(f".{done}-{number}{path.suffix}")


def _write(path: Path, tensors: dict[str, Tensor]) -> None:
    with replacing(path) as scratch:
        safetensors.torch.save_file(tensors, scratch)
        # The state before it is about to go, and a machine may fail as well as a process.
        with scratch.open("rb") as file:
            os.fsync(file.fileno())


@contextlib.contextmanager
def _reading(file: Path, state: Path) -> Iterator[dict[str, Tensor]]:
    try:
        yield safetensors.torch.load_file(file)
    except (safetensors.SafetensorError, FileNotFoundError, KeyError) as error:
        raise InputError(f"{file} is damaged or missing; delete {state} to train that stage again") from error
