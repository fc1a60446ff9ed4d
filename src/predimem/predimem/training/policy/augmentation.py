"""Noise on examples, against learning them by heart."""

from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from predimem.policy.network import STRIDE_SECONDS, ObservationBatch, PolicyNetwork

_SHIFT = 1  # pixels
_GAIN, _TINT = 0.2, 0.06
_ASTRAY, _VELOCITY, _SWEEP = 0.15, 0.05, 0.15  # of a chunk's typical reach
_PACE = ((0, 0.25, 0.3, 1), (0, 0, 0.5, 1.3))  # quantiles of a factor on the velocity, or a policy just keeps it up
_RETURN = 0.4  # seconds in which an arm that is astray is back on the path


class Noise(NamedTuple):
    """For each example of a batch."""

    corners: NDArray[np.int64]  # (batch, cameras, 2)
    colours: NDArray[np.float32]  # (batch, cameras, 3)
    shares: NDArray[np.float32]  # (batch, 2, 1), from 0 to 1
    normal: NDArray[np.float32]  # (batch, 4, joints)

    @staticmethod
    def draw(batch: int, network: PolicyNetwork, rng: np.random.Generator) -> "Noise":
        each = (batch, len(network.manifest.senses.cameras))
        colours = (1 + rng.uniform(-_GAIN, _GAIN, (*each, 1))) * (1 + rng.uniform(-_TINT, _TINT, (*each, 3)))
        return Noise(
            rng.integers(0, 2 * _SHIFT + 1, (*each, 2)),
            colours.astype(np.float32),
            rng.random((batch, 2, 1), np.float32),
            rng.standard_normal((batch, 4, len(network.manifest.joints)), np.float32),
        )

    def of(self, examples: slice) -> "Noise":
        return Noise(self.corners[examples], self.colours[examples], self.shares[examples], self.normal[examples])


def augment(
    seen: ObservationBatch, chunk: Tensor, network: PolicyNetwork, noise: Noise, demonstrated: NDArray[np.bool_]
) -> tuple[ObservationBatch, Tensor]:
    """No expert says what to do beside a demonstration's path, so its arms are moved off it and led back."""

    def put(values: NDArray[Any]) -> Tensor:
        return torch.as_tensor(values).to(chunk)

    astray, unsteady, wider, swept = put(noise.normal).unbind(1)
    astray = _ASTRAY * put(noise.shares[:, 0] * demonstrated[:, None]) * astray * network.relative
    astray *= not network.manifest.deltas  # which do not say how far they take the hand
    pace = put(np.interp(noise.shares[:, 1], *_PACE))
    back = put(np.minimum(network.manifest.senses.times / _RETURN, 1))
    changed = seen._replace(
        pixels=torch.as_tensor(_pictures(seen.pixels.cpu().numpy(), noise, demonstrated)).to(chunk.device),
        joints=seen.joints + astray * network.reach,
        velocity=pace * seen.velocity + _VELOCITY * unsteady * network.reach / STRIDE_SECONDS,
        sweep=(seen.sweep + _SWEEP * (wider * seen.sweep + swept * network.reach)).clamp(min=0),
    )
    return changed, chunk if network.manifest.deltas else chunk - back[:, None] * astray[:, None]


def _pictures(pixels: NDArray[np.uint8], noise: Noise, tinted: NDArray[np.bool_]) -> NDArray[np.uint8]:
    """Changed in place. DAgger's need no tint, since `perturb` varies their light."""
    height, width = pixels.shape[2:4]
    padded = np.pad(pixels, [(0, 0), (0, 0), (_SHIFT, _SHIFT), (_SHIFT, _SHIFT), (0, 0)], "edge")
    for example, camera in np.ndindex(pixels.shape[:2]):
        top, left = noise.corners[example, camera]
        rows = padded[example, camera, top : top + height, left : left + width].reshape(height, -1)
        if tinted[example]:
            rows = np.minimum(rows * np.tile(noise.colours[example, camera], width), 255)
        pixels[example, camera] = rows.reshape(height, width, 3)
    return pixels
