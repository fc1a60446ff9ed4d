"""Pictures as another room would give them: with another table, clutter, other light, and a camera that has moved.

It needs only the pictures, so it works on a lab's recordings. Things keep their hues, since a task may turn on them.
"""

import math

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from predimem.training.corpus import Corpus
from predimem.training.pixels import prefetch

LOOK_FRAMES = 40  # for which a look lasts, so that most windows have one, and a few episodes have many
_WAVES, _CLUTTER = 3, 4
_SIZES = (5, 4 * _WAVES, 5, 7 * _CLUTTER, 8)  # of a look's parts: table, pattern, camera, clutter and light
_LOOK = sum(_SIZES)
_KNOWN_LOOKS = 16381  # a prime
_CHUNK = 100_000  # pixels that are worked on at a time, so that they stay in the processor's cache

Pictures = NDArray[np.uint8]


class Looks:
    """The corpus's pictures in several looks. Row `look * frames + frame` is that frame's, and look 0 is its own."""

    def __init__(self, corpus: Corpus, pixels: Pictures, count: int) -> None:
        self.pixels, self.count = pixels, count
        self._known = np.random.default_rng(0).random((_KNOWN_LOOKS, _LOOK), np.float32)
        self._backdrops = np.zeros((*pixels.shape[:2], 3), np.float32)
        for clip in corpus.clips if count > 1 else ():
            frames = slice(clip.first, clip.first + len(clip))
            self._backdrops[frames] = _backdrop(pixels[frames])

    def __len__(self) -> int:
        return self.count * len(self.pixels)

    def images(self, rows: NDArray[np.int64], cameras: NDArray[np.int64]) -> Pictures:
        """The two broadcast, and a row's picture is the same each time."""
        look, frames = np.divmod(rows, len(self.pixels))
        known = (frames // LOOK_FRAMES * 7 + cameras + look * 5413) % _KNOWN_LOOKS
        return self._changed(frames, cameras, np.broadcast_to(look > 0, known.shape), self._known[known])

    def at_random(self, frames: NDArray[np.int64], rng: np.random.Generator) -> Pictures:
        """(frames, cameras, height, width, 3), in looks that never come again, and as often as any in their own."""
        shape = (len(frames), self.pixels.shape[1])
        changed, looks = rng.integers(self.count, size=shape) > 0, rng.random((*shape, _LOOK), np.float32)
        return self._changed(frames[:, None], np.arange(shape[1]), changed, looks)

    def _changed(
        self,
        frames: NDArray[np.int64],
        cameras: NDArray[np.int64],
        which: NDArray[np.bool_],
        looks: NDArray[np.float32],
    ) -> Pictures:
        prefetch(self.pixels, frames)
        images: Pictures = np.asarray(self.pixels[frames, cameras])
        images[which] = augment(images[which], looks[which], self._backdrops[frames, cameras][which])
        return images


def random_looks(images: Pictures, rng: np.random.Generator) -> Pictures:
    """Each of one scene's (count, height, width, 3) in a look of its own."""
    return augment(images, rng.random((len(images), _LOOK), np.float32), np.tile(_backdrop(images), (len(images), 1)))


def augment(images: Pictures, looks: NDArray[np.float32], backdrops: NDArray[np.float32]) -> Pictures:
    """For (count, height, width, 3).

    Args:
        looks: For each, numbers from 0 to 1.
        backdrops: For each, its scene's commonest colour, which is taken for the table's.
    """
    changed, step = np.empty_like(images), max(1, _CHUNK // math.prod(images.shape[1:3]))
    with torch.no_grad(), torch.autocast("cpu", enabled=False):
        for part in (slice(start, start + step) for start in range(0, len(images), step)):
            planes = torch.tensor(images[part]).permute(0, 3, 1, 2).contiguous().float()
            planes = _augment(planes, 2 * torch.tensor(looks[part]) - 1, torch.tensor(backdrops[part]))
            changed[part] = planes.clamp_(0, 255).round_().byte().permute(0, 2, 3, 1).numpy()
    return changed


def _backdrop(images: Pictures) -> NDArray[np.float32]:
    """Over the frames, rows and columns of a sample."""
    sample = images[:: -(-len(images) // 6), ..., ::4, ::4, :]
    return np.asarray(np.median(sample, axis=(0, -3, -2)), np.float32)


def _augment(images: Tensor, looks: Tensor, backdrops: Tensor) -> Tensor:
    """(count, 3, height, width), and looks from -1 to 1."""
    table, waves, camera, clutter, light = torch.split(looks, list(_SIZES), 1)
    x, y = torch.linspace(-1, 1, images.shape[3]), torch.linspace(-1, 1, images.shape[2])[:, None]
    table, light, backdrops = (part[..., None, None] for part in (table, light, backdrops))
    pattern = _pattern(torch.unflatten(waves, 1, (_WAVES, 4)), x, y)

    colour = (128 + 55 * table[:, :1]) * (1 + 0.17 * table[:, 1:4])
    anew = torch.addcmul(colour - backdrops, colour * 0.09 * (1 + table[:, 4:]), pattern)
    _add_clutter(anew, torch.unflatten(clutter, 1, (_CLUTTER, 7)), backdrops)
    # It is added where the table shows, so it lies behind all things, and shadows stay.
    shows = (images - backdrops).abs_().amax(1, keepdim=True).mul_(-1 / 14).add_(1.4).clamp_(0, 1)
    images.addcmul_(shows, anew)

    shade = (0.95 + 0.12 * light[:, :1] * x) + 0.12 * light[:, 1:2] * y
    shade = torch.addcmul(shade, 0.06 * light[:, 2:3], pattern.flip(2)) * (1 + 0.22 * light[:, 3:4])
    return _moved(torch.addcmul(8 * light[:, 7:], images.mul_(shade), 1 + 0.1 * light[:, 4:7]), camera, x, y)


def _pattern(waves: Tensor, x: Tensor, y: Tensor) -> Tensor:
    """Stripes, checks or blotches from -1 to 1, which recede as a table's do."""
    across, along, phase, kind = waves[..., None, None].unbind(2)
    scale, depth = 8 * 5 ** (0.5 + kind[:, :1] / 2), 1 / (1 + 0.3 * y)
    ripples = torch.sin((scale * across * depth) * x + (scale * along * y * depth + 3 * phase))
    first, second, third = torch.split(ripples, 1, 1)
    crossed, mixed = (kind[:, 1:2] > -0.3).float(), (kind[:, 2:] > 0.2).float()
    return first.lerp(first * second, crossed).addcmul_(mixed, third).mul_(4 - 3 * mixed).clamp_(-1, 1)


def _add_clutter(table: Tensor, things: Tensor, backdrops: Tensor) -> None:
    """A few small dull things."""
    planes, size = table.numpy(), torch.tensor(table.shape[2:])
    middles, halves = size * (1 + things[..., :2]) / 2, size * (0.028 + 0.015 * things[..., 2:4])
    boxes = torch.cat([middles - halves, middles + halves], -1).clamp(min=0).round().long().tolist()
    colours = (125 + 80 * things[..., 4:, None, None] - backdrops[:, None]).numpy()
    for picture, own, tints in zip(planes, boxes, colours, strict=True):
        for (top, left, bottom, right), colour in zip(own, tints, strict=True):
            picture[:, top:bottom, left:right] = colour


def _moved(images: Tensor, camera: Tensor, x: Tensor, y: Tensor) -> Tensor:
    right, down, wider, taller, turn = camera[..., None, None].unbind(1)
    columns = ((1 + 0.04 * wider) * x + 0.1 * right) + 0.05 * turn * y
    rows = ((1 + 0.04 * taller) * y + 0.11 * down) - 0.05 * turn * x
    return functional.grid_sample(images, torch.stack([columns, rows], -1), padding_mode="border", align_corners=True)
