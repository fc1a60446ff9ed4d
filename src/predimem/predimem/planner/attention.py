"""Each layer's keys and values, and attention over them for the tokens at their end."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.attention.bias import causal_lower_right

from predimem.planner.model_config import ROOM

Attend = Callable[[int, Tensor], Tensor]  # (layer, queries) to outputs, both (tokens, heads, head size)


def has_flash(like: Tensor) -> bool:
    return like.is_cuda and like.dtype != torch.float32


class KeyValues:
    """Written in place, so that a call does not copy the bank's share. Cutting it short is writing over its end."""

    def __init__(self, layers: int, heads: int, shared_heads: int, head_size: int, like: Tensor) -> None:
        self._groups = heads // shared_heads
        self._layers = [like.new_empty(2, shared_heads, 0, head_size) for _ in range(layers)]
        self._flash = has_flash(like)

    def write(self, layer: int, start: int, pairs: Tensor) -> None:
        """`pairs` is (2, shared heads, tokens, head size)."""
        held, end = self._layers[layer], start + pairs.shape[2]
        if end > held.shape[2]:
            self._layers[layer] = held.new_empty(*held.shape[:2], end + ROOM, held.shape[3])
            self._layers[layer][:, :, :start] = held[:, :, :start]
        self._layers[layer][:, :, start:end] = pairs

    def fill_with_noise(self, start: int, end: int) -> None:
        for layer, held in enumerate(self._layers):
            self.write(layer, start, held.new_empty(*held.shape[:2], end - start, held.shape[3]).normal_())

    def release(self) -> None:
        self._layers = [held[:, :, :0].clone() for held in self._layers]

    def attention(self, start: int, end: int) -> Attend:
        """For the tokens from `start` to `end`."""
        count, like = end - start, self._layers[0]
        if self._flash:
            causal = causal_lower_right(count, end)

            def flash(layer: int, queries: Tensor) -> Tensor:
                keys, values = self._layers[layer][:, None, :, :end]
                heads = queries.transpose(0, 1)[None]
                attended = functional.scaled_dot_product_attention(heads, keys, values, causal, enable_gqa=True)
                return attended[0].transpose(0, 1)

            return flash

        # Heads that share their keys go in as one head with more rows, so that the keys are read once.
        mask = like.new_full((count, end), -torch.inf).triu_(start + 1).repeat(self._groups, 1)

        def masked(layer: int, queries: Tensor) -> Tensor:
            keys, values = self._layers[layer][:, None, :, :end]
            rows = queries.transpose(0, 1).reshape(1, keys.shape[1], -1, keys.shape[3])
            attended = functional.scaled_dot_product_attention(rows, keys, values, mask)
            return attended.reshape(-1, count, keys.shape[3]).transpose(0, 1)

        return masked
