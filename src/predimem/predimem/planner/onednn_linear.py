"""Matrix products of a frame's few rows on a processor, where oneDNN is a quarter faster than torch's default."""

import contextlib
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from predimem.planner.model_config import SMALL_MODEL

ROWS = range(2, 513)  # with one, or with more, the default is as fast


class _ShortProducts(TorchFunctionMode):
    def __torch_function__(self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return (_linear if func is functional.linear and not kwargs else func)(*args, **(kwargs or {}))


def _linear(values: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    if values.numel() // values.shape[-1] not in ROWS:
        return functional.linear(values, weight, bias)
    product: Tensor = torch.ops.mkldnn._linear_pointwise(values, weight, bias, "none", [], "")
    return product


def short_products(model: Any) -> Callable[[], contextlib.AbstractContextManager[object]]:
    """Makes the contexts in which to run this model."""
    suits = model.device.type == "cpu" and model.dtype == torch.float32 and model.num_parameters() >= SMALL_MODEL
    return _ShortProducts if suits and hasattr(torch.ops.mkldnn, "_linear_pointwise") else contextlib.nullcontext
