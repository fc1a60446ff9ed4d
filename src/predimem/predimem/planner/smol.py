"""SmolVLM and SmolVLM2, with each image read whole rather than split into tiles."""

from typing import Any

import torch
from torch import Tensor

from predimem.core.errors import InputError
from predimem.planner import prompt
from predimem.planner.manifest import Manifest
from predimem.planner.network import Network


class SmolNetwork(Network):
    dialect = prompt.SMOL

    def __init__(self, model: Any, tokenizer: Any, processor: Any, manifest: Manifest) -> None:
        if manifest.image.width != manifest.image.height:
            raise InputError("SmolVLM reads square images; make the image's width and height equal in predimem.json")
        self._patch = model.config.vision_config.patch_size
        super().__init__(model, tokenizer, processor, manifest, self._patch * model.config.scale_factor)

    @property
    def language(self) -> Any:
        return self.model.model.text_model

    def rotary(self, like: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        cos, sin = self.language.rotary_emb(like, positions[None, :, 0])
        return cos[0], sin[0]

    def sizing(self) -> dict[str, Any]:
        side = {"longest_edge": self.manifest.image.width}
        return {"do_image_splitting": False, "size": side, "max_image_size": side}

    def encode(self, images: Tensor) -> Tensor:
        tower, side = self.model.model.vision_model, images.shape[1] // self._patch
        pixels = self.normalise(images.permute(0, 3, 1, 2)).to(tower.dtype)
        # The tower's own forward pass looks for padding, of which there is none.
        patches = tower.embeddings(pixels, torch.ones(len(images), side, side, dtype=torch.bool, device=images.device))
        seen = tower.post_layernorm(tower.encoder(inputs_embeds=patches).last_hidden_state)
        features: Tensor = self.model.model.connector(seen)
        return features.unsqueeze(2)
