"""A vision-language model with its tokenizer, cut where its work can be reused."""

import abc
import json
import shutil
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor

from predimem.core.errors import InputError
from predimem.core.files import replacing, write_atomically, writing
from predimem.planner.checkpoint import MANIFEST
from predimem.planner.hub import IMAGE_PROCESSORS
from predimem.planner.manifest import Manifest
from predimem.planner.processor import quiet
from predimem.planner.prompt import Dialect
from predimem.planner.tokens import PromptLayout


class Network(abc.ABC):
    """What the planner needs of a model family.

    Args:
        side: Pixels along each side of an image token.
    """

    dialect: ClassVar[Dialect]
    levels = 1  # of an image token's features: its embedding, then what is added after each early layer

    def __init__(self, model: Any, tokenizer: Any, processor: Any, manifest: Manifest, side: int) -> None:
        self.model = model
        self.tokenizer = tokenizer
        self.processor = processor
        self.manifest = manifest
        size = manifest.image
        if size.width % side or size.height % side:
            raise InputError(f"the planner's image size, {size.width}x{size.height}, must be a multiple of {side}")
        self.grid = (size.height // side, size.width // side)
        self.layout = PromptLayout(self._tokenize, manifest, self.dialect, self.grid)
        self._scales: dict[torch.device, tuple[Tensor, Tensor]] = {}

    @property
    def width(self) -> int:
        return int(self.model.config.text_config.hidden_size)

    @property
    @abc.abstractmethod
    def language(self) -> Any:
        """The language model: `embed_tokens`, Llama's kind of `layers`, and `norm`."""

    @property
    def tower(self) -> list[Any]:
        """The modules that `encode` runs."""
        return [part for part in self.model.model.children() if part is not self.language]

    @abc.abstractmethod
    def rotary(self, like: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        """Cosines and sines, (tokens, head size), for positions of (tokens, 3)."""

    @abc.abstractmethod
    def encode(self, images: Tensor) -> Tensor:
        """Runs the vision tower on uint8 (count, height, width, 3), without ever waiting for the device.

        Returns:
            (count, tokens, levels, width)
        """

    def read(self, ids: Tensor, positions: Tensor, features: Tensor, mask: Tensor) -> Tensor:
        """Runs the language model for training, and returns its last hidden states.

        Args:
            ids: (batch, length)
            positions: (batch, length, 3)
            features: (placeholders, levels, width), in the order of the placeholders in `ids`.
            mask: (batch, 1, length, length), added to the attention scores.
        """
        is_image, embeddings = ids == self.model.config.image_token_id, self.language.embed_tokens(ids)
        features = features.to(embeddings.dtype)
        states: Tensor = self.language(
            inputs_embeds=embeddings.masked_scatter(is_image.unsqueeze(-1), features[:, 0]),
            attention_mask=mask.to(embeddings.dtype),
            use_cache=False,
            **self._placing(positions, is_image, features),
        ).last_hidden_state
        return states

    def _placing(self, positions: Tensor, is_image: Tensor, features: Tensor) -> dict[str, Any]:
        """What else the family's language model is told."""
        return {"position_ids": positions[..., 0]}

    def normalise(self, pixels: Tensor) -> Tensor:
        """The image processor's scaling, for uint8 (..., 3, rows, columns)."""
        if pixels.device not in self._scales:
            mean, std = (
                torch.tensor(values, device=pixels.device).view(3, 1, 1)
                for values in (self.processor.image_mean, self.processor.image_std)
            )
            self._scales[pixels.device] = 1 / (255 * std), mean / std
        scale, shift = self._scales[pixels.device]
        return pixels.float().mul_(scale).sub_(shift)

    def save(self, folder: Path) -> None:
        with quiet(), writing(folder):
            for part in (self.model, self.tokenizer, self.processor):
                part.save_pretrained(folder)
        self.seal(folder)

    @abc.abstractmethod
    def sizing(self) -> dict[str, Any]:
        """Settings with which the image processor takes the planner's pictures at their own size."""

    def fit_processor(self, folder: Path) -> None:
        """A server reads these files, and with a base model's it would show other tokens than training did."""
        for path in (folder / name for name in IMAGE_PROCESSORS if (folder / name).exists()):
            content = json.loads(path.read_bytes())
            images = content if path.name == IMAGE_PROCESSORS[-1] else content.get("image_processor", {})
            for key in ("min_pixels", "max_pixels"):  # older names, which would win over `size`
                images.pop(key, None)
            images |= self.sizing()
            if "image_seq_len" in content:
                content["image_seq_len"] = self.grid[0] * self.grid[1]
            write_atomically(path, json.dumps(content, indent=2).encode())

    def seal(self, folder: Path) -> None:
        """Writes the manifest. It comes last, so that a folder with one is whole."""
        with replacing(folder / MANIFEST) as scratch:
            scratch.write_text(self.manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
            # safetensors ignores the umask, and makes files that only their owner can read.
            for weights in folder.glob("*.safetensors"):
                shutil.copymode(scratch, weights)

    def _tokenize(self, text: str, plain: bool) -> list[int]:
        return list(self.tokenizer(text, add_special_tokens=False, split_special_tokens=plain)["input_ids"])
