"""Qwen3-VL, of any size."""

from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers import vision_utils
from transformers.models.qwen3_vl.modeling_qwen3_vl import apply_rotary_pos_emb_vision

from predimem.planner import prompt
from predimem.planner.eager_attention import attend
from predimem.planner.manifest import Manifest
from predimem.planner.network import Network


class QwenNetwork(Network):
    dialect = prompt.QWEN

    def __init__(self, model: Any, tokenizer: Any, processor: Any, manifest: Manifest) -> None:
        vision = model.config.vision_config
        self._patch, self._merge = vision.patch_size, vision.spatial_merge_size
        super().__init__(model, tokenizer, processor, manifest, self._patch * self._merge)
        self.levels = 1 + len(vision.deepstack_visual_indexes)
        self._geometries: dict[tuple[int, torch.device], dict[str, Tensor]] = {}
        # A convolution whose kernel covers its whole input is a matrix product, and several times faster as one.
        embed = model.model.visual.patch_embed
        embed.forward = lambda patches: functional.linear(
            patches.to(embed.proj.weight.dtype), embed.proj.weight.flatten(1), embed.proj.bias
        )

    @property
    def language(self) -> Any:
        return self.model.model.language_model

    def rotary(self, like: Tensor, positions: Tensor) -> tuple[Tensor, Tensor]:
        cos, sin = self.language.rotary_emb(like, positions.T[:, None])
        return cos[0], sin[0]

    def sizing(self) -> dict[str, Any]:
        pixels = self.manifest.image.width * self.manifest.image.height
        return {"size": {"shortest_edge": pixels, "longest_edge": pixels}}

    def encode(self, images: Tensor) -> Tensor:
        key = (len(images), images.device)
        if key not in self._geometries:
            self._geometries[key] = self._geometry(*key)
        return self._tower(self.patches(images), **self._geometries[key])

    def _geometry(self, count: int, device: torch.device) -> dict[str, Tensor]:
        """What the tower would work out from the images' size on every call, waiting for the device as it did."""
        tower, shapes = self.model.model.visual, self.shapes(count)
        indices, weights = vision_utils.get_vision_interpolation_indices_and_weights(
            shapes, tower.num_grid_per_side, tower.interpolation_mode, tower.interpolation_align_corners, self._merge
        )
        return {
            "grid_thw": shapes,
            "interp_indices": indices.to(device),
            "interp_weights": weights.to(device),
            "position_ids": vision_utils.get_vision_position_ids(shapes, self._merge).to(device),
        }

    def shapes(self, count: int) -> Tensor:
        """The image processor's `image_grid_thw`."""
        return torch.tensor([[1, self.grid[0] * self._merge, self.grid[1] * self._merge]] * count)

    def _tower(self, patches: Tensor, **geometry: Tensor) -> Tensor:
        seen = self.model.model.visual(patches.flatten(0, 1), return_dict=True, **geometry)
        levels = torch.stack([seen.pooler_output, *seen.deepstack_features], 1)
        return torch.unflatten(levels, 0, (len(patches), -1))

    def see(self, images: Tensor) -> Tensor:
        """`encode` without DeepStack, for training. All images attend at once; the stock tower loops over them."""
        tower, geometry = self.model.model.visual, self._geometry(1, images.device)
        places = (tower.pos_embed(geometry["interp_indices"]) * geometry["interp_weights"][..., None]).sum(1)
        states = self._embed(images) + places
        turn = tower.rotary_emb(places, geometry["position_ids"])
        for block in tower.blocks:
            mixed = block.attn.qkv(block.norm1(states)).unflatten(2, (3, block.attn.num_heads, -1))
            queries, keys = apply_rotary_pos_emb_vision(mixed[:, :, 0], mixed[:, :, 1], *turn)
            heads = (part.transpose(1, 2) for part in (queries, keys, mixed[:, :, 2]))
            states = states + block.attn.proj(attend(*heads).flatten(2))
            states = states + block.mlp(block.norm2(states))
        features: Tensor = tower.merger(states).view(len(images), -1, 1, self.width)
        return features

    def _embed(self, images: Tensor) -> Tensor:
        """`patch_embed` of `patches`. It reorders and scales the kernel, which is far smaller than a batch."""
        (rows, columns), merge, patch = self.grid, self._merge, self._patch
        embed, device = self.model.model.visual.patch_embed.proj, images.device
        low, middle = (self.normalise(torch.full((3, 1, 1), level, device=device)) for level in (0, 128))
        kernel = embed.weight.sum(2)
        bias = embed.bias + (kernel * middle).sum((1, 2, 3))
        kernel = (kernel * (middle - low) / 128).permute(0, 2, 3, 1).flatten(1)
        cut = images.reshape(-1, rows, merge, patch, columns, merge, 3 * patch).permute(0, 1, 4, 2, 5, 3, 6)
        dtype = torch.get_autocast_dtype(device.type) if torch.is_autocast_enabled(device.type) else kernel.dtype
        return functional.linear(cut.reshape(len(images), -1, 3 * patch**2).to(dtype).sub(128), kernel, bias)

    def patches(self, images: Tensor) -> Tensor:
        """What the checkpoint's image processor gives for uint8 (count, height, width, 3), for a batch at once.

        Returns:
            (count, patches, values)
        """
        (rows, columns), merge, patch = self.grid, self._merge, self._patch
        cut = images.reshape(-1, rows, merge, patch, columns, merge, patch, 3).permute(0, 1, 4, 2, 5, 7, 3, 6)
        pixels = self.normalise(cut.reshape(len(images), -1, 3, 1, patch * patch))
        return pixels.expand(-1, -1, -1, self.model.config.vision_config.temporal_patch_size, -1).flatten(2)

    def _placing(self, positions: Tensor, is_image: Tensor, features: Tensor) -> dict[str, Any]:
        return {
            "position_ids": positions.permute(2, 0, 1),
            "visual_pos_masks": is_image,
            "deepstack_visual_embeds": list(features.unbind(1)[1:]),
        }
