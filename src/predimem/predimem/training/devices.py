"""How a model is laid out on the devices. None of it belongs to the recipe, so a run may resume with other choices."""

import contextlib
import os
import shutil
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Literal

import torch
from torch import Tensor, nn

from predimem.core.errors import InputError
from predimem.planner.weights import OutOfMemoryError, free_memory
from predimem.training.distributed import Ranks
from predimem.training.recipe import Recipe

REMEDY = "use --lora 16, more GPUs with --parallel fsdp, --recompute, or a smaller --micro-batch or language.tokens"


@dataclass(frozen=True)
class DeviceSetup:
    """What is None is chosen by `settled`."""

    parallel: Literal["ddp", "fsdp"] | None = None
    precision: Literal["fp32", "bf16"] | None = None
    micro_batch: int | None = None  # sequences in one pass; a step adds up the gradients of as many as it takes
    recompute: bool | None = None  # gradient checkpointing
    compiled: bool = False  # the language model's layers

    def settled(self, recipe: Recipe, ranks: Ranks) -> "DeviceSetup":
        batch, pretrained, cuda = recipe.language.batch, recipe.model is not None, ranks.device.type == "cuda"
        if batch % ranks.size:
            raise InputError(
                f"{ranks.size} processes cannot share a batch of {batch}; "
                f"make language.batch a multiple of {ranks.size}"
            )
        native = cuda and torch.cuda.is_bf16_supported(including_emulation=False)
        if self.precision == "bf16" and cuda and not native:
            raise InputError("this GPU has no bfloat16; use --precision fp32")
        if self.compiled and not (os.environ.get("CXX") or shutil.which("g++")):
            raise InputError("--compile needs a C++ compiler; install g++, or leave the option out")
        asked = os.environ.get("ACCELERATE_USE_FSDP", "").lower() == "true"
        return replace(
            self,
            parallel=self.parallel or ("fsdp" if asked or (pretrained and not recipe.lora) else "ddp"),
            precision=self.precision or ("bf16" if pretrained and native else "fp32"),
            micro_batch=self.micro_batch or (1 if pretrained else batch),
            recompute=pretrained and cuda if self.recompute is None else self.recompute,
        )

    @property
    def dtype(self) -> torch.dtype:
        return torch.bfloat16 if self.precision == "bf16" else torch.float32


class DistributedModule:
    """A module on its devices: copied to each (DDP), or cut up among them (FSDP).

    Accelerate's own wrappers ignore FSDP on processors. With torch's, what is tested there is what runs on GPUs.
    """

    def __init__(
        self, module: nn.Module, ranks: Ranks, setup: DeviceSetup, blocks: nn.ModuleList | None = None
    ) -> None:
        self.module = self.call = module
        self.ranks, self._dtype = ranks, setup.dtype
        self.sharded = setup.parallel == "fsdp" and ranks.joined
        _check_room(module, ranks, setup.dtype, ranks.size if self.sharded else 1)
        if self.sharded:
            self._shard([*(blocks or ()), module])
        else:
            move(module, ranks.device, setup.dtype)
            if ranks.joined:
                self.call = nn.parallel.DistributedDataParallel(module, gradient_as_bucket_view=True)
        self.trained = {name: value for name, value in module.named_parameters() if value.requires_grad}

    def _shard(self, parts: list[nn.Module]) -> None:
        from torch.distributed import device_mesh, fsdp

        mesh = device_mesh.init_device_mesh(self.ranks.device.type, (self.ranks.size,))
        policy = fsdp.MixedPrecisionPolicy(self._dtype, reduce_dtype=torch.float32, cast_forward_inputs=False)
        # One block at a time, so that neither a device nor the host ever holds all of it in float32.
        for part in parts:
            move(part, self.ranks.device, self._dtype)
            fsdp.fully_shard(part, mesh=mesh, mp_policy=policy, reshard_after_forward=True)

    def precision(self) -> contextlib.AbstractContextManager[Any]:
        return torch.autocast(self.ranks.device.type, torch.bfloat16, enabled=self._dtype == torch.bfloat16)

    @contextlib.contextmanager
    def accumulating(self, *, last: bool) -> Iterator[None]:
        """DDP exchanges gradients after a step's last pass. FSDP does after each, or it would hold them whole."""
        if last or not isinstance(self.call, nn.parallel.DistributedDataParallel):
            yield
        else:
            with self.call.no_sync():
                yield


def move(module: nn.Module, device: torch.device, frozen: torch.dtype) -> None:
    """What learns is kept in float32, since bfloat16 would round small steps away. Rotary tables keep their type."""
    for part in module.modules():
        for parameter in part.parameters(recurse=False):
            if not _is_shard(parameter):
                parameter.data = parameter.data.to(device).to(torch.float32 if parameter.requires_grad else frozen)
        for name, buffer in part.named_buffers(recurse=False):
            setattr(part, name, buffer.to(device))


def whole(tensor: Any) -> Tensor:
    """Every process must ask for a sharded tensor at the same time."""
    full: Tensor = tensor.full_tensor() if _is_shard(tensor) else tensor
    return full.detach()


def cut_like(full: Tensor, model: Any) -> Tensor:
    """This process's part of `full`, if `model` is a shard of that shape."""
    if not _is_shard(model) or full.shape != model.shape:
        return full
    from torch.distributed.tensor import distribute_tensor

    return distribute_tensor(full, model.device_mesh, model.placements, src_data_rank=None)


def _is_shard(tensor: Tensor) -> bool:
    return hasattr(tensor, "full_tensor")


def _check_room(module: nn.Module, ranks: Ranks, frozen: torch.dtype, shares: int) -> None:
    """Linux would grant the memory, and kill the process when it was used; a GPU would fail only after a step."""
    # A weight that learns has a gradient and two moments.
    needed = sum(p.numel() * (16 if p.requires_grad else frozen.itemsize) for p in module.parameters()) / shares
    if ranks.device.type == "cuda":
        free = float(torch.cuda.mem_get_info(ranks.device)[0])
    else:
        free = free_memory() / ranks.neighbours
    if needed > free:
        raise OutOfMemoryError(
            f"training needs {needed / 1e9:.1f} GB on {ranks.device} for weights and optimiser alone, and "
            f"{free / 1e9:.1f} GB are free; use --lora 16, a smaller model, or more GPUs with --parallel fsdp"
        )
