"""A Qwen3-VL with its tokenizer, cut where its work can be reused: images to features, and tokens to states."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor
from torch.nn import functional

from predimem.errors import InputError
from predimem.planner.checkpoint import MANIFEST, Manifest, read_manifest
from predimem.planner.tokens import Layout


class Network:
    def __init__(self, model: Any, tokenizer: Any, processor: Any, manifest: Manifest) -> None:
        self.model = model
        self.tokenizer = tokenizer
        self.processor = processor
        self.manifest = manifest
        vision, size = model.config.vision_config, manifest.image
        self._patch, self._merge = vision.patch_size, vision.spatial_merge_size
        side = self._patch * self._merge
        if size.width % side or size.height % side:
            raise InputError(f"the planner's image size, {size.width}x{size.height}, must be a multiple of {side}")
        self.grid = (size.height // side, size.width // side)
        self.layout = Layout(self._encode, manifest.prompt, self.grid)
        # A convolution whose kernel covers its whole input is a matrix product, and several times faster as one.
        embed = model.model.visual.patch_embed
        embed.forward = lambda patches: functional.linear(patches, embed.proj.weight.flatten(1), embed.proj.bias)

    @property
    def width(self) -> int:
        return int(self.model.config.text_config.hidden_size)

    def _encode(self, text: str, plain: bool) -> list[int]:
        return list(self.tokenizer(text, add_special_tokens=False, split_special_tokens=plain)["input_ids"])

    def patches(self, images: Tensor) -> Tensor:
        """What the checkpoint's image processor gives for uint8 (count, height, width, 3), for a batch at once.

        Returns:
            (count, patches, values)
        """
        mean, std = (
            torch.tensor(v, device=images.device) for v in (self.processor.image_mean, self.processor.image_std)
        )
        (rows, columns), merge, patch = self.grid, self._merge, self._patch
        cut = images.reshape(-1, rows, merge, patch, columns, merge, patch, 3).permute(0, 1, 4, 2, 5, 7, 3, 6)
        pixels = cut.reshape(len(images), -1, 3, 1, patch * patch).float()
        pixels = pixels.mul_((1 / (255 * std)).view(3, 1, 1)).sub_((mean / std).view(3, 1, 1))
        return pixels.expand(-1, -1, -1, self.model.config.vision_config.temporal_patch_size, -1).flatten(2)

    def see(self, patches: Tensor) -> Tensor:
        """Runs the vision tower.

        Returns:
            (count, tokens, 1 + DeepStack levels, width): each token's embedding, then what is added in early layers.
        """
        rows, columns = self.grid
        shapes = torch.tensor([[1, rows * self._merge, columns * self._merge]] * len(patches), device=patches.device)
        tower = self.model.model.visual
        seen = tower(patches.flatten(0, 1).to(tower.dtype), grid_thw=shapes, return_dict=True)
        levels = torch.stack([seen.pooler_output, *seen.deepstack_features], 1)
        return torch.unflatten(levels, 0, (len(patches), -1))

    def read(
        self, ids: Tensor, positions: Tensor, features: Tensor, *, mask: Tensor | None = None, cache: Any = None
    ) -> Tensor:
        """Runs the language model, and returns its last hidden states.

        Args:
            ids: (batch, length)
            positions: (batch, length, 3)
            features: (placeholders, 1 + DeepStack levels, width), in the order of the placeholders in `ids`.
            mask: (batch, 1, length, length), added to the attention scores; causal by default.
            cache: The keys and values of earlier tokens, which is extended.
        """
        language = self.model.model.language_model
        is_image = ids == self.model.config.image_token_id
        features = features.to(language.dtype)
        embeddings = language.embed_tokens(ids).masked_scatter(is_image.unsqueeze(-1), features[:, 0])
        states: Tensor = language(
            inputs_embeds=embeddings,
            position_ids=positions.permute(2, 0, 1),
            attention_mask=mask,
            cache=cache,
            use_cache=cache is not None,
            visual_pos_masks=is_image,
            deepstack_visual_embeds=list(features.unbind(1)[1:]),
        ).last_hidden_state
        return states

    def save(self, folder: Path) -> None:
        with _quiet():
            for part in (self.model, self.tokenizer, self.processor):
                part.save_pretrained(folder)
        # Last, so that a folder with a manifest is whole.
        (folder / MANIFEST).write_text(self.manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")


def load_network(folder: Path) -> Network:
    manifest = read_manifest(folder)
    try:
        with _quiet():
            model, report = transformers.Qwen3VLForConditionalGeneration.from_pretrained(
                folder, use_safetensors=True, local_files_only=True, output_loading_info=True
            )
            tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(folder, local_files_only=True)
            processor = transformers.Qwen2VLImageProcessorPil.from_pretrained(folder, local_files_only=True)
    except (OSError, ValueError, RuntimeError, KeyError, TypeError) as error:
        raise InputError(f"the checkpoint {folder} does not load as Qwen3-VL: {error!s:.200}") from error
    # transformers fills missing weights with noise and goes on.
    if missing := sorted(report["missing_keys"]):
        raise InputError(f"the checkpoint {folder} lacks weights, such as {missing[0]}; copy all of its files again")
    return Network(model.eval(), tokenizer, processor, manifest)


@contextmanager
def _quiet() -> Iterator[None]:
    logs: Any = transformers.utils.logging
    level, bars = logs.get_verbosity(), logs.is_progress_bar_enabled()
    logs.set_verbosity_error()
    logs.disable_progress_bar()
    try:
        yield
    finally:
        logs.set_verbosity(level)
        if bars:
            logs.enable_progress_bar()
