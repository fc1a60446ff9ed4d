"""The vision tower's features, kept for as long as their frames are in view."""

from collections.abc import Hashable, Sequence

import numpy as np
import torch
from torch import Tensor

from predimem.core.errors import InputError
from predimem.core.images import resize
from predimem.core.messages import Frame
from predimem.planner import cuda_graphs
from predimem.planner.network import Network

MAX_BATCH = 16  # images


class VisionCache:
    @torch.inference_mode()
    def __init__(self, network: Network) -> None:
        self._network = network
        self.features: dict[Hashable, Tensor] = {}
        self._replay = None
        if cuda_graphs.can_record(device := network.model.device):
            size, cameras = network.manifest.image, len(network.manifest.cameras)
            self._pixels = torch.zeros(cameras, size.height, size.width, 3, dtype=torch.uint8, device=device)
            self._seen = network.encode(self._pixels)
            (self._replay,) = cuda_graphs.record([lambda: self._seen.copy_(network.encode(self._pixels))])

    def keys(self, frames: Sequence[Frame]) -> list[Hashable]:
        return [(frame.episode, frame.number, camera) for frame in frames for camera in self._network.manifest.cameras]

    def keep_only(self, frames: Sequence[Frame]) -> None:
        self.features = {key: self.features[key] for key in self.keys(frames) if key in self.features}

    def add(self, frames: Sequence[Frame]) -> None:
        """Encodes those that are new."""
        manifest = self._network.manifest
        try:
            images = [frame.images[camera] for frame in frames for camera in manifest.cameras]
        except KeyError as error:
            raise InputError(f"the planner was trained on the camera {error}, which the frames lack") from None
        wanted = dict(zip(self.keys(frames), images, strict=True))
        new = [key for key in wanted if key not in self.features]
        batch = len(self._pixels) if self._replay else MAX_BATCH
        for start in range(0, len(new), batch):
            keys = new[start : start + batch]
            pixels = np.stack([resize(wanted[key], manifest.image.width, manifest.image.height) for key in keys])
            # Each is a copy, or one keyframe would keep its whole batch alive.
            self.features.update(zip(keys, map(torch.clone, self._encode(torch.from_numpy(pixels))), strict=True))

    def _encode(self, pixels: Tensor) -> Tensor:
        if not self._replay:
            return self._network.encode(pixels)
        self._pixels[: len(pixels)].copy_(pixels, non_blocking=True)
        self._replay()
        return self._seen[: len(pixels)]
