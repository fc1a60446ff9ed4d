"""Takes an episode's pictures as they are read, and stores them in order, on several cores."""

import io
import os
from collections import deque
from collections.abc import Callable, Mapping
from concurrent.futures import Executor, Future

import numpy as np
import PIL.Image

from predimem.core.images import ImageError, decode_compressed, encode_jpeg, encode_png
from predimem.core.units import Image
from predimem.data.episode import EpisodeWriter
from predimem.data.importers.source import ImportOptions, SourceError, check_length, check_size

Picture = bytes | Callable[[], Image]  # a JPEG or a PNG, or what gives the pixels
Size = tuple[int, int]

THREADS = min(8, len(os.sched_getaffinity(0)))
HOPELESS = 10  # unreadable frames with no good one before them


class FrameWriter:
    """A frame with an unreadable picture is left out, as the live observer leaves it out."""

    def __init__(self, writer: EpisodeWriter, options: ImportOptions, pool: Executor) -> None:
        self.swap = options.colours == "swap"
        self.sizes: dict[str, Size] = {}
        self.kept: list[int] = []  # which of the frames that were given
        self.given = 0
        self.problem = ""  # with the first frame that was left out
        self._writer = writer
        self._pool = pool
        self._encode = encode_png if options.lossless else encode_jpeg
        self._pending: deque[tuple[int, Future[dict[str, tuple[bytes, Size]]]]] = deque()

    def add(self, pictures: Mapping[str, Picture]) -> None:
        check_length(self.given + 1, 0)
        self._pending.append((self.given, self._pool.submit(self._pack_frame, pictures)))
        self.given += 1
        while len(self._pending) > 2 * THREADS:
            self._store_next()

    def close(self) -> None:
        while self._pending:
            self._store_next()
        if not self.given:
            raise SourceError("it has no frames")
        if len(self.kept) < 0.9 * self.given:
            raise SourceError(f"{self.given - len(self.kept)} of {self.given} frames are unreadable: {self.problem}")

    def _store_next(self) -> None:
        number, future = self._pending.popleft()
        try:
            packed = future.result()
        except ImageError as error:
            self.problem = self.problem or f"frame {number} of {error}"
            if not self.kept and number + 1 >= HOPELESS:
                raise SourceError(self.problem) from None
            return
        for camera, (_, size) in packed.items():
            if (first := self.sizes.setdefault(camera, size)) != size:
                sizes = " to ".join(f"{width}x{height}" for width, height in (first, size))
                raise SourceError(f"{camera} changes from {sizes} at frame {number}")
        self._writer.add_frame({camera: data for camera, (data, _) in packed.items()})
        self.kept.append(number)

    def _pack_frame(self, pictures: Mapping[str, Picture]) -> dict[str, tuple[bytes, Size]]:
        packed = {}
        for camera, picture in pictures.items():
            try:
                packed[camera] = self._pack(picture)
            except ImageError as error:
                raise ImageError(f"{camera}: {error}") from error
        return packed

    def _pack(self, picture: Picture) -> tuple[bytes, Size]:
        if isinstance(picture, bytes):
            size = _verified_size(picture, whole=not self.swap)
            if not self.swap:
                return picture, size
            pixels = decode_compressed(picture)
        else:
            pixels = picture()
            size = pixels.shape[1], pixels.shape[0]
            check_size(*size)
        return self._encode(_swapped(pixels) if self.swap else pixels), size


def _swapped(pixels: Image) -> Image:
    import cv2  # several times as fast as a reversed view's copy

    return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB), np.uint8)


def _verified_size(data: bytes, *, whole: bool) -> Size:
    try:
        with PIL.Image.open(io.BytesIO(data), formats=("JPEG", "PNG")) as picture:
            size = picture.size
            check_size(*size)
            if whole and picture.format == "PNG":
                picture.verify()
            elif whole:
                picture.draft("L", (1, 1))  # reads every byte, and computes a 64th of the pixels
                picture.load()
    except PIL.UnidentifiedImageError:
        raise ImageError("it is neither a JPEG nor a PNG") from None
    except (OSError, SyntaxError, PIL.Image.DecompressionBombError) as error:
        raise ImageError(f"it is not a whole JPEG or PNG ({error})") from error
    return size
