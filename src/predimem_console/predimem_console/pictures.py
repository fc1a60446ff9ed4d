"""Pictures are fetched, decoded and encoded only when a page is about to show them."""

import math
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from predimem.core.images import ImageError, encode_preview
from predimem.core.units import Image
from predimem.memory.status import MAX_PICTURES

LINGER = 3.0  # seconds for which a camera is still listened to after a page last asked for it
MAX_CAMERAS = 16
MAX_STILLS = 1024


@dataclass(frozen=True, eq=False)
class CameraPicture:
    published: float  # on the steady clock
    width: int
    load: Callable[[], Image]
    jpegs: dict[int, bytes] = field(default_factory=dict)  # by how many times it was shrunk

    def jpeg(self, width: int) -> bytes:
        """Raises `ImageError`."""
        factor = max(1, self.width // width)
        if factor not in self.jpegs:
            self.jpegs[factor] = encode_preview(self.load(), width)
        return self.jpegs[factor]


class CameraCache:
    """Args:
    take: Gives a camera's newest picture, if one has come since it was last called.
    """

    def __init__(self, take: Callable[[str], CameraPicture | None]) -> None:
        self._take = take
        self._pictures: dict[str, CameraPicture] = {}
        self._asked: dict[str, float] = {}

    def newest(self, camera: str, now: float) -> CameraPicture | None:
        self._asked[camera] = now
        if picture := self._take(camera):
            self._pictures[camera] = picture
        return self._pictures.get(camera)

    def is_watched(self, camera: str, now: float) -> bool:
        return now - self._asked.get(camera, -math.inf) < LINGER


class FrameKey(NamedTuple):
    episode: str
    camera: str
    frame: int


class FrameCache:
    """The memory's frames as JPEG. That of a frame which it no longer has is empty."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._stills: OrderedDict[FrameKey, bytes] = OrderedDict()
        self._wanted: OrderedDict[FrameKey, None] = OrderedDict()

    def find(self, keys: Iterable[FrameKey]) -> dict[FrameKey, bytes]:
        """Those that are here. The others are noted as wanted."""
        with self._lock:
            found = {}
            for key in keys:
                if key in self._stills:
                    found[key] = self._stills[key]
                else:
                    self._wanted[key] = None
            _trim(self._wanted, MAX_STILLS)
            return found

    def next_batch(self) -> list[FrameKey]:
        """What to ask the memory for: frames of one episode. A page that still lacks one will want it again."""
        with self._lock:
            wanted = [key for key in self._wanted if key not in self._stills]
            self._wanted.clear()
        return [key for key in wanted if key.episode == wanted[-1].episode][:MAX_PICTURES]

    def add(self, keys: Sequence[FrameKey], jpegs: Sequence[bytes]) -> None:
        with self._lock:
            self._stills.update(zip(keys, jpegs, strict=False))
            _trim(self._stills, MAX_STILLS)


def _trim(kept: "OrderedDict[FrameKey, bytes] | OrderedDict[FrameKey, None]", size: int) -> None:
    while len(kept) > size:
        kept.popitem(last=False)


def shown(picture: CameraPicture, width: int) -> tuple[bytes, str]:
    """Its JPEG, or why there is none."""
    try:
        return picture.jpeg(width), ""
    except ImageError as error:
        return b"", str(error)
