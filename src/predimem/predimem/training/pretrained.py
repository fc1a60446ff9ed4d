"""A pretrained Qwen3-VL or SmolVLM: opened for training, and saved as transformers or peft would save it."""

import re
import shutil
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import torch
from torch import nn

from predimem.core.errors import InputError
from predimem.core.files import writing
from predimem.planner.checkpoint import Checkpoint, open_checkpoint
from predimem.planner.hub import fetch, is_hub_name
from predimem.planner.manifest import Manifest
from predimem.planner.network import Network
from predimem.planner.processor import quiet
from predimem.planner.weights import read_network
from predimem.training.corpus import digest
from predimem.training.devices import whole
from predimem.training.distributed import Ranks
from predimem.training.recipe import Lora, is_small_planner, model_folder
from predimem.training.scratch_model import with_new_words

_COMPANION = re.compile(r"(.*token.*|.*processor.*|chat_template|vocab|merges)\.(json|jinja|txt)")


def find_model(model: str) -> tuple[Checkpoint, str]:
    """The checkpoint, and the name by which an adapter finds it again."""
    folder = model_folder(model)
    if is_hub_name(model) and not folder.parent.exists():
        checkpoint, name = open_checkpoint(fetch(model, native=True), native=True), model
    elif folder.is_dir():
        checkpoint = open_checkpoint(folder, native=True)
        name = str(checkpoint.model.resolve())
    else:
        raise InputError(
            f"no model at {folder}; give --model builtin, a folder, or a hub name such as Qwen/Qwen3-VL-4B-Instruct"
        )
    if checkpoint.adapter:
        raise InputError(f"{model} is a LoRA adapter; give --model a whole model, such as its base")
    return checkpoint, name


class Pretrained:
    """The tower is frozen. All of the language model learns, or only an adapter on each of its layers' matrices."""

    def __init__(
        self, checkpoint: Checkpoint, name: str, manifest: Manifest, lora: Lora | None, instructions: Iterable[str] = ()
    ) -> None:
        self._source = checkpoint.companions
        self._grows = not lora and is_small_planner(checkpoint.model)  # an adapter cannot hold new tokens
        self.capacity = checkpoint.shape.capacity(manifest)  # keyframes that its context holds
        self.network: Network = read_network(replace(checkpoint, manifest=manifest), torch.device("cpu"), "auto")
        model = self.network.model.requires_grad_(False)
        self._dtype = torch.float32 if lora else model.dtype
        # Reading all of an 8B model's weights in each process would take minutes.
        samples = (weight.flatten()[:: -(-weight.numel() // 16)].tolist() for weight in model.parameters())
        self.fingerprint = digest(*samples)
        self._adapted = None
        if self._grows:
            with quiet():
                self.network = with_new_words(self.network, instructions)
        if lora:
            self._adapted = self._adapt(lora, name)
        else:
            self.network.language.requires_grad_(True)
            model.lm_head.requires_grad_(True)

    def _adapt(self, lora: Lora, base: str) -> Any:
        import peft

        model, layers = self.network.model, self.network.language.layers
        path = next(name for name, part in model.named_modules() if part is layers)
        config = peft.LoraConfig(
            r=lora.rank, lora_alpha=lora.alpha or 2 * lora.rank, target_modules=rf"{re.escape(path)}\..*_proj"
        )
        model.name_or_path = base  # peft records it
        return peft.get_peft_model(model, config)

    def save(self, folder: Path, ranks: Ranks) -> None:
        gather(self.network.model, ranks, self._dtype, frozen=not self._adapted)
        ranks.on_main(lambda: self._write(folder))

    def _write(self, folder: Path) -> None:
        if self._grows:
            self.network.save(folder)
            return
        with quiet(), writing(folder):
            if self._adapted:
                self._adapted.save_pretrained(folder, save_embedding_layers=False)
                (folder / "README.md").unlink(missing_ok=True)  # a model card of blanks
            else:
                self.network.model.save_pretrained(folder, max_shard_size="5GB")
            for file in self._source.iterdir():
                if _COMPANION.fullmatch(file.name):
                    shutil.copyfile(file, folder / file.name)
        self.network.fit_processor(folder)
        self.network.seal(folder)


def gather(model: nn.Module, ranks: Ranks, dtype: torch.dtype, *, frozen: bool = True) -> None:
    """Makes the first process's model a plain one, on the processor. It cannot be trained further."""
    gathered: dict[nn.Parameter, nn.Parameter] = {}  # so that tied weights stay tied
    for part in model.modules():
        for name, parameter in list(part.named_parameters(recurse=False)):
            if (frozen or parameter.requires_grad) and parameter not in gathered:
                full = whole(parameter)
                gathered[parameter] = nn.Parameter(full.to("cpu", dtype)) if ranks.is_main else parameter
            setattr(part, name, gathered.get(parameter, parameter))
