"""Two baselines' ways to keep the past inside the policy: our small versions of HiF-VLA's and MemoryVLA's ideas."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from predimem.core.units import Array
from predimem.policy.checkpoint import PolicyManifest

HINDSIGHT = np.array([0.0, 0.6, 1.2, 1.8])  # seconds back, of the moments between which motion is measured
TOKENS = 16  # in the memory
_BLOCK = 4  # pixels along the side of a block whose change stands for a codec's motion vector
_HEADS = 4
_AGE_WAVES = (0.03, 0.1, 0.3, 1.0)  # rad/s


def waves(values: Tensor, frequencies: Sequence[float]) -> Tensor:
    angles = (values[..., None] * values.new_tensor(frequencies)).flatten(-2)
    return torch.cat([angles.sin(), angles.cos()], -1)


def hindsight(times: Array) -> NDArray[np.int64]:
    """Of an episode's moments so far, those nearest to `HINDSIGHT` before the last."""
    return np.asarray(np.abs(times[-1] - HINDSIGHT[:, None] - times).argmin(axis=1))


def motion_of(pictures: Tensor, joints: Tensor) -> Tensor:
    """From the first camera's pictures (batch, moments, height, width, 3) and the joints (batch, moments, joints)."""
    green = functional.avg_pool2d(pictures[..., 1].float(), _BLOCK) / 32
    return torch.cat([green.diff(dim=1).flatten(1), 4 * joints.diff(dim=1).flatten(1)], 1)


class MotionHistory(nn.Linear):
    def __init__(self, manifest: PolicyManifest) -> None:
        blocks = manifest.senses.image.width * manifest.senses.image.height // _BLOCK**2
        super().__init__((len(HINDSIGHT) - 1) * (blocks + len(manifest.joints)), manifest.shape.width)


class TokenMemory(nn.Module):
    """The present token attends to earlier ones, each marked with its age, and a gate mixes in what it found."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.age = nn.Linear(2 * len(_AGE_WAVES), width)
        self.attention = nn.MultiheadAttention(width, _HEADS, batch_first=True)
        self.gate = nn.Linear(2 * width, width)

    def forward(self, token: Tensor, bank: Tensor, ages: Tensor) -> Tensor:
        """`bank` is (batch, tokens, width) and holds the present token too. One of negative age is hidden."""
        query, keys = (functional.layer_norm(value, value.shape[-1:]) for value in (token[:, None], bank))
        keys = keys + self.age(waves(ages[..., None], _AGE_WAVES))
        found = self.attention(query, keys, keys, key_padding_mask=ages < 0, need_weights=False)[0][:, 0]
        mixed: Tensor = token + self.gate(torch.cat([query[:, 0], found], -1)).sigmoid() * found
        return mixed


def consolidated(bank: Tensor, times: Tensor) -> tuple[Tensor, Tensor]:
    """A bank (tokens, width) that is over its size has its two most alike neighbours averaged."""
    if len(bank) <= TOKENS:
        return bank, times
    at = int(functional.cosine_similarity(bank[:-1], bank[1:]).argmax())
    bank, times = (torch.cat([x[:at], x[at : at + 2].mean(0, keepdim=True), x[at + 2 :]]) for x in (bank, times))
    return bank, times
