"""Loads a checkpoint onto the device, in the precision that suits both."""

import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers

from predimem.core.errors import InputError, PrediMemError
from predimem.planner.checkpoint import Checkpoint, open_checkpoint
from predimem.planner.model_config import QWEN, SMALL_MODEL
from predimem.planner.network import Network
from predimem.planner.processor import quiet
from predimem.planner.qwen import QwenNetwork
from predimem.planner.smol import SmolNetwork

_REMEDY = "free some, or use a smaller model, fewer cameras or smaller images"


class OutOfMemoryError(PrediMemError):
    """The device has no room for the planner's weights or for its cache."""


@contextmanager
def explain_out_of_memory(device: torch.device, doing: str, remedy: str = _REMEDY) -> Iterator[None]:
    try:
        yield
    except (MemoryError, RuntimeError) as error:
        # Only CUDA's own allocator has a type for it; the processor's, cuBLAS and the driver have words.
        words = re.search(r"out of memory|allocate memory|ALLOC_FAILED", str(error))
        if not (words or isinstance(error, MemoryError | torch.OutOfMemoryError)):
            raise
        raise OutOfMemoryError(f"the planner ran out of memory on {device} while {doing}; {remedy}") from None


def avoid_cudnn_attention() -> None:
    """torch prefers it on Hopper, where it takes up to a second to plan each new length. Our lengths keep changing."""
    torch.backends.cuda.enable_cudnn_sdp(False)


def place(parameters: int, device: str | None = None) -> tuple[torch.device, torch.dtype]:
    """Where a model of this size runs, and in which precision. It also sets the number of threads for a small one."""
    avoid_cudnn_attention()
    small = parameters < SMALL_MODEL
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("torch finds no CUDA device; use --device cpu")
    if device == "cuda" or (device is None and not small and torch.cuda.is_available()):
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return torch.device("cuda"), torch.bfloat16 if native and not small else torch.float32
    if small:
        torch.set_num_threads(1)
    dtype = torch.bfloat16 if has_bfloat16() and not small else torch.float32
    # Linux would grant the memory, and kill the process when it was used.
    if (needed := parameters * dtype.itemsize) > (free := free_memory()):
        raise OutOfMemoryError(
            f"the planner's weights need {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB "
            "are free; use a GPU or a smaller model"
        )
    return torch.device("cpu"), dtype


def has_bfloat16() -> bool:
    """A processor without it emulates it several times slower than it runs float32."""
    return re.search(r"\b(avx512_|amx_)?bf16\b", _system_file("cpuinfo")) is not None


def free_memory() -> float:
    """The host's, in bytes."""
    free = re.search(r"MemAvailable:\s*(\d+) kB", _system_file("meminfo"))
    return 1024 * int(free[1]) if free else math.inf


def load_network(folder: Path, device: str | None = None) -> Network:
    checkpoint = open_checkpoint(folder, native=True)
    return read_network(checkpoint, *place(checkpoint.parameters, device))


def read_network(checkpoint: Checkpoint, where: torch.device, dtype: torch.dtype | str) -> Network:
    qwen, model = checkpoint.family in QWEN, read_model(checkpoint, where, dtype)
    with explain_misfit(checkpoint):
        tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(checkpoint.companions, local_files_only=True)
        images = transformers.Qwen2VLImageProcessorPil if qwen else transformers.Idefics3ImageProcessorPil
        processor = images.from_pretrained(checkpoint.companions, local_files_only=True)
    return (QwenNetwork if qwen else SmolNetwork)(model, tokenizer, processor, checkpoint.manifest)


def read_model(checkpoint: Checkpoint, where: torch.device, dtype: torch.dtype | str) -> Any:
    """Of any family, with its adapter merged."""
    with explain_misfit(checkpoint), explain_out_of_memory(where, "loading its weights"):
        model, report = _from_pretrained(checkpoint.model, dtype)
        # transformers fills missing weights with noise and goes on.
        if missing := sorted(report["missing_keys"]):
            raise InputError(
                f"the checkpoint {checkpoint.model} lacks weights, such as {missing[0]}; copy all of its files again"
            )
        model.to(where)
        return (_merge(model, checkpoint.adapter) if checkpoint.adapter else model).eval()


@contextmanager
def explain_misfit(checkpoint: Checkpoint) -> Iterator[None]:
    try:
        with quiet():
            yield
    except (OSError, ValueError, RuntimeError, LookupError, TypeError, ImportError) as error:
        folder = checkpoint.adapter or checkpoint.model
        raise InputError(f"the checkpoint {folder} does not load as {checkpoint.family}: {error!s:.200}") from error


def _from_pretrained(folder: Path, dtype: torch.dtype | str) -> Any:
    """With torch's own kernels. transformers would fetch the hub's for CUDA, for FP8, and where config.json asks."""
    config = transformers.AutoConfig.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
    if (quantization := getattr(config, "quantization_config", None) or {}).get("quant_method") == "fp8":
        quantization["dequantize"] = True
    config._experts_implementation = None
    return transformers.AutoModelForImageTextToText.from_pretrained(
        folder,
        config=config,
        dtype=dtype,
        attn_implementation=None,  # SDPA, where the family has it
        trust_remote_code=False,
        use_kernels=False,
        use_safetensors=True,
        local_files_only=True,
        output_loading_info=True,
    )


def _merge(model: Any, adapter: Path) -> Any:
    """Adds a LoRA adapter into the weights, after which it costs nothing."""
    import peft

    config = peft.PeftConfig.from_pretrained(str(adapter))
    adapted = peft.PeftModel(model, config)
    report = adapted.load_adapter(str(adapter), "default", torch_device=model.device.type)
    # peft only warns, and the planner would then be the untrained one.
    if unfit := sorted([*report.missing_keys, *report.unexpected_keys]):
        raise InputError(f"the adapter {adapter} does not fit its base model, at {unfit[0]}; check that it is the base")
    return adapted.merge_and_unload(safe_merge=True)


def _system_file(name: str) -> str:
    try:
        return Path("/proc", name).read_text(encoding="utf-8")
    except OSError:
        return ""
