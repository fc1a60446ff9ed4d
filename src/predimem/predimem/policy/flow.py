"""Flow matching as pi0.5 has it, and real-time chunking (Black et al., 2025). Time runs from 1, noise, to 0."""

import math
from collections.abc import Callable

import torch
from torch import Tensor

STEPS = 5
MAX_GUIDANCE = 5.0
TEMPERATURE = 0.5  # of the first noise: it keeps the choice between ways to go on, with less tremor
_NEAREST = 0.2  # the loss takes no time as smaller, or the last step would outweigh all others

# A noisy chunk and its time, to the clean one. The velocity is (noisy - clean) / time.
Denoiser = Callable[[Tensor, Tensor], Tensor]


def flow_loss(denoise: Denoiser, chunk: Tensor, noise: Tensor, uniform: Tensor) -> Tensor:
    """The squared error of the velocity, at times drawn from Beta(1.5, 1) by way of `uniform` (batch,)."""
    time = 0.001 + 0.999 * uniform ** (2 / 3)
    share = time[:, None, None]
    clean = denoise(share * noise + (1 - share) * chunk, time)
    return ((clean - chunk) / share.clamp(min=_NEAREST)).square().mean()


def prefix_weights(rows: int, frozen: int, known: int) -> Tensor:
    """(rows,): 1 for the rows that will have been executed, falling exponentially to 0 where the last chunk ends."""
    frozen = min(frozen, known)
    share = ((known - torch.arange(rows)) / (known - frozen + 1)).clamp(0, 1)
    return share * share.expm1() / math.expm1(1)


def sample(denoise: Denoiser, noise: Tensor, guide: tuple[Tensor, Tensor] | None = None) -> Tensor:
    """Euler steps from the noise. `guide` is the chunk to continue, and `prefix_weights`."""
    chunk = noise
    for step in range(STEPS):
        time = 1 - step / STEPS
        with torch.set_grad_enabled(guide is not None):
            chunk = chunk.detach().requires_grad_(guide is not None)
            clean = denoise(chunk, torch.full((len(chunk),), time))
        towards = (clean.detach() - chunk.detach()) / time
        if guide is not None:
            previous, weights = guide
            (pull,) = torch.autograd.grad(clean, chunk, weights[:, None] * (previous - clean.detach()))
            strength = (time**2 + (1 - time) ** 2) / max(time * (1 - time), 1e-6)
            towards += min(MAX_GUIDANCE, strength) * pull
        chunk = chunk.detach() + towards / STEPS
    return chunk
