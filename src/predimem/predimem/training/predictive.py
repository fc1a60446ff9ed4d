"""The predictive-coding head: from a frame's hidden states, the frozen tower's output for the next frames."""

from torch import Tensor, nn
from torch.nn import functional


class PredictiveHead(nn.Sequential):
    """For training only; no checkpoint holds it."""

    def __init__(self, width: int, frames: int = 1) -> None:
        super().__init__(nn.Linear(width, width), nn.GELU(), nn.Linear(width, frames * width))

    def loss(self, states: Tensor, next_features: Tensor) -> Tensor:
        """`MSE + 1 - cos` from (tokens, width) to (tokens, frames, width), with no gradient into the target."""
        if not len(states):
            return self(states).sum()  # type: ignore[no-any-return]  # zero; but DDP wants a gradient for the head
        predicted, target = self(states).float().view_as(next_features), next_features.detach().float()
        return functional.mse_loss(predicted, target) + 1 - functional.cosine_similarity(predicted, target, -1).mean()
