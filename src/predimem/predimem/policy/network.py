"""The small flow-matching policy: it reads an observation once, and then turns noise into a chunk step by step."""

import math
from pathlib import Path
from typing import NamedTuple

import safetensors.torch
import torch
from torch import Tensor, nn
from torch.nn import functional

from predimem.core.errors import InputError
from predimem.core.files import write_atomically
from predimem.policy.checkpoint import MANIFEST, REMEDY, STRIDE, WEIGHTS, PolicyManifest, read_manifest, terms
from predimem.policy.history_baselines import MotionHistory, TokenMemory, waves

_TEXT_WIDTH = 64
_JOINT_WAVES = (1.5, 4.0)  # for each standard deviation: a plain angle hides the last few milliradians
STRIDE_SECONDS = 0.25  # turns a velocity into a move of about the size of a chunk's
_TIME_WAVES = (1.5, 3.0, 6.0, 12.0)


class ObservationBatch(NamedTuple):
    """A batch of observations."""

    pixels: Tensor  # (batch, cameras, height, width, 3), uint8
    joints: Tensor  # (batch, joints)
    velocity: Tensor  # the same, from `velocity_at`
    sweep: Tensor  # the same: the range of each since the subtask began
    terms: Tensor  # (batch, vocabulary), from `PolicyNetwork.count_terms`
    motion: Tensor | None = None  # from `history_baselines.motion_of`


class _Convolution(nn.Module):
    """Of maps (batch, height, width, channels). Its kernel is stored as a matrix, which Muon can orthogonalise."""

    def __init__(self, channels: int, out: int, size: int, stride: int, gain: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(out, size * size * channels) * (2 / (size * size * channels)) ** 0.5)
        self.bias = nn.Parameter(torch.zeros(out))
        self._size, self._stride, self._gain = size, stride, gain

    def forward(self, maps: Tensor) -> Tensor:
        kernel = self.weight.view(len(self.weight), self._size, self._size, -1).permute(0, 3, 1, 2)
        padding = (self._size - self._stride + 1) // 2
        maps = functional.conv2d(maps.permute(0, 3, 1, 2), self._gain * kernel, self.bias, self._stride, padding)
        return maps.relu_().permute(0, 2, 3, 1)


class _Eyes(nn.Module):
    """One encoder for all cameras. The text and the camera weight its channels. It never pools: places matter."""

    def __init__(self, manifest: PolicyManifest) -> None:
        super().__init__()
        senses, wide = manifest.senses, manifest.shape.channels
        self.cameras = nn.Parameter(torch.randn(len(senses.cameras), _TEXT_WIDTH))
        self.attend = nn.Sequential(nn.Linear(_TEXT_WIDTH, _TEXT_WIDTH), nn.SiLU(), nn.Linear(_TEXT_WIDTH, 2 * wide))
        plan = ((3, wide, 4, 4, 1 / 64), (wide, 2 * wide, 3, 2, 1.0), (2 * wide, 2 * wide, 3, 2, 1.0))
        self.layers = nn.ModuleList(_Convolution(*layer) for layer in plan)
        cells = len(senses.cameras) * senses.image.width * senses.image.height // STRIDE**2
        self.blocks = nn.Sequential(nn.Linear(cells * 2 * wide, manifest.shape.width))

    def forward(self, pixels: Tensor, text: Tensor) -> Tensor:
        weights = 1 + self.attend(text[:, None] + self.cameras).flatten(0, 1)[:, None, None]
        first, second, third = self.layers
        maps = first(pixels.flatten(0, 1).to(weights.dtype).sub_(150))
        maps = third(second(maps) * weights)
        seen: Tensor = self.blocks(maps.reshape(len(pixels), -1))
        return seen


class _Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.up, self.down = nn.Linear(width, 2 * width), nn.Linear(width, width)

    def forward(self, hidden: Tensor) -> Tensor:
        gate, value = self.up(_normed(hidden)).chunk(2, -1)
        changed: Tensor = hidden + self.down(functional.silu(gate) * value)
        return changed


def _normed(hidden: Tensor) -> Tensor:
    return functional.layer_norm(hidden, hidden.shape[-1:])


class _Stack(nn.Module):
    def __init__(self, width: int, depth: int, out: int) -> None:
        super().__init__()
        self.blocks = nn.Sequential(*(_Block(width) for _ in range(depth)))
        self.out = nn.Linear(width, out)
        nn.init.zeros_(self.out.weight)
        nn.init.zeros_(self.out.bias)

    def read(self, hidden: Tensor) -> Tensor:
        # In float32: bfloat16 would round a long reach by several millimetres.
        with torch.autocast(hidden.device.type, enabled=False):
            values: Tensor = self.out(_normed(hidden.float()))
        return values


class PolicyNetwork(nn.Module):
    """Chunks are (batch, rows, columns). Targets are normalised: arms relative to the state, grippers absolute."""

    centre: Tensor
    spread: Tensor
    reach: Tensor
    relative: Tensor

    def __init__(self, manifest: PolicyManifest) -> None:
        super().__init__()
        self.manifest = manifest
        shape, joints = manifest.shape, len(manifest.joints)
        self._terms = {term: index for index, term in enumerate(manifest.vocabulary)}
        self.chunk_shape = (manifest.senses.rows, len(manifest.deltas) or joints)
        values = math.prod(self.chunk_shape)
        self.words = nn.Parameter(torch.randn(len(self._terms), _TEXT_WIDTH))
        self.eyes = _Eyes(manifest) if manifest.senses.cameras else None
        self.body = nn.Linear(joints * (1 + 2 * len(_JOINT_WAVES)) + _TEXT_WIDTH, shape.width)
        self.pace = nn.Linear(joints, shape.width, bias=False) if manifest.senses.velocity else None
        self.progress = nn.Linear(joints, shape.width, bias=False) if manifest.senses.sweep else None
        self.history = MotionHistory(manifest) if shape.recall == "motion" else None
        self.memory = TokenMemory(shape.width) if shape.recall == "tokens" else None
        self.trunk = _Stack(shape.width, shape.depth, values)
        self.noisy = nn.Linear(values + 2 * len(_TIME_WAVES), shape.width)
        self.flow = _Stack(shape.width, shape.flow_depth, values)
        # Of the measured joints, and the scale of the targets. Training sets them.
        self.register_buffer("centre", torch.zeros(joints))
        self.register_buffer("spread", torch.ones(joints))
        self.register_buffer("reach", torch.ones(joints))
        relative = torch.tensor([name not in manifest.grippers for name in manifest.joints])
        self.register_buffer("relative", relative, persistent=False)

    def count_terms(self, text: str) -> Tensor:
        """(vocabulary,), of length 1. Terms that training never had are left out."""
        counts = torch.zeros(len(self._terms))
        for term in terms(text):
            if term in self._terms:
                counts[self._terms[term]] += 1
        return functional.normalize(counts, dim=0)

    def normalised(self, targets: Tensor, joints: Tensor) -> Tensor:
        if self.manifest.deltas:
            return targets
        return (targets - torch.where(self.relative, joints, self.centre)[:, None]) / self.reach

    def targets(self, chunk: Tensor, joints: Tensor) -> Tensor:
        return chunk * self.reach + torch.where(self.relative, joints, self.centre)[:, None]

    def perceive(self, seen: ObservationBatch) -> Tensor:
        """(batch, width): one token for each observation."""
        text, state = seen.terms @ self.words, (seen.joints - self.centre) / self.spread
        token: Tensor = self.body(torch.cat([state, waves(state, _JOINT_WAVES), text], -1)).float()
        if self.pace:
            token = token + self.pace(seen.velocity * STRIDE_SECONDS / self.reach)
        if self.progress:
            token = token + self.progress(seen.sweep / self.spread)
        if self.eyes:
            token = token + self.eyes(seen.pixels, text)
        if self.history and seen.motion is not None:
            token = token + self.history(seen.motion)
        return token

    def think(self, token: Tensor) -> tuple[Tensor, Tensor]:
        """What the sampler's steps read, and a first guess at the chunk."""
        hidden = self.trunk.blocks(token)
        return _normed(hidden), self.trunk.read(hidden).view(-1, *self.chunk_shape)

    def denoise(self, thought: Tensor, guess: Tensor, noisy: Tensor, time: Tensor) -> Tensor:
        """The clean chunk behind `noisy`, as a correction to the guess. `time` (batch,) is 1 at pure noise."""
        surprise = (noisy - (1 - time[:, None, None]) * guess) / time[:, None, None].clamp(min=0.3)
        hidden = thought + self.noisy(torch.cat([surprise.flatten(1), waves(time[:, None], _TIME_WAVES)], -1))
        return guess + self.flow.read(self.flow.blocks(hidden)).view_as(guess)

    def save(self, folder: Path) -> None:
        """The manifest goes last, so a folder that has one is whole."""
        folder.mkdir(parents=True, exist_ok=True)
        (folder / MANIFEST).unlink(missing_ok=True)
        # The matrices in half precision, which is still finer than bfloat16's passes.
        weights = {
            name: value.detach().to("cpu", torch.float16 if value.ndim > 1 else None).contiguous()
            for name, value in self.state_dict().items()
        }
        write_atomically(folder / WEIGHTS, safetensors.torch.save(weights))
        write_atomically(folder / MANIFEST, self.manifest.model_dump_json(indent=1).encode() + b"\n")


def load_network(folder: Path) -> PolicyNetwork:
    manifest, weights = read_manifest(folder), safetensors.torch.load_file(folder / WEIGHTS)
    with torch.device("meta"):  # so that a wrong manifest cannot ask for more memory than the weights have
        expected = {name: value.shape for name, value in PolicyNetwork(manifest).state_dict().items()}
    if expected != {name: value.shape for name, value in weights.items()}:
        raise InputError(f"the weights in {folder} do not fit its {MANIFEST}; {REMEDY}")
    if not all(value.isfinite().all() for value in weights.values()):
        raise InputError(f"the weights in {folder} hold NaN or infinity; {REMEDY}")
    network = PolicyNetwork(manifest)
    network.load_state_dict(weights)
    return network.eval().requires_grad_(False)
