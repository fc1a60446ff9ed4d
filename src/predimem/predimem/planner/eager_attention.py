"""Attention for training small models. In bfloat16 on a processor, plain products are two to seven times as fast as
torch's fused kernel."""

from typing import Any

import torch
import transformers
from torch import Tensor
from torch.nn import functional

NAME = "predimem"  # for a language model's `_attn_implementation`; it needs a whole mask, and ungrouped heads


def attend(queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor | None = None) -> Tensor:
    """From (batch, heads, tokens, size) to (batch, tokens, heads, size). The mask is added to the scores."""
    if queries.is_cuda or not torch.is_autocast_enabled("cpu"):
        return functional.scaled_dot_product_attention(queries, keys, values, mask).transpose(1, 2)
    scores = (queries * queries.shape[-1] ** -0.5) @ keys.transpose(2, 3)
    if mask is not None:
        scores.add_(mask.to(scores.dtype))
    return torch.matmul(scores.softmax(-1), values).transpose(1, 2)


def _forward(_layer: Any, queries: Tensor, keys: Tensor, values: Tensor, mask: Tensor, **_: Any) -> tuple[Tensor, None]:
    return attend(queries, keys, values, mask), None


transformers.AttentionInterface.register(NAME, _forward)
