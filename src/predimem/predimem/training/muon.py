"""The Muon optimiser (Jordan et al. 2024) in the precision of the passes.

`torch.optim.Muon` always works in bfloat16, which processors without that type emulate far too slowly.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

MOMENTUM = 0.9


class Muon(torch.optim.Optimizer):
    """Steps along the orthogonalised momentum, scaled so that AdamW's learning rates fit."""

    def __init__(self, parameters: Iterable[Tensor], weight_decay: float) -> None:
        super().__init__(parameters, {"lr": 0.0, "weight_decay": weight_decay})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            # Small products cost mostly their call, so matrices of one shape go together.
            for shape in dict.fromkeys(parameter.shape for parameter in group["params"]):
                alike = [parameter for parameter in group["params"] if parameter.shape == shape]
                directions = _orthogonalise(torch.stack([self._ahead(parameter).flatten(1) for parameter in alike]))
                size = group["lr"] * 0.2 * max(directions.shape[1:]) ** 0.5
                for index, parameter in enumerate(alike):
                    parameter.mul_(1 - group["lr"] * group["weight_decay"])
                    parameter.sub_(directions[index].reshape_as(parameter), alpha=size)

    def _ahead(self, parameter: Any) -> Tensor:
        """Nesterov's momentum."""
        if "momentum" not in (state := self.state[parameter]):
            state["momentum"] = torch.zeros_like(parameter)
        return torch.lerp(parameter.grad, state["momentum"].lerp_(parameter.grad, 1 - MOMENTUM), MOMENTUM)


def _orthogonalise(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps, which bring every singular value near 1."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = (matrices.mT if tall else matrices) / (matrices.square().sum((1, 2), keepdim=True).sqrt() + 1e-7)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.mT if tall else x
